"""The experiment's protocol, which is fixed before any result is seen.

The first third of history is for training alone, and the rest is cut into equal folds. Before each fold, the generator
is fitted to the past, and six strategies are tuned or trained in three ways, the arms:

    real        on the past
    synthetic   half on the past, half on scenarios of the generator
    bootstrap   half on the past, half on as many circular block bootstraps of it

Each is then traded through the fold, from cash and with costs. The folds' returns are joined. The result is the mean
over the six strategies of the difference between two arms, with an interval from a paired block bootstrap. A target
is met when the estimate reaches it and the interval lies above zero. Single strategies are reported, not judged.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.market.history import History
from synthgen.models.standard import take_symbols

ARMS = ("real", "synthetic", "bootstrap")
TUNED = {  # each over its built-in grid, for the highest or lowest value of a metric
    "momentum": ("sharpe", 1),
    "reversal": ("sharpe", 1),
    "volatility-target": ("sharpe", 1),
    "markowitz": ("sharpe", 1),
    "minimum-variance": ("volatility", -1),
}
STRATEGIES = (*TUNED, "forecast")  # the last is trained: its regression pools the histories
WARM_UP = 252  # bars: the longest lookback in the grids
LONGEST_EXTRA = 2520  # bars in a scenario or a bootstrap, which is otherwise as long as the past
BLOCK_BARS = 21  # of both bootstraps
RESAMPLES, CONFIDENCE = 2000, 0.95
TARGETS = {"annual_return": 0.02, "alpha": 0.01}  # the least gain of the synthetic arm over the real one
SHARPE_TARGET = 1.5  # for the synthetic arm itself
SHORTEST_FOLD = 21


@dataclass(frozen=True)
class Protocol:
    """What a user may choose."""

    folds: int = 8
    symbols: int = 40  # at most; spread evenly, in order of name, over those that trade through the first training
    scenarios: int = 32  # a fold, and as many bootstraps
    model: str = "gnn-lstm"
    effort: float = 1.0
    cost_bps: float = 10.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, most in {"folds": 1000, "symbols": 500, "scenarios": 10_000}.items():
            if not 1 <= (value := getattr(self, name)) <= most:
                raise SynthgenError(f"--{name} is {value}. Give a number from 1 to {most:,}.")

    def test_bars(self, bars: int) -> list[range]:
        """Each fold's bars. Its first trade is at the close before them, the last one that training sees."""
        first = max(bars // 3, 2 * WARM_UP)
        if bars < (least := first + SHORTEST_FOLD * self.folds):
            raise SynthgenError(
                f"The history has {bars:,} bars, and {self.folds} folds need {least:,}. Give more, or fewer --folds."
            )
        return [range(*ends) for ends in pairwise(np.linspace(first, bars, self.folds + 1).astype(int).tolist())]

    def universe(self, history: History) -> History:
        """Chosen on the first training bars alone."""
        early = history.present[: self.test_bars(len(history.times))[0].start]
        steady = np.flatnonzero(early.mean(0) >= 0.9)
        if not len(steady):
            raise SynthgenError("No symbol trades through the first third of the history. Start it at a later date.")
        count = min(self.symbols, len(steady))
        return take_symbols(history, steady[np.linspace(0, len(steady) - 1, count).round().astype(int)])

    def describe(self, universe: History) -> tuple[str, ...]:
        first, last = universe.times[[self.test_bars(len(universe.times))[0].start, -1]].astype("M8[D]")
        notes = (
            f"{len(universe.symbols):,} symbols, scored from {first} to {last} in {self.folds} folds at a cost of "
            f"{self.cost_bps:g} bps",
            f"Each fold drew {self.scenarios:,} scenarios from {self.model}, fitted with an effort of {self.effort:g}",
            "The intervals count the luck of the market, not that of the generator's seed",
        )
        survivors = "Every symbol lasts to the end. If they are shares, they are survivors, which flatters every arm"
        return (*notes, survivors) if universe.present[-SHORTEST_FOLD:].any(0).all() else notes


def circular_blocks(rng: np.random.Generator, available: int, bars: int) -> np.ndarray:
    """The places of one bootstrap of `bars` bars, from a series of `available`."""
    starts = rng.integers(available, size=(-(-bars // BLOCK_BARS), 1))
    return (starts + np.arange(BLOCK_BARS)).ravel()[:bars] % available
