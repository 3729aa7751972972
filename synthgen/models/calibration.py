"""Tunes a model on its own free runs, which drift from what one-bar-ahead training taught it.

Market-wide gains follow damped Gauss-Newton steps on common random numbers. Between rounds, what is each symbol's own
is mended directly.
"""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from synthgen.market.history import History
from synthgen.models.gains import GAINS, adjusted
from synthgen.models.mending import Portrait, balanced, levelled
from synthgen.models.misfit import Misfit, look, middle
from synthgen.models.neural import NeuralDynamics
from synthgen.models.quoting import find_quotes
from synthgen.models.standard import Bars, take_symbols
from synthgen.models.statistics import Statistic, character
from synthgen.models.trials import Trials
from synthgen.sampling.parameters import BODY

Report = Callable[[int, int], None]
ROUNDS = 3  # and one more for a market small enough to afford it
MOST_SYMBOLS = 64  # a larger market's gains are found on a sample of its symbols
PROBE = 0.5  # the change in a gain by which its effect is found
# Symbols times bars in a lane: to probe a gain, to judge a step, and to level a large market.
PROBE_ROWS, JUDGED_ROWS, LEVELLED_ROWS = 120_000, 400_000, 3_000_000
UNSEEN_BLOCK = 1 << 20
CLOSING_ROWS = 1_500_000  # the last round sees more scenarios, since one crisis more or less moves every statistic


def calibrate(
    dynamics: NeuralDynamics,
    history: History,
    bars: Bars,
    pool: Executor,
    effort: float,
    report: Report,
    further: Sequence[Statistic] = (),
) -> NeuralDynamics:
    """`further` statistics are matched beside the usual ones."""
    count = len(history.symbols)
    if count <= MOST_SYMBOLS:
        calibration = Calibration(dynamics, history, bars, pool, further).run(effort, report)
        return _adjusted(calibration.dynamics, calibration.gains)
    chosen = np.linspace(0, count - 1, MOST_SYMBOLS).astype(int)
    few = take_symbols(history, chosen)
    calibration = Calibration(dynamics.take(chosen), few, Bars.of(few), pool, further).run(effort, report)
    return _adjusted(dynamics, calibration.gains)


def level(
    dynamics: NeuralDynamics, history: History, bars: Bars, pool: Executor, effort: float
) -> tuple[NeuralDynamics, np.ndarray]:
    """Give each symbol history's volatility; also its variance a bar. Any later change would feed back and undo it."""
    small = bars.present.size <= JUDGED_ROWS
    trials = Trials(history, bars, LEVELLED_ROWS, find_quotes(history, bars) if small else None)
    count = np.clip(round(CLOSING_ROWS * min(effort, 1) / bars.present.size / 2) * 2, 1, 12)
    blocks = range(UNSEEN_BLOCK, UNSEEN_BLOCK + count)
    run = partial(trials.block, dynamics, lambda run: (character(run), run.frame.mean(run.whole**2)[:, 0]))
    sizes, squares = map(np.array, zip(*itertools.chain(*pool.map(run, blocks)), strict=True))
    errors = character(*trials.real()) - middle(sizes)
    changed = levelled(dynamics, errors, relative=not trials.whole)
    ratios = changed.process.scales.by_kind[0, :, BODY] / dynamics.process.scales.by_kind[0, :, BODY]
    return changed, squares.mean(0, np.float64) * ratios**2


def _adjusted(dynamics: NeuralDynamics, gains: np.ndarray) -> NeuralDynamics:
    return dynamics._replace(process=adjusted(dynamics.process, gains))


class Calibration:
    def __init__(
        self, dynamics: NeuralDynamics, history: History, bars: Bars, pool: Executor, further: Sequence[Statistic]
    ) -> None:
        self.dynamics, self.pool = dynamics, pool
        self.trials = Trials(history, bars, JUDGED_ROWS, find_quotes(history, bars))
        self.brief = Trials(history, bars, PROBE_ROWS)
        self.misfit, self.portrait = Misfit(self.trials, further), Portrait.of(*self.trials.real())
        self.look, self.fewest_rounds = partial(look, further=further), int(bool(further))
        self.gains, self.damping, self.unused = np.zeros(len(GAINS)), 1.0, itertools.count()

    def run(self, effort: float, report: Report) -> "Calibration":
        rounds, slopes = max(int((ROUNDS + self.brief.whole) * effort), self.fewest_rounds), np.zeros(0)
        for done in range(rounds):
            report(done, rounds)
            self.dynamics = balanced(self.dynamics, self._portrait_errors(self._fresh(JUDGED_ROWS, 2, 12)))
            found = self._slopes(PROBE * (-1) ** done)
            slopes = (slopes + found) / 2 if done > 1 else found
            blocks = self._fresh(CLOSING_ROWS, 4, 12) if done == rounds - 1 else self._fresh(JUDGED_ROWS, 2, 4)
            self._descend(slopes, blocks, tries=2 if done else 3)
            report(done + 1, rounds)
        return self

    def _fresh(self, rows: int, fewest: int, most: int) -> list[int]:
        """Blocks not yet run, of about that many rows a lane; in pairs, for two cores."""
        count = np.clip(rows // self.trials.frame.present.size // 2 * 2, fewest, most)
        return [*itertools.islice(self.unused, count)]

    def _observe(self, gains: np.ndarray, view: Callable, blocks: list[int]) -> list:
        run = partial(self.trials.block, _adjusted(self.dynamics, gains), view)
        return [seen for block in self.pool.map(run, blocks) for seen in block]

    def _portrait_errors(self, blocks: list[int]) -> Portrait:
        seen = zip(*self._observe(self.gains, Portrait.of, blocks), strict=True)
        return Portrait(*(real - middle(np.array(x)) for real, x in zip(self.portrait, seen, strict=True)))

    def _slopes(self, nudge: float) -> np.ndarray:
        """(statistics, gains), from short runs that share their noise."""
        blocks = self._fresh(PROBE_ROWS, 1, 2)

        def probe(gains: np.ndarray) -> np.ndarray:
            nudged = _adjusted(self.dynamics, gains)
            return self.misfit.errors([seen for block in blocks for seen in self.brief.block(nudged, self.look, block)])

        base, *nudged = self.pool.map(probe, [self.gains, *(self.gains + nudge * np.eye(len(GAINS)))])
        return (np.array(nudged) - base).T / nudge

    def _descend(self, slopes: np.ndarray, blocks: list[int], tries: int) -> None:
        errors = self.misfit.errors(self._observe(self.gains, self.look, blocks), middle)
        for _ in range(tries):
            change = self.misfit.step(errors, slopes, self.gains, self.damping)
            tried = self.misfit.errors(self._observe(self.gains + change, self.look, blocks), middle)
            # Broyden's update: the step just tried tells the true slope along it.
            slopes += np.outer(tried - errors - slopes @ change, change) / (change @ change + 1e-9)
            if self.misfit.cost(tried, self.gains + change) < self.misfit.cost(errors, self.gains):
                self.gains, errors, self.damping = self.gains + change, tried, self.damping / 2
            else:
                self.damping *= 4
