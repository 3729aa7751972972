"""The `hawkes` model's dynamics: events simulated from the graph, each turned into a past bar of the same kind."""

import math
from typing import NamedTuple

import numpy as np

from synthgen.sampling.functions import compiled, inlined
from synthgen.sampling.parameters import BODY, CHANNEL, GAP, KNOTS, SCORE_RANGE, Clock, Scales, Stress

RISE, FALL, SPELL, BURST = range(4)  # a symbol's nodes, as in `influence.events`
KINDS, FLAGS = 4, 4
DOWN, QUIET, UP = range(3)  # a bar's pattern is its direction * FLAGS + 2 * spell + burst
MOST_CHANCE = 0.45  # of a rise, and of a fall
JOLT = 0.02  # a shock larger than this is an event too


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

    def start(self, scenarios: int, lanes: int) -> "EventRun":
        return EventRun(self, scenarios)


@inlined
def _excite(excitation: Excitation, memory: np.ndarray, chance: np.ndarray) -> None:
    for node in range(len(memory)):
        total = excitation.baseline[node]
        for edge in range(np.uintp(excitation.starts[node]), np.uintp(excitation.starts[node + 1])):
            total += excitation.weights[edge] * memory[np.uintp(excitation.sources[edge])]  # unsigned skips a test
        chance[node] = total


@inlined
def _pick(dynamics: EventDynamics, i: int, kind: int, chance: np.ndarray, draws: np.ndarray) -> tuple:
    """The row of a past bar, and the events in it. The first draw sets the direction, and how far along its bars."""
    u, fall, rise = draws[0], min(chance[FALL], MOST_CHANCE), min(chance[RISE], MOST_CHANCE)
    if u < fall:
        direction, place = DOWN, u / fall
    elif u > 1 - rise:
        direction, place = UP, (u - 1 + rise) / rise
    else:
        direction, place = QUIET, (u - fall) / (1 - fall - rise)
    spell, burst = draws[1] < chance[SPELL], draws[2] < chance[BURST]
    first, count = dynamics.spans[i, kind, direction * FLAGS + 2 * spell + burst]
    return first + min(math.floor(place * count), count - 1), direction, spell, burst


@inlined
def _rescale(scales: Scales, clock: Clock, stress: Stress, t: int, i: int, bar: np.ndarray) -> None:
    kind, slot, weekday = clock.kind[t], clock.slot[t], clock.weekday[t]
    for f in range(len(bar)):
        value = bar[f] * scales.by_kind[kind, i, f] * scales.by_slot[slot, i, f] * scales.by_weekday[weekday, i, f]
        if f < CHANNEL:
            bar[f] = value * stress.multiple
        else:
            place = (math.log(value) / SCORE_RANGE + 1) * (KNOTS / 2) if value > 0 else 0.0
            place, amounts = min(max(place, 0.0), KNOTS - 0.001), scales.amounts[i, f - CHANNEL]
            knot = int(place)
            bar[f] = amounts[knot] + (amounts[knot + 1] - amounts[knot]) * (place - knot)
    if bar[BODY] or bar[GAP]:
        bar[BODY if bar[BODY] else GAP] += stress.drift[i]
    bar[BODY] += stress.jolts[t, i]


@compiled
def _run(
    dynamics: EventDynamics, work: tuple, clock: Clock, draws: np.ndarray, stress: Stress, moves: np.ndarray
) -> None:
    """`draws` is (scenarios, bars, 3, symbols). Rows are all picked first, so that fetching them can overlap."""
    (memories, chances, rows), (scenarios, symbols, bars, fields), rate = work, moves.shape, dynamics.excitation.rate[0]
    for scenario in range(scenarios):
        memory, drawn = memories[scenario], moves[scenario]
        for t in range(bars):
            _excite(dynamics.excitation, memory, chances)
            for i in range(symbols):
                chance, jolt = chances[i * KINDS :], stress.jolts[t, i]
                rows[i, t], direction, spell, burst = _pick(
                    dynamics, i, clock.kind[t], chance, draws[scenario, t, :, i]
                )
                fired = direction == UP or jolt > JOLT, direction == DOWN or jolt < -JOLT, spell, burst
                for k in range(KINDS):
                    memory[i * KINDS + k] += rate * (fired[k] + 1e-30 - memory[i * KINDS + k])
        for i in range(symbols):
            for t in range(bars):
                for f in range(fields):
                    drawn[i, t, f] = dynamics.bars[rows[i, t], f]
            for t in range(bars):
                _rescale(dynamics.scales, clock, stress, t, i, drawn[i, t])


@compiled
def _tie(loadings: np.ndarray, normal: np.ndarray, draws: np.ndarray) -> None:
    """The copula: each bar's draws for direction, from `normal` ones for the factors and then each symbol."""
    symbols, rank = loadings.shape
    for t in range(len(normal)):
        for i in range(symbols):
            score, explained = 0.0, 0.0
            for k in range(rank):
                score, explained = score + loadings[i, k] * normal[t, k], explained + loadings[i, k] ** 2
            draws[t, 0, i] = 0.5 * math.erfc(-(score + math.sqrt(1 - explained) * normal[t, rank + i]) * math.sqrt(0.5))


class EventRun:
    lanes = 1

    def __init__(self, dynamics: EventDynamics, scenarios: int) -> None:
        self.dynamics, self.memories = dynamics, np.tile(dynamics.memory, (scenarios, 1))

    def advance(self, clock: Clock, noise: np.ndarray, stress: Stress, moves: np.ndarray) -> None:
        from scipy.special import ndtri

        (symbols, rank), uniform = self.dynamics.loadings.shape, noise.reshape(-1, noise.shape[2])
        draws = uniform[:, rank:].astype(np.float64).reshape(-1, 3, symbols)
        _tie(self.dynamics.loadings, ndtri(uniform[:, : rank + symbols] + np.float64(2**-25)), draws)
        work = self.memories, np.empty_like(self.dynamics.memory), np.empty(moves.shape[1:3], np.int64)
        _run(
            self.dynamics,
            work,
            clock,
            draws.reshape(len(noise), -1, 3, symbols),
            stress,
            moves.reshape(moves.shape[:-1]),
        )
