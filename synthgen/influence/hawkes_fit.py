"""A fitted Hawkes process, and how well it describes some events."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from synthgen.errors import SynthgenError
from synthgen.influence.timeline import Timeline, checked_events


@dataclass(frozen=True)
class HawkesFit:
    """In tick's convention: `adjacency[i, j]` is the number of events of i that one event of j brings about."""

    baseline: np.ndarray  # (nodes,) events a unit of time
    adjacency: np.ndarray  # (nodes, nodes), or (nodes, nodes, decays) if a sequence of decays was given
    decay: float | np.ndarray
    step: float = 0.0

    @property
    def spectral_radius(self) -> float:
        """Under 1 for a process that does not explode."""
        return float(np.abs(np.linalg.eigvals(np.atleast_3d(self.adjacency).sum(axis=2))).max())

    def log_likelihood(self, events: Sequence[ArrayLike], end: float | None = None) -> float:
        """Of these events, which may be other than the fitted ones."""
        times, timeline, weights = self._lay_out(events, end)
        logs = sum(np.log(timeline.excitation(own) @ row).sum() for own, row in zip(times, weights, strict=True))
        return float(logs - (weights @ timeline.exposure).sum())

    def goodness_of_fit(self, events: Sequence[ArrayLike], seed: int = 0) -> np.ndarray:
        """Each node's p-value by time rescaling; small where the process does not fit, and NaN without events.

        Measured in expected events, the waits between a node's events are unit exponentials if the process is right.
        A Kolmogorov-Smirnov test checks that. On a grid, each event is given a random place within its step.
        """
        from scipy.stats import kstest

        times, timeline, weights = self._lay_out(events, None)
        rng, p_values = np.random.default_rng(seed), np.full(len(times), np.nan)
        masses, heights = np.atleast_3d(self.adjacency).sum(axis=2), timeline.heights.repeat(len(times))
        for node, (own, row) in enumerate(zip(times, weights, strict=True)):
            if len(own):
                excitation = timeline.excitation(own)
                launched = np.r_[0, np.cumsum(masses[node, timeline.nodes])][np.searchsorted(timeline.times, own)]
                expected = row[0] * (own + self.step) + launched - excitation[:, 1:] @ (row[1:] / heights)
                expected -= rng.uniform(0, self.step, len(own)) * (excitation @ row)
                p_values[node] = kstest(np.diff(np.sort(expected), prepend=0), "expon").pvalue
        return p_values

    def _lay_out(self, events: Sequence[ArrayLike], end: float | None) -> tuple[list[np.ndarray], Timeline, np.ndarray]:
        if len(events) != len(self.baseline):
            raise SynthgenError(f"The process has {len(self.baseline)} nodes. Give one array of times for each.")
        times, end = checked_events(events, end)
        weights = np.column_stack([self.baseline, *np.atleast_3d(self.adjacency).transpose(2, 0, 1)])
        return times, Timeline(times, np.atleast_1d(self.decay), end, self.step), weights
