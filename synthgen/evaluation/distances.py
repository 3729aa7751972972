"""Distances between the real and synthetic distributions, beside the distance that chance puts within history."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial.distance import jensenshannon
from scipy.stats import wasserstein_distance
from sklearn.kernel_approximation import RBFSampler

from synthgen.evaluation.checks import Check
from synthgen.evaluation.sample import MOST_WIDENING, PARTS, Sample
from synthgen.evaluation.tape import Tape

EDGES = np.sinh(np.linspace(-4.8, 4.8, 1002))  # in history's standard deviations; fine near 0, which no edge touches
CENTRES = (EDGES[1:] + EDGES[:-1]) / 2
COARSE = 13  # fine bins in one of the bins that Jensen-Shannon and the chart use
RUN = 3  # bars that one point of the MMD describes
MOST_POINTS = 64_000  # on each side
Metric = Callable[[np.ndarray, np.ndarray], float]


@dataclass(frozen=True)
class Distance:
    name: str
    value: float
    chance: float  # what sampling noise alone would give

    @property
    def check(self) -> Check:
        finding = f"{self.value:.4f}, where chance alone gives about {self.chance:.4f}."
        ratio = self.value / (self.chance + 1e-12)
        return Check(self.name, "distances", ratio, "times chance", 2.5, 4, finding)


@dataclass(frozen=True)
class Distances:
    distances: list[Distance]
    real: np.ndarray  # counts of returns between EDGES
    synthetic: np.ndarray


def measure_distances(sample: Sample) -> Distances:
    """Each run is summarised by sums that can be pooled: a histogram of returns, and random Fourier features."""
    sides = sample.parts, sample.matched
    counts = [np.array([_histogram(tape, sample.scale) for tape in side]) for side in sides]
    kernel = RBFSampler(gamma=0.25, n_components=128, random_state=0).fit(np.zeros((1, 3 * RUN), np.float32))
    features = [np.array([_embedding(tape, sample.scale, kernel, len(side)) for tape in side]) for side in sides]
    distances = [
        _distance("KS distance", _kolmogorov_smirnov, counts, sample),
        _distance("Wasserstein distance", lambda a, b: wasserstein_distance(CENTRES, CENTRES, a, b), counts, sample),
        _distance("Jensen-Shannon distance", lambda a, b: jensenshannon(coarse(a), coarse(b), 2), counts, sample),
        _distance("MMD", lambda a, b: float(np.linalg.norm(a[1:] / a[0] - b[1:] / b[0])), features, sample),
    ]
    return Distances(distances, counts[0].sum(0), counts[1].sum(0))


def coarse(counts: np.ndarray) -> np.ndarray:
    return counts.reshape(-1, COARSE).sum(1)


def _distance(name: str, metric: Metric, summaries: list[np.ndarray], sample: Sample) -> Distance:
    """Two halves of history differ by twice the noise of the whole. The spread between scenarios may widen that."""

    def between(a: np.ndarray, b: np.ndarray) -> float:
        return float(metric(a.sum(0), b.sum(0))) if a.any() and b.any() else np.nan

    parts, scenarios = summaries
    halves = [[0, *rest] for rest in combinations(range(1, PARTS), PARTS // 2 - 1)]
    apart = np.array([between(parts[half], np.delete(parts, half, 0)) for half in halves])
    own = np.sqrt(np.nanmean(apart**2)) / 2 * sample.noise_factor
    spread = np.sqrt(np.nanmean([between(one[None], scenarios) ** 2 for one in scenarios]))
    chance = np.clip(spread, own, MOST_WIDENING * own) * (1 + 1 / len(scenarios)) ** 0.5
    return Distance(name, between(parts, scenarios), float(chance))


def _kolmogorov_smirnov(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.abs(np.cumsum(a / a.sum() - b / b.sum())).max())


def _histogram(tape: Tape, scale: np.ndarray) -> np.ndarray:
    returns = tape.returns / scale
    return np.histogram(returns[np.isfinite(returns)].clip(CENTRES[0], CENTRES[-1]), EDGES)[0]


def _embedding(tape: Tape, scale: np.ndarray, kernel: RBFSampler, tapes: int) -> np.ndarray:
    """The number of points, then their summed features. A point is a few bars' return, range and market return."""
    returns = tape.returns / scale
    fields = np.stack(np.broadcast_arrays(returns, tape.range / scale, np.nanmean(returns, 1, keepdims=True)), -1)
    points = np.concatenate([fields[k : len(tape) - RUN + 1 + k] for k in range(RUN)], -1).reshape(-1, 3 * RUN)
    points = points[np.isfinite(points).all(1)]
    if not len(points):
        return np.zeros(kernel.n_components + 1)
    kept = points[np.random.default_rng(0).permutation(len(points))[: max(MOST_POINTS // tapes, 3000)]]
    return len(points) * np.r_[1, kernel.transform(np.arcsinh(kept).astype(np.float32)).mean(0, dtype=float)]
