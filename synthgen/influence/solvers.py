"""One node's Hawkes likelihood, and the ways to maximise it.

The intensity is linear in the weights, so each node is a concave problem of its own:

    maximise  sum(log(excitation @ w)) - exposure @ w + credit @ log(w)   over w >= 0
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numba
import numpy as np

SMALLEST_WEIGHT = 1e-12  # of the first guess; keeps logs finite and float32 products clear of denormals
TOLERANCE = 0.002  # of log-likelihood still to be gained for each weight: a twentieth of its standard error
MOST_ROUNDS = 300
LARGEST_EXCITED_SHARE = 0.99


class Point(NamedTuple):
    """The objective at some weights. Sums run over events, of each column over the intensity."""

    weights: np.ndarray
    value: float
    pull: np.ndarray  # the plain sum; times the weight, it is the number of events that the column caused
    curvature: np.ndarray  # the sum of squares
    overlap: np.ndarray  # the sum of products with the baseline's


@dataclass(frozen=True)
class Likelihood:
    """Column 0 is the baseline, all ones; each other column is one source under one decay."""

    excitation: np.ndarray  # (events, columns) float32: each column's value just before each of the node's events
    exposure: np.ndarray  # each column's integral over the time that the node was watched
    credit: np.ndarray  # events granted to each column beforehand: a gamma prior that favours it

    def at(self, weights: np.ndarray) -> Point:
        sums = np.zeros((3, len(weights)), np.float32)
        value = _accumulate(self.excitation, weights.astype(np.float32), *sums)
        return Point(weights, value - self.exposure @ weights + self.credit @ np.log(weights), *sums.astype(float))

    def keep(self, columns: np.ndarray) -> "Likelihood":
        if columns.all():
            return self
        return Likelihood(self.excitation.compress(columns, axis=1), self.exposure[columns], self.credit[columns])

    def penalised(self) -> "Likelihood":
        """With an L1 penalty of sqrt(columns / events) standard errors.

        Many absent edges would otherwise soak up the baseline. It vanishes where events are plentiful.
        """
        events, columns = self.excitation.shape
        penalty = np.sqrt(_information(self.at(self.first_guess())) * min(columns / events, 1))
        return replace(self, exposure=self.exposure + np.r_[0, penalty[1:]])

    def first_guess(self) -> np.ndarray:
        """Half of the events from the baseline, and the rest spread evenly."""
        shares = np.full(len(self.exposure), 0.5 / len(self.exposure))
        shares[0] += 0.5
        return shares * len(self.excitation) / self.exposure


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _accumulate(
    excitation: np.ndarray, weights: np.ndarray, pull: np.ndarray, curvature: np.ndarray, overlap: np.ndarray
) -> float:
    """Fill in a Point's sums in one pass over memory, and return sum(log(intensity))."""
    total = 0.0
    for event in range(len(excitation)):
        intensity = np.float32(0)
        for column in range(len(weights)):
            intensity += excitation[event, column] * weights[column]
        total += np.log(intensity)
        inverse = np.float32(1) / intensity
        for column in range(len(weights)):
            ratio = excitation[event, column] * inverse
            pull[column] += ratio
            curvature[column] += ratio * ratio
            overlap[column] += ratio * inverse
    return total


def expectation_maximisation(likelihood: Likelihood) -> np.ndarray:
    """EM, which crawls where sources and baseline can stand in for each other, sped up by Newton leaps.

    A leap is kept only if it gains; otherwise the round is an EM step, which always does.
    """
    point, damping = likelihood.at(likelihood.first_guess()), 1.0
    floor = np.maximum(SMALLEST_WEIGHT * point.weights, likelihood.credit / likelihood.exposure)

    def step(point: Point) -> np.ndarray:
        caused = point.weights * point.pull + likelihood.credit
        return np.maximum(caused / likelihood.exposure, floor)

    for _ in range(2):  # near enough for a leap
        point = likelihood.at(step(point))
    for _ in range(MOST_ROUNDS):
        leap, promise = _newton_leap(likelihood, point, floor, damping)
        if promise * damping < TOLERANCE * len(leap):
            break
        landed = likelihood.at(leap)
        gained = landed.value - point.value
        damping = max(1.0, damping / 1.3) if gained > 0.25 * promise else 2 * damping
        point = landed if gained > 0 else likelihood.at(step(point))
    return step(point)


def _newton_leap(likelihood: Likelihood, point: Point, floor: np.ndarray, damping: float) -> tuple[np.ndarray, float]:
    """The best weights if sources interacted only through the baseline, and what the slope promises for them."""
    slope = point.pull - likelihood.exposure + likelihood.credit / point.weights
    level = point.overlap / point.overlap[0]  # the baseline that a unit of each column can replace
    stiffness = damping * (_information(point) + likelihood.credit / point.weights**2)
    lowest, price = floor - point.weights, slope[0]
    for _ in range(20):  # the price of intensity rises until the baseline can pay for what the sources gain
        move = np.maximum((slope - price * level) / stiffness, lowest)
        move[0] = lowest[0]
        spare = price / (damping * point.overlap[0]) - level @ move
        if spare > -1e-6 * point.weights[0] - 1e-9 * len(likelihood.excitation) / likelihood.exposure[0]:
            break
        price -= spare / (1 / (damping * point.overlap[0]) + (level**2 / stiffness) @ (move > lowest))
    move[0] += max(spare, 0)
    return np.maximum(point.weights + move, floor), float(slope @ move)


def _information(point: Point) -> np.ndarray:
    """One over each weight's squared standard error, with the baseline free to make up for it."""
    return np.maximum(point.curvature - point.overlap**2 / point.overlap[0], 1e-5 * point.curvature + 1e-30)


def stochastic_gradient(likelihood: Likelihood, steps: int = 600, batch: int = 256) -> np.ndarray:
    """Adam on the log weights, over random batches of events, at a rate that falls to nothing."""
    rng, events = np.random.default_rng(0), len(likelihood.excitation)
    weights = likelihood.first_guess()
    floor, (momentum, power) = SMALLEST_WEIGHT * weights, np.zeros((2, len(weights)))
    for step in range(1, steps + 1):
        rows = likelihood.excitation[rng.integers(events, size=batch)]
        pull = (1 / (rows @ weights.astype(np.float32))) @ rows * (events / batch)
        gradient = weights * (pull - likelihood.exposure) + likelihood.credit
        momentum += 0.1 * (gradient - momentum)
        power += 0.02 * (gradient**2 - power)
        direction = momentum / (np.sqrt(power / (1 - 0.98**step)) + 1e-12)
        weights = np.maximum(weights * np.exp(0.2 * (1 - step / steps) * direction), floor)
    return weights


SOLVERS: dict[str, Callable[[Likelihood], np.ndarray]] = {"em": expectation_maximisation, "sgd": stochastic_gradient}


def solve(likelihood: Likelihood, solver: str = "em", sparsity: float = 0) -> tuple[np.ndarray, float]:
    """The best weights and their objective. Weights within `sparsity` standard errors of zero become zero."""
    weights = np.zeros(len(likelihood.exposure))
    if not len(likelihood.excitation):
        return weights, 0.0
    active = likelihood.exposure > 1e-6  # a source that never fires leaves only the floor under its memory
    kept = likelihood.keep(active)
    point = kept.at(SOLVERS[solver](kept.penalised()))
    if sparsity:
        active[active] = (point.weights * np.sqrt(_information(point)) >= sparsity) | (kept.credit > 0)
        active[0] = True
        kept = likelihood.keep(active)
        point = kept.at(SOLVERS[solver](kept.penalised()))
    weights[active] = point.weights
    unexplained = len(kept.excitation) + kept.credit.sum() - kept.exposure @ point.weights  # the penalty's doing
    weights[0] += max(unexplained, 0) / kept.exposure[0]
    return weights, point.value


def stabilise(weights: np.ndarray, source_rates: np.ndarray, rate: float) -> np.ndarray:
    """Hand to the baseline whatever excitation would explain over 99% of a node's mean rate.

    Once every node obeys this, adjacency @ rates <= 0.99 rates, which bounds the spectral radius by 0.99.
    """
    excited = weights[1:] @ source_rates
    excess = excited - LARGEST_EXCITED_SHARE * rate
    return np.r_[weights[0] + excess, weights[1:] * (1 - excess / excited)] if excess > 0 else weights
