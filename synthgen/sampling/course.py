"""The bars that every scenario of a run goes through, and the log moves that any model's dynamics draw over them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from synthgen.market.memory import pooled
from synthgen.sampling.noise import Noise
from synthgen.sampling.parameters import Clock, Stress


class Run(Protocol):
    lanes: int  # scenarios run in groups of this many

    def advance(self, clock: Clock, noise: np.ndarray, stress: Stress, moves: np.ndarray) -> None:
        """Fill `moves`, (groups, symbols, bars, fields, lanes), from `noise`, (groups, bars, noise_width, lanes)."""


class Dynamics(Protocol):
    """What a kind of model supplies: a nest of named tuples of arrays, which draws log moves."""

    @property
    def noise_width(self) -> int: ...

    def correlated(self, multiple: float) -> "Dynamics": ...

    def start(self, scenarios: int, lanes: int) -> Run:
        """On the CPU, in groups of `lanes` if it has any use for them."""


class Stretch(NamedTuple):
    stamps: np.ndarray
    clock: Clock
    stress: Stress


def draw_moves(run: Run, noise: Noise, clock: Clock, stress: Stress, fields: int) -> np.ndarray:
    uniform = noise.draw(len(stress.jolts))
    moves = pooled((len(uniform), *stress.jolts.shape[::-1], fields, noise.lanes), np.float32)
    run.advance(clock, uniform, stress, moves)
    return moves


@dataclass(frozen=True)
class Course:
    dynamics: Dynamics
    stretch: Callable[[int, int, bool], Stretch]  # from a bar to a bar, with or without the user's shocks
    seed: int
    warm_up: int  # bars thrown away first
    bars: int
    chunk: int
    symbols: int
    fields: int

    def stretches(self, warming: bool = False) -> Iterator[Stretch]:
        bars = self.warm_up if warming else self.bars
        return (self.stretch(start, min(start + self.chunk, bars), not warming) for start in range(0, bars, self.chunk))

    def moves(self, run: Run, scenarios: range) -> Iterator[np.ndarray]:
        """One array for each of the stretches."""
        noise = Noise(self.seed, scenarios, self.dynamics.noise_width, run.lanes)
        for _, clock, stress in self.stretches(warming=True):
            draw_moves(run, noise, clock, stress, self.fields)
        for _, clock, stress in self.stretches():
            yield draw_moves(run, noise, clock, stress, self.fields)
