"""Events in continuous time, merged into one order so that a single sweep gives a node's excitation."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import ArrayLike

from synthgen.errors import SynthgenError

MEMORY = 20.0  # decay times after which an event is forgotten: its kernel has fallen to 2e-9 of its height


def checked_events(events: Sequence[ArrayLike], end: float | None) -> tuple[list[np.ndarray], float]:
    """Each node's times in order, and the end of the watch."""
    times = [np.asarray(own) for own in events]
    if any(own.ndim != 1 or own.dtype.kind not in "iuf" or not np.all(np.isfinite(own) & (own >= 0)) for own in times):
        raise SynthgenError("Give one flat array of event times a node, as finite numbers counted from 0.")
    last = float(max((own.max() for own in times if len(own)), default=0))
    if not last:
        raise SynthgenError("There is no event after time 0. Give at least one.")
    if end is not None and not last <= end < np.inf:
        raise SynthgenError(
            f"end must be finite and no earlier than the last event, at {last:g}. Raise it or leave it out."
        )
    return [np.sort(own.astype(float)) for own in times], last if end is None else end


class Timeline:
    """All nodes' events under the kernels of some decays. Times run from 0 to `end`, on a grid if `step` is not 0.

    Time is cut into epochs of MEMORY decay times. Within one, exp(-decay * (t - s)) is growth(s) / growth(t), so a
    sweep only adds up growths, and needs no exponential for each pair of event and node.
    """

    def __init__(self, events: Sequence[np.ndarray], decays: np.ndarray, end: float, step: float) -> None:
        times = np.concatenate(events)
        order = np.argsort(times, kind="stable")
        self.times, self.decays, self.count = times[order], decays, len(events)
        self.nodes = np.repeat(np.arange(self.count, dtype=np.int32), [len(times) for times in events])[order]
        self.epochs, ages = np.divmod(np.outer(decays, self.times), MEMORY)
        self.growth = np.exp(ages, dtype=np.float32)
        self.heights = np.expm1(decays * step) / step if step else decays  # such that a kernel's whole mass is 1
        masses = [np.bincount(self.nodes, -np.expm1(decay * (self.times - end)), self.count) for decay in decays]
        self.exposure = np.r_[end + step, *masses]

    def excitation(self, moments: np.ndarray) -> np.ndarray:
        """A column of ones, then for each decay and node, the kernel summed over events strictly before each moment."""
        rows = np.empty((len(moments), len(self.exposure)), np.float32)
        rows[:, 0] = 1
        stops = np.searchsorted(self.times, moments)
        for k, (decay, height) in enumerate(zip(self.decays, self.heights, strict=True)):
            firsts = np.searchsorted(self.times, moments - MEMORY / decay)
            _sweep(
                self.nodes, self.epochs[k], self.growth[k], decay * moments, firsts, stops, height, self.count, k, rows
            )
        return rows


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sweep(
    nodes: np.ndarray,
    epochs: np.ndarray,
    growth: np.ndarray,
    clocks: np.ndarray,
    firsts: np.ndarray,
    stops: np.ndarray,
    height: float,
    count: int,
    block: int,
    rows: np.ndarray,
) -> None:
    sums = np.zeros(count, np.float32)
    epoch, done = 0.0, 0
    for moment in range(len(clocks)):
        for event in range(max(done, firsts[moment]), stops[moment]):
            if epochs[event] != epoch:
                fade = np.float32(np.exp(-MEMORY) if epochs[event] == epoch + 1 else 0)
                for node in range(count):
                    sums[node] = sums[node] * fade if sums[node] >= 0.5 else 0  # only the last epoch's events carry
                epoch = epochs[event]
            sums[np.uint32(nodes[event])] += growth[event]
        done = stops[moment]
        scale = np.float32(height * np.exp(MEMORY * epoch - clocks[moment]) if firsts[moment] < done else 0)
        row = rows[moment, 1 + block * count :]
        for node in range(count):
            row[node] = sums[node] * scale
