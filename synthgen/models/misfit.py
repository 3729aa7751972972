"""What calibration minimises."""

from collections.abc import Callable, Sequence

import numpy as np

from synthgen.models.sample import Sample
from synthgen.models.statistics import Statistic, measure
from synthgen.models.trials import Trials

PARTS = 8  # of history, whose spread gives each statistic's standard error
PRIOR = 0.03  # what a gain of 1 costs, against a group of statistics that is one standard error out
WIDEST_SPREAD = 0.2  # of a symbol's log volatility between scenarios, before it counts as an error


def look(sample: Sample, further: Sequence[Statistic] = ()) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate(measure(sample, further)), np.log(sample.volatility[:, 0])


class Misfit:
    """How far scenarios are from history, in standard errors of history's own statistics."""

    def __init__(self, trials: Trials, further: Sequence[Statistic] = ()) -> None:
        """Each of `further` is one more group of statistics."""
        pieces = [measure(piece, further) for piece in trials.real(round(len(trials.history.times) / trials.length))]
        groups = [np.mean(group, 0) for group in zip(*pieces, strict=True)]
        parts = [measure(part, further) for part in trials.real(PARTS)]
        noise = [np.std(group, 0, ddof=1) / len(parts) ** 0.5 for group in zip(*parts, strict=True)]
        self.truth = np.concatenate(groups)
        self.noise = (
            np.concatenate([np.maximum(x, 0.2 * np.median(x)) for x in noise]) + 1e-3 * np.abs(self.truth) + 1e-4
        )
        self.sizes = np.array([*map(len, groups), 1])

    def errors(self, seen: list[tuple[np.ndarray, np.ndarray]], centre: Callable = np.mean) -> np.ndarray:
        """Each statistic's error, and last how widely volatility strays between scenarios."""
        values, volatility = map(np.array, zip(*seen, strict=True))
        spread = np.mean((volatility - volatility.mean(0)) ** 4) ** 0.25 / 3**0.25
        return np.r_[(centre(values, 0) - self.truth) / self.noise, (spread - WIDEST_SPREAD) / 0.03]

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


def middle(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean of the middle half: a median with less noise."""
    return np.sort(values, axis)[len(values) // 4 : -(len(values) // 4)].mean(axis)
