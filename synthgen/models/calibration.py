"""Tunes a model on its own free runs, which drift from what one-bar-ahead training taught it.

Market-wide gains follow damped Gauss-Newton steps on common random numbers. Between steps, each symbol's scales and
factor loadings are corrected directly.
"""

import itertools
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from functools import partial

import numpy as np

from synthgen.market.history import History
from synthgen.models import factors
from synthgen.models.gains import GAINS, adjusted
from synthgen.models.neural import NeuralDynamics
from synthgen.models.quoting import find_quotes
from synthgen.models.sample import Sample
from synthgen.models.standard import Bars, take_symbols
from synthgen.models.statistics import character, measure
from synthgen.models.trials import Trials
from synthgen.sampling.parameters import BODY, CHANNEL, GAP

Report = Callable[[int, int], None]
PARTS = 8  # of history, whose spread gives each statistic's standard error
ROUNDS = 3
MOST_SYMBOLS = 64  # a larger market's gains are found on a sample of its symbols
# Symbols times bars in one scenario: to find a gain's effect, to judge a step, and to mend a large market's scales.
PROBE_ROWS, JUDGED_ROWS, MENDED_ROWS = 120_000, 400_000, 3_000_000
CLOSING_ROWS = 1_500_000  # the last round sees more scenarios, since one crisis more or less moves every statistic
PROBE = 0.5
PRIOR = 0.03  # what a gain of 1 costs, against a group of statistics that is one standard error out
WIDEST_SPREAD = 0.2  # of a symbol's log volatility between scenarios, before it counts as an error
import os

DEBUG = os.environ.get("DEBUG")


def look(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate(measure(sample)), np.log(sample.volatility[:, 0])


class Misfit:
    """How far scenarios are from history, in standard errors of history's own statistics."""

    def __init__(self, trials: Trials) -> None:
        pieces = [measure(piece) for piece in trials.real(round(len(trials.history.times) / trials.length))]
        groups = [np.mean(group, 0) for group in zip(*pieces, strict=True)]
        parts = [measure(part) for part in trials.real(PARTS)]
        noise = [np.std(group, 0, ddof=1) / len(parts) ** 0.5 for group in zip(*parts, strict=True)]
        self.truth = np.concatenate(groups)
        self.noise = (
            np.concatenate([np.maximum(x, 0.2 * np.median(x)) for x in noise]) + 1e-3 * np.abs(self.truth) + 1e-4
        )
        self.sizes = np.array([*map(len, groups), 1])

    def errors(self, seen: list[tuple[np.ndarray, np.ndarray]], middle: Callable = np.mean) -> np.ndarray:
        """Each statistic's error, and last how widely volatility strays between scenarios."""
        values, volatility = map(np.array, zip(*seen, strict=True))
        spread = np.mean((volatility - volatility.mean(0)) ** 4) ** 0.25 / 3**0.25
        return np.r_[(middle(values, 0) - self.truth) / self.noise, (spread - WIDEST_SPREAD) / 0.03]

    def by_group(self, errors: np.ndarray) -> np.ndarray:
        squares = np.r_[errors[:-1], max(errors[-1], 0)] ** 2
        return np.sqrt(np.add.reduceat(squares, self.sizes.cumsum() - self.sizes) / self.sizes)

    def cost(self, errors: np.ndarray, gains: np.ndarray) -> float:
        """Grows only linearly with a group's error, so that one that cannot be met does not spoil the rest."""
        return float(2 * np.sqrt(1 + self.by_group(errors) ** 2).sum() + PRIOR * gains @ gains)

    def step(self, errors: np.ndarray, slopes: np.ndarray, gains: np.ndarray, damping: float) -> np.ndarray:
        change = np.zeros_like(gains)
        for _ in range(8):
            expected = errors + slopes @ change
            weights = np.repeat(1 / self.sizes / np.sqrt(1 + self.by_group(expected) ** 2), self.sizes)
            weights[-1] *= expected[-1] > 0
            curvature = slopes.T * weights @ slopes + (PRIOR + damping) * np.eye(len(gains))
            change = (change - np.linalg.solve(curvature, slopes.T * weights @ errors + PRIOR * gains)) / 2
        return change


def _middle(values: np.ndarray, axis: int) -> np.ndarray:
    """The mean of the middle half: a median with less noise."""
    return np.sort(values, axis)[len(values) // 4 : -(len(values) // 4)].mean(axis)


def calibrate(
    dynamics: NeuralDynamics, history: History, bars: Bars, pool: Executor, effort: float, report: Report
) -> NeuralDynamics:
    count = len(history.symbols)
    if count <= MOST_SYMBOLS:
        return _tune(dynamics, history, bars, pool, effort, report)[0]
    chosen = np.linspace(0, count - 1, MOST_SYMBOLS).astype(int)
    few = take_symbols(history, chosen)
    _, gains = _tune(dynamics.take(chosen), few, Bars.of(few), pool, effort, report)
    dynamics, trials = _adjusted(dynamics, gains), Trials(history, bars, MENDED_ROWS)
    errors = character(*trials.real()) - _middle(np.array(trials.block(dynamics, character, 0)), 0)
    return _rescaled(dynamics, errors, relative=not trials.whole)


def _adjusted(dynamics: NeuralDynamics, gains: np.ndarray) -> NeuralDynamics:
    return dynamics._replace(process=adjusted(dynamics.process, gains))


def _tune(
    dynamics: NeuralDynamics, history: History, bars: Bars, pool: Executor, effort: float, report: Report
) -> tuple[NeuralDynamics, np.ndarray]:
    trials, brief = Trials(history, bars, JUDGED_ROWS, find_quotes(history, bars)), Trials(history, bars, PROBE_ROWS)
    misfit, gains, damping, rounds = Misfit(trials), np.zeros(len(GAINS)), 0.3, int(ROUNDS * effort)
    portrait, unused, slopes = _portrait(*trials.real()), itertools.count(), np.zeros(0)

    def fresh(rows: int, of: Trials, fewest: int, most: int) -> list[int]:
        """Blocks not yet run, of about that many rows a lane; in pairs, for two cores."""
        count = int(np.clip(rows // of.frame.present.size // 2 * 2, fewest, most))
        return [*itertools.islice(unused, count if rounds else 1)]

    def run(dynamics: NeuralDynamics, look: Callable, blocks: Iterable[int]) -> list:
        return [seen for block in pool.map(partial(trials.block, dynamics, look), blocks) for seen in block]

    def mended(dynamics: NeuralDynamics, gains: np.ndarray, last: bool) -> NeuralDynamics:
        """Until the last time, the market-wide part of the error is left to the gains."""
        blocks = fresh(CLOSING_ROWS if last else JUDGED_ROWS, trials, 2, 12)
        seen = zip(*run(_adjusted(dynamics, gains), _portrait, blocks), strict=True)
        sizes, correlations = (real - _middle(np.array(x), 0) for real, x in zip(portrait, seen, strict=True))
        relative = not (last and trials.whole)
        return _recorrelated(_rescaled(dynamics, sizes, relative), correlations, relative)

    def probe(blocks: list[int], gains: np.ndarray) -> np.ndarray:
        nudged = _adjusted(dynamics, gains)
        return misfit.errors([seen for block in blocks for seen in brief.block(nudged, look, block)])

    def judge(blocks: list[int], gains: np.ndarray) -> tuple[float, np.ndarray]:
        errors = misfit.errors(run(_adjusted(dynamics, gains), look, blocks), _middle)
        if DEBUG:
            print(
                round(misfit.cost(errors, gains), 1),
                misfit.by_group(errors).mean().round(2),
                *misfit.by_group(errors).round(1),
                round(errors[-1], 1),
                flush=True,
            )
        return misfit.cost(errors, gains), errors

    for done in range(rounds):
        report(done, rounds + 1)
        closing = done == rounds - 1
        dynamics, nudges = mended(dynamics, gains, last=False), PROBE * (-1) ** done * np.eye(len(gains))
        base, *nudged = pool.map(partial(probe, fresh(PROBE_ROWS, brief, 1, 2)), [gains, *(gains + nudges)])
        found = (np.array(nudged) - base).T / np.diag(nudges)
        slopes = (slopes + found) / 2 if done > 1 else found
        blocks = fresh(CLOSING_ROWS, trials, 4, 12) if closing else fresh(JUDGED_ROWS, trials, 2, 4)
        cost, errors = judge(blocks, gains)
        for _ in range(2 if done else 3):
            change = misfit.step(errors, slopes, gains, damping)
            new_cost, new_errors = judge(blocks, gains + change)
            # Broyden's update: the step just tried tells the true slope along it.
            slopes += np.outer(new_errors - errors - slopes @ change, change) / (change @ change + 1e-9)
            if new_cost < cost:
                gains, cost, errors, damping = gains + change, new_cost, new_errors, damping / 1.5
            else:
                damping *= 5
    if DEBUG:
        print(gains.round(1))
    if os.environ.get("RAW"):
        return dynamics, gains
    dynamics = mended(_adjusted(dynamics, gains), 0 * gains, last=True)
    report(rounds + 1, rounds + 1)
    return dynamics, gains


def _portrait(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    present = sample.frame.present.astype(np.float32)
    return character(sample), sample.returns @ sample.returns.T / (present @ present.T + 20)


def _rescaled(dynamics: NeuralDynamics, errors: np.ndarray, relative: bool) -> NeuralDynamics:
    """Mend each symbol's sizes, given the errors of its `character`."""
    errors = errors.clip(-0.7, 0.7)
    ratios = np.exp(errors - relative * errors.mean(1, keepdims=True)).T.astype(np.float32)
    scales = dynamics.process.scales
    by_kind = scales.by_kind.copy()
    by_kind[..., BODY:CHANNEL] *= ratios[:, BODY:CHANNEL]
    by_kind[..., GAP] *= ratios[:, [GAP, -1]].T
    scales = scales._replace(by_kind=by_kind, swing=scales.swing * ratios[:, CHANNEL:-1])
    return dynamics._replace(process=dynamics.process._replace(scales=scales))


def _recorrelated(dynamics: NeuralDynamics, errors: np.ndarray, relative: bool) -> NeuralDynamics:
    shocks, errors = dynamics.process.ordinary, errors - relative * errors.mean()
    loadings = shocks.loadings.copy()
    for f in GAP, BODY:
        shared = min(np.square(loadings[:, f]).sum() / (np.square(loadings[:, BODY]).sum() + 1e-9), 1)
        loadings[:, f] = factors.refine(loadings[:, f], loadings[:, f] @ loadings[:, f].T + shared * errors)
    return dynamics._replace(process=dynamics.process._replace(ordinary=shocks._replace(loadings=loadings)))
