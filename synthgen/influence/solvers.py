"""One node's Hawkes likelihood, and the ways to maximise it.

The intensity is linear in the weights, so each node is a concave problem of its own:

    maximise  sum(log(excitation @ w)) - exposure @ w + credit @ log(w)   over w >= 0
"""

from collections.abc import Callable
from dataclasses import dataclass

import numba
import numpy as np

SMALLEST_WEIGHT = 1e-10  # keeps float32 products clear of denormals
TOLERANCE = 1e-5  # of log-likelihood an event, gained in one round
MOST_ROUNDS = 200
LARGEST_EXCITED_SHARE = 0.99


@dataclass(frozen=True)
class Likelihood:
    """Column 0 is the baseline; each other column is one source under one decay."""

    excitation: np.ndarray  # (events, columns) float32: each column's value just before each of the node's events
    exposure: np.ndarray  # each column's integral over the time that the node was watched
    credit: np.ndarray  # events granted to each column beforehand: a gamma prior that favours it

    def score(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The objective, and the events that each column is expected to have caused."""
        log_intensity, pull = _log_intensity_and_pull(self.excitation, weights.astype(np.float32))
        value = log_intensity - self.exposure @ weights + self.credit @ np.log(np.maximum(weights, SMALLEST_WEIGHT))
        return value, weights * pull + self.credit

    def keep(self, columns: np.ndarray) -> "Likelihood":
        if columns.all():
            return self
        return Likelihood(self.excitation.compress(columns, axis=1), self.exposure[columns], self.credit[columns])

    def first_guess(self) -> np.ndarray:
        """Half of the events from the baseline, and the rest spread evenly."""
        shares = np.full(len(self.exposure), 0.5 / len(self.exposure))
        shares[0] += 0.5
        return shares * len(self.excitation) / self.exposure

    def z_scores(self, weights: np.ndarray) -> np.ndarray:
        """Each weight over its standard error, with the baseline free to make up for it."""
        slopes = self.excitation / (self.excitation @ weights.astype(np.float32))[:, None]
        base = slopes[:, 0]
        information = np.einsum("ec,ec->c", slopes, slopes) - (base @ slopes) ** 2 / (base @ base)
        return weights * np.sqrt(np.maximum(information, 0))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _log_intensity_and_pull(excitation: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """sum(log(intensity)) and its gradient, in one pass over memory."""
    events, columns = excitation.shape
    total, pull = 0.0, np.zeros(columns, np.float32)
    for event in range(events):
        intensity = np.float32(0)
        for column in range(columns):
            intensity += excitation[event, column] * weights[column]
        total += np.log(np.float64(intensity))
        inverse = np.float32(1) / intensity
        for column in range(columns):
            pull[column] += excitation[event, column] * inverse
    return total, pull


def expectation_maximisation(likelihood: Likelihood) -> np.ndarray:
    """EM, sped up by extrapolating every two steps in log space (SQUAREM) wherever that gains."""

    def step(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, caused = likelihood.score(weights)
        return value, np.maximum(caused / likelihood.exposure, SMALLEST_WEIGHT)

    weights, reached = likelihood.first_guess(), -np.inf
    ceiling = np.log((len(likelihood.excitation) + likelihood.credit) / likelihood.exposure)
    for _ in range(MOST_ROUNDS):
        _, once = step(weights)
        value, twice = step(once)
        if value - reached < TOLERANCE * len(likelihood.excitation):
            return twice
        first, bend = np.log(once / weights), np.log(twice * weights / once**2)
        caused = twice * likelihood.exposure
        stride = np.sqrt(max((caused @ first**2) / (caused @ bend**2 + 1e-30), 1))
        leap = np.clip(np.log(weights) + 2 * stride * first + stride**2 * bend, np.log(twice) - 3, ceiling)
        leap_value, landed = step(np.exp(leap))
        weights, reached = landed if leap_value >= value else twice, value
    return weights


def stochastic_gradient(likelihood: Likelihood, steps: int = 600, batch: int = 256) -> np.ndarray:
    """Adam on the log weights, over random batches of events, at a rate that falls to nothing."""
    rng, events = np.random.default_rng(0), len(likelihood.excitation)
    weights = likelihood.first_guess()
    momentum, power = np.zeros((2, len(weights)))
    for step in range(1, steps + 1):
        rows = likelihood.excitation[rng.integers(events, size=batch)]
        _, pull = _log_intensity_and_pull(rows, weights.astype(np.float32))
        gradient = weights * (pull * events / batch - likelihood.exposure) + likelihood.credit
        momentum += 0.1 * (gradient - momentum)
        power += 0.02 * (gradient**2 - power)
        direction = momentum / (np.sqrt(power / (1 - 0.98**step)) + 1e-12)
        weights = np.maximum(weights * np.exp(0.2 * (1 - step / steps) * direction), SMALLEST_WEIGHT)
    return weights


SOLVERS: dict[str, Callable[[Likelihood], np.ndarray]] = {"em": expectation_maximisation, "sgd": stochastic_gradient}


def solve(likelihood: Likelihood, solver: str = "em", sparsity: float = 0) -> tuple[np.ndarray, float]:
    """The best weights and their objective. Weights within `sparsity` standard errors of zero become zero."""
    weights = np.zeros(len(likelihood.exposure))
    if not len(likelihood.excitation):
        return weights, 0.0
    active = likelihood.exposure > 0
    kept = likelihood.keep(active)
    weights[active] = SOLVERS[solver](kept)
    if sparsity:
        active[active] = (kept.z_scores(weights[active]) >= sparsity) | (kept.credit > 0)
        active[0] = True
        weights[:] = 0
        weights[active] = SOLVERS[solver](likelihood.keep(active))
    return weights, likelihood.score(weights)[0]


def stabilise(weights: np.ndarray, source_rates: np.ndarray, rate: float) -> np.ndarray:
    """Hand to the baseline whatever excitation would explain over 99% of a node's mean rate.

    Once every node obeys this, adjacency @ rates <= 0.99 rates, which bounds the spectral radius by 0.99.
    """
    excited = weights[1:] @ source_rates
    excess = excited - LARGEST_EXCITED_SHARE * rate
    return np.r_[weights[0] + excess, weights[1:] * (1 - excess / excited)] if excess > 0 else weights
