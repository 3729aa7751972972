"""Stylized facts: what real markets are known to do, each as a short vector of statistics of one run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from synthgen.evaluation.statistics import (
    correlation_matrix,
    cross_correlations,
    lagged_correlations,
    others,
    quantiles,
    rolling_sums,
    standardised,
)
from synthgen.evaluation.tape import Tape

Measure = Callable[[Tape], np.ndarray]
Need = Literal["returns", "symbols", "bars", "gaps", "volume", "intraday"]
TAILS = (0.001, 0.01, 0.05, 0.25, 0.75, 0.95, 0.99, 0.999)
SIZES = (0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
LAGS = (1, 2, 5, 10, 20, 50, 100)
HORIZONS = (2, 3, 5, 10, 20)
DAY_EDGES = (0.02, 0.08, 0.2, 0.4, 0.6, 0.8, 0.92, 0.98)


@dataclass(frozen=True)
class Fact:
    name: str
    meaning: str
    measure: Measure
    unit: str
    axis: str  # what the points are; "symbol" and "pair" take their labels from the market
    points: Sequence[str]
    needs: Need


FACTS: list[Fact] = []


def fact(
    name: str, unit: str, axis: str, points: Sequence = (), needs: Need = "returns"
) -> Callable[[Measure], Measure]:
    def register(measure: Measure) -> Measure:
        labels = [f"{100 * x:g}%" if isinstance(x, float) else str(x) for x in points]
        FACTS.append(Fact(name, str(measure.__doc__), measure, unit, axis, labels, needs))
        return measure

    return register


@fact("volatility", "% a bar", "symbol")
def volatility(tape: Tape) -> np.ndarray:
    """Each symbol's standard deviation of returns."""
    return 100 * np.nanstd(tape.returns, 0)


@fact("drift", "basis points a bar", "symbol")
def drift(tape: Tape) -> np.ndarray:
    """Each symbol's mean log return. History measures it only loosely."""
    return 1e4 * np.nanmean(tape.gap + tape.body, 0)


@fact("fat tails", "standard deviations", "quantile", TAILS)
def fat_tails(tape: Tape) -> np.ndarray:
    """Quantiles of one bar's return. A normal law's would end at 3.1."""
    return quantiles(standardised(tape.returns), TAILS)


@fact("tails over 10 bars", "standard deviations", "quantile", TAILS[1:-1])
def long_tails(tape: Tape) -> np.ndarray:
    """Quantiles of ten bars' return: tails thin slowly, and falls outrun rises."""
    return quantiles(rolling_sums(standardised(tape.returns), 10) / 10**0.5, TAILS[1:-1])


@fact("trends and reversals", "variance ratio", "horizon", HORIZONS)
def variance_ratios(tape: Tape) -> np.ndarray:
    """Variance over several bars against a random walk's: above 1 prices trend, below 1 they revert."""
    returns = standardised(tape.returns)
    return np.array([np.nanmean(rolling_sums(returns, bars) ** 2) / bars for bars in HORIZONS])


@fact("volatility clustering", "correlation", "lag", LAGS)
def clustering(tape: Tape) -> np.ndarray:
    """Large moves follow large moves: the autocorrelation of absolute returns."""
    return lagged_correlations(np.abs(tape.returns), np.abs(tape.returns), LAGS)


@fact("leverage effect", "correlation", "lag", LAGS[:5])
def leverage(tape: Tape) -> np.ndarray:
    """A return against the size of later ones: negative where falls raise volatility."""
    return lagged_correlations(tape.returns, np.abs(tape.returns), LAGS[:5])


@fact("correlations", "correlation", "pair", needs="symbols")
def correlations(tape: Tape) -> np.ndarray:
    """The correlation of returns in each pair of symbols."""
    return correlation_matrix(tape.returns)[np.triu_indices(tape.width, 1)]


@fact("joint extremes", "share of other symbols", "tail", ("worst 1%", "worst 5%", "best 5%", "best 1%"), "symbols")
def joint_extremes(tape: Tape) -> np.ndarray:
    """How often another symbol is in its tail when one is."""
    limits = np.nanquantile(tape.returns, (0.01, 0.05, 0.95, 0.99), axis=0)
    tails = [tape.returns < limit for limit in limits[:2]] + [tape.returns > limit for limit in limits[2:]]
    shares = [np.nanmean(others(np.where(np.isnan(tape.returns), np.nan, hit))[hit]) for hit in tails]
    return np.where([hit.sum() >= 4 * tape.width for hit in tails], shares, np.nan)


@fact("volatility spillover", "correlation", "lag", (0, *LAGS[:6]), "symbols")
def spillover(tape: Tape) -> np.ndarray:
    """One symbol's absolute return against another's, then and later."""
    return cross_correlations(np.abs(tape.returns), (0, *LAGS[:6]))


@fact("correlation in turmoil", "mean correlation", "regime", ("calm", "ordinary", "turbulent"), "symbols")
def correlation_by_regime(tape: Tape) -> np.ndarray:
    """Mean correlation, by how turbulent the ten bars before were."""
    returns = standardised(tape.returns)
    turbulence = pd.Series(np.nanmean(np.abs(returns), 1)).rolling(10, min_periods=5).mean().shift()
    third = np.ceil(3 * turbulence.rank(pct=True).to_numpy())
    return np.array([cross_correlations(returns[third == k], [0])[0] for k in (1, 2, 3)])


@fact("dispersion", "standard deviations", "quantile", SIZES, "symbols")
def dispersion(tape: Tape) -> np.ndarray:
    """How far symbols' returns part in one bar, which is the risk that a hedged book keeps."""
    returns = standardised(tape.returns)
    return quantiles(np.sqrt(np.nanmean((returns - others(returns)) ** 2, 1)), SIZES)


@fact("bar ranges", "standard deviations", "quantile", SIZES, "bars")
def ranges(tape: Tape) -> np.ndarray:
    """Quantiles of high less low, against the symbol's volatility."""
    return quantiles(tape.range / np.nanstd(tape.returns, 0), SIZES)


@fact("wicks", "share of bars", "body/range", ("0–20%", "20–40%", "40–60%", "60–80%", "80–100%"), "bars")
def wicks(tape: Tape) -> np.ndarray:
    """How much of a bar's range its body fills."""
    moved = tape.range > 0
    return np.histogram(np.abs(tape.body[moved]) / tape.range[moved], 5, (0, 1))[0] / moved.sum()


@fact("opening gaps", "standard deviations", "quantile", SIZES[1:], "gaps")
def gaps(tape: Tape) -> np.ndarray:
    """Quantiles of the jump from one close to the next open; for intraday bars, over a closed market."""
    jumps = tape.gap[tape.overnight] if tape.time_of_day.any() else tape.gap
    return quantiles(np.abs(jumps) / np.nanstd(tape.returns, 0), SIZES[1:])


@fact("volume spread", "log volume", "quantile", TAILS[1:-1], "volume")
def volume_spread(tape: Tape) -> np.ndarray:
    """Quantiles of log volume about its trend."""
    return quantiles(tape.log_volume, TAILS[1:-1])


@fact("volume memory", "correlation", "lag", LAGS, "volume")
def volume_memory(tape: Tape) -> np.ndarray:
    """Busy bars follow busy bars: the autocorrelation of log volume."""
    return lagged_correlations(tape.log_volume, tape.log_volume, LAGS)


@fact("volume with volatility", "correlation", "lag", (-5, -1, 0, 1, 5), "volume")
def volume_link(tape: Tape) -> np.ndarray:
    """A move's size against volume before, during and after it."""
    return lagged_correlations(np.abs(tape.returns), tape.log_volume, (-5, -1, 0, 1, 5))


@fact("time of day", "relative move size", "part of the day gone", (0.0, *DAY_EDGES), "intraday")
def time_of_day(tape: Tape) -> np.ndarray:
    """The size of moves through the trading day."""
    size = np.nanmean(np.abs(tape.returns) / np.nanmean(np.abs(tape.returns), 0), 1)
    part = np.searchsorted(DAY_EDGES, tape.time_of_day, "right")
    return pd.Series(size).groupby(part).mean().reindex(range(len(DAY_EDGES) + 1)).to_numpy()
