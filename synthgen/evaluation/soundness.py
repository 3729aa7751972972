"""Faults that spoil a dataset whatever its statistics: impossible bars, runaway symbols and twin scenarios."""

import numpy as np
import pandas as pd

from synthgen.evaluation.checks import Check
from synthgen.evaluation.sample import Sample
from synthgen.evaluation.statistics import correlation_matrix
from synthgen.evaluation.tape import Tape


def validity(sample: Sample) -> Check:
    finding = (
        f"{sample.invalid_bars:,} of {sample.checked_bars:,} sampled bars have a price outside their range, or an "
        "impossible price or volume."
    )
    return Check("bar validity", "soundness", sample.invalid_bars, "invalid bars", 0, 0, finding)


def stability(sample: Sample) -> Check:
    """How far any symbol's volatility in any scenario lies outside what stretches of history show."""
    real, synthetic = (np.array([_volatility(tape) for tape in side]) for side in (sample.stretches, sample.matched))
    real[real == 0] = np.nan
    wilder, calmer = synthetic / np.nanmax(real, 0), np.nanmin(real, 0) / np.maximum(synthetic, 1e-12)
    beyond = np.maximum(wilder, calmer)
    worst, finding = np.nan, "Too few bars to judge by."
    if not np.isnan(beyond).all():
        cell = np.unravel_index(np.nanargmax(beyond), beyond.shape)
        worst, way = float(beyond[cell]), "above" if wilder[cell] > calmer[cell] else "below"
        finding = (
            f"In the most extreme scenario, the volatility of {sample.real.symbols[cell[1]]} is {worst:.3g} times "
            f"{way} history's."
            if worst > 1
            else "Every scenario's volatilities lie within those of history's stretches."
        )
    return Check("stability", "soundness", worst, "volatility ratio", 3, 4, finding)


def variety(sample: Sample) -> Check:
    """The highest rank correlation between two scenarios' market returns, beside what chance allows."""
    markets = pd.DataFrame([np.nanmean(tape.returns / sample.scale, 1) for tape in sample.scenarios]).T
    pairs = correlation_matrix(markets.rank().to_numpy())[np.triu_indices(markets.shape[1], 1)]
    highest, chance = float(np.fmax.reduce(np.abs(pairs), initial=np.nan)), max(5.5 / sample.bars**0.5, 0.15)
    finding = f"No two scenarios' market returns correlate by more than {highest:.2f}."
    if np.isnan(highest) or chance > 0.9:
        highest, finding = np.nan, "Too few scenarios or bars to judge by."
    elif highest > chance:
        finding = f"Two scenarios' market returns correlate by {highest:.2f}, so they are not independent draws."
    return Check("scenario variety", "soundness", highest, "correlation", chance, min(1.3 * chance, 0.95), finding)


def _volatility(tape: Tape) -> np.ndarray:
    return np.where(np.isfinite(tape.returns).sum(0) >= 60, np.nanstd(tape.returns, 0), np.nan)
