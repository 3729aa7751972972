"""The `hawkes` model's dynamics: events simulated from the graph, each turned into a past bar of the same kind."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from synthgen.sampling.functions import compiled
from synthgen.sampling.layout import BLOCK
from synthgen.sampling.parameters import BODY, CHANNEL, GAP, KNOTS, SCORE_RANGE, Clock, Scales, Stress

RISE, FALL, SPELL, BURST = range(4)  # a symbol's nodes, as in `influence.events`
KINDS, FLAGS = 4, 4
DOWN, QUIET, UP = range(3)  # a bar's pattern is its direction * FLAGS + 2 * spell + burst
MOST_CHANCE = 0.45  # of a rise, and of a fall


class Excitation(NamedTuple):
    """A Hawkes process on bars, with its adjacency in compressed rows."""

    baseline: np.ndarray  # (nodes,)
    starts: np.ndarray  # (nodes + 1,)
    sources: np.ndarray
    weights: np.ndarray
    rate: np.ndarray  # (1,): how much of its memory a bar replaces


class EventDynamics(NamedTuple):
    excitation: Excitation
    memory: np.ndarray  # (nodes,), where runs start
    loadings: np.ndarray  # (N, K): a Gaussian copula ties the directions of one bar's moves
    bars: np.ndarray  # (rows, F): past bars in standard units, by symbol, kind, pattern and return
    spans: np.ndarray  # (N, 2, patterns, 2): each pattern's first row and count
    scales: Scales

    @property
    def noise_width(self) -> int:
        symbols, rank = self.loadings.shape
        return rank + 3 * symbols

    def correlated(self, multiple: float) -> "EventDynamics":
        most = 0.99 / np.maximum(np.square(self.loadings).sum(1, keepdims=True), 1e-9)
        return self._replace(loadings=self.loadings * np.sqrt(np.minimum(multiple, most)))

    def start(self) -> "EventRun":
        return EventRun(self)

    def starts(self) -> Iterator["EventRun"]:
        return iter(self.start, None)


@compiled
def _pick(
    excitation: Excitation, spans: np.ndarray, kind: np.ndarray, draws: np.ndarray, jolts: np.ndarray, work: tuple
) -> None:
    """One scenario's rows. `draws` is (bars, 3, symbols): for the direction, a spell and a burst."""
    memory, chance, rows = work
    for t in range(len(draws)):
        for node in range(len(memory)):
            total = excitation.baseline[node]
            for edge in range(excitation.starts[node], excitation.starts[node + 1]):
                total += excitation.weights[edge] * memory[excitation.sources[edge]]
            chance[node] = total
        for i in range(draws.shape[2]):
            node, u = i * KINDS, draws[t, 0, i]
            fall, rise = min(chance[node + FALL], MOST_CHANCE), min(chance[node + RISE], MOST_CHANCE)
            if u < fall:
                direction, place = DOWN, u / fall
            elif u > 1 - rise:
                direction, place = UP, (u - 1 + rise) / rise
            else:
                direction, place = QUIET, (u - fall) / (1 - fall - rise)
            spell, burst = draws[t, 1, i] < chance[node + SPELL], draws[t, 2, i] < chance[node + BURST]
            first, count = spans[i, kind[t], direction * FLAGS + 2 * spell + burst]
            rows[i, t] = first + min(math.floor(place * count), count - 1)
            fired = direction == UP or jolts[t, i] > 0.02, direction == DOWN or jolts[t, i] < -0.02, spell, burst
            for k in range(KINDS):
                memory[node + k] += excitation.rate[0] * (fired[k] + 1e-30 - memory[node + k])


class EventRun:
    def __init__(self, dynamics: EventDynamics) -> None:
        self.dynamics, self.memory = dynamics, np.tile(dynamics.memory, (BLOCK, 1))

    def advance(self, clock: Clock, noise: np.ndarray, stress: Stress, moves: np.ndarray) -> None:
        from scipy.special import ndtr, ndtri

        excitation, _, loadings, bars, spans, scales = self.dynamics
        (symbols, rank), own = loadings.shape, np.sqrt(1 - np.square(loadings).sum(1))
        unit = scales.units(clock).swapaxes(0, 1)
        for lane, memory in enumerate(self.memory):
            normal = ndtri(noise[:, : rank + symbols, lane] + np.float64(2**-25))
            draws = noise[:, rank:, lane].reshape(-1, 3, symbols).astype(np.float64)
            draws[:, 0] = ndtr(np.einsum("tk,nk->tn", normal[:, :rank], loadings) + own * normal[:, rank:])
            rows = np.empty(moves.shape[:2], np.int64)
            _pick(excitation, spans, clock.kind, draws, stress.jolts, (memory, np.empty_like(memory), rows))
            drawn = bars[rows] * unit
            drawn[..., :CHANNEL] *= stress.multiple
            in_gap, in_body = drawn[..., GAP] != 0, drawn[..., BODY] != 0
            drawn[..., GAP] += stress.drift[:, None] * (in_gap & ~in_body)
            drawn[..., BODY] += stress.drift[:, None] * in_body + stress.jolts.T
            drawn[..., CHANNEL:] = _amounts(scales.amounts, np.log(drawn[..., CHANNEL:]))
            moves[..., lane] = drawn


def _amounts(tables: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(symbols, bars, channels) scores, mapped back as `Scales.amounts` says."""
    place = ((scores / SCORE_RANGE + 1) * (KNOTS / 2)).clip(0, KNOTS - 0.001)
    below, above = (np.take_along_axis(tables.swapaxes(1, 2), place.astype(int) + k, 1) for k in (0, 1))
    return below + (above - below) * (place % 1)
