"""A torch device draws many blocks at once, a wave, ahead of the threads that price and encode them.

Float32 sums can depend on a tensor's shape. So the run alone decides which scenarios share a wave, and a scenario comes
out the same whoever asks for it and whatever else they ask for.
"""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import Protocol, cast

import numpy as np

from synthgen.sampling.course import Course, Run
from synthgen.sampling.layout import BLOCK

WAVE_ROWS = 1 << 27  # held in the host's memory, at 20 bytes each
MOST_SERIES, MOST_SCENARIOS = 1 << 19, 1 << 14  # bound the device's memory, and the time to seed a wave
WAVES_KEPT, TIMED_BARS = 3, 8


class DeviceDynamics(Protocol):
    def start_on(self, device: str) -> Run:
        """As many scenarios as its noise has."""


def wave_scenarios(symbols: int, bars: int) -> int:
    return max(min(WAVE_ROWS // (symbols * bars), MOST_SERIES // symbols, MOST_SCENARIOS) // BLOCK, 1) * BLOCK


class Waves:
    """Threads may share it. They lose no work if between them they ask for blocks roughly in order."""

    def __init__(self, course: Course, device: str, scenarios: int) -> None:
        self.course, self.device, self.scenarios = course, device, range(scenarios)
        self.width = wave_scenarios(course.symbols, max(course.bars, min(course.warm_up, course.chunk)))
        self._waves: dict[int, Future[list[np.ndarray]]] = {}
        self._choosing, self._drawing = threading.Lock(), threading.Lock()

    def moves(self, block: range) -> Iterator[np.ndarray]:
        """As `Course.moves` gives them for one block."""
        if block.start % BLOCK or block.step != 1 or block[-1] not in self.scenarios:
            raise ValueError(f"On a torch device, scenarios run upward from a multiple of {BLOCK}; not so {block}")
        parts = [self._group(first) for first in block[::BLOCK]]
        return (np.concatenate(groups) for groups in zip(*parts, strict=True))

    def _group(self, first: int) -> Iterator[np.ndarray]:
        """The BLOCK scenarios from `first` on."""
        number, lane = divmod(first, self.width)
        if self.width == BLOCK:  # too long to hold whole
            return self._draw(number, self.course)
        with self._choosing:
            wave = self._wave(number)
            if (number + 1) * self.width in self.scenarios:
                self._wave(number + 1)
            for old in [n for n, each in self._waves.items() if each.done() and n != number + 1][: 1 - WAVES_KEPT]:
                del self._waves[old]
        return (moves[lane // BLOCK, None] for moves in wave.result())

    def seconds_a_wave(self) -> float:
        """From a few bars of the first wave, after as many to settle."""
        chunks = self._draw(0, replace(self.course, warm_up=0, bars=2 * TIMED_BARS, chunk=TIMED_BARS))
        next(chunks)
        began = time.perf_counter()
        next(chunks)
        return (time.perf_counter() - began) * (self.course.warm_up + self.course.bars) / TIMED_BARS

    def _wave(self, number: int) -> Future[list[np.ndarray]]:
        """Begin to draw it, unless that is done. It becomes the latest used."""
        if number not in self._waves:
            self._waves[number] = Future()
            threading.Thread(target=self._fill, args=(number, self._waves[number]), daemon=True).start()
        self._waves[number] = self._waves.pop(number)
        return self._waves[number]

    def _fill(self, number: int, wave: Future[list[np.ndarray]]) -> None:
        try:
            with self._drawing:
                wave.set_result(list(self._draw(number, self.course)))
        except BaseException as error:
            wave.set_exception(error)

    def _draw(self, number: int, course: Course) -> Iterator[np.ndarray]:
        run = cast(DeviceDynamics, course.dynamics).start_on(self.device)
        return course.moves(run, self.scenarios[number * self.width : (number + 1) * self.width])
