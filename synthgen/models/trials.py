"""Free runs of a model over history's own calendar, measured as history is."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from synthgen.market.history import History
from synthgen.market.moves import to_moves
from synthgen.models.sample import Frame, Sample
from synthgen.models.standard import Bars, stack_fields
from synthgen.sampling.course import Dynamics, draw_moves
from synthgen.sampling.layout import BLOCK
from synthgen.sampling.noise import Noise
from synthgen.sampling.parameters import CHANNEL, Clock, Stress
from synthgen.sampling.pricing import Pricer, Quotes

T = TypeVar("T")
TRIAL_SEED = 1 << 62  # far from any that a user would give
SHORTEST = 400  # bars


class Trials:
    """Runs as long as history and with its holes or, where that would pass `most_rows`, shorter and whole."""

    def __init__(self, history: History, bars: Bars, most_rows: int, quotes: Quotes | None = None) -> None:
        """With `quotes`, runs are measured after rounding to the tick grid."""
        present, self.history, self.bars, self.quotes = bars.present[1:], history, bars, quotes
        self.length = min(max(most_rows // present.shape[1], SHORTEST), len(present))
        self.whole = self.length == len(present)
        self.clock = Clock(*(x[: self.length + 1] for x in bars.clock))
        self.frame = Frame(
            present.T if self.whole else np.ones_like(present[: self.length].T), self.clock.kind[1:] == 1
        )
        jolts = np.zeros((self.length + 1, present.shape[1]), np.float32)
        self.stress = Stress(np.float32(1), bars.mean_return.astype(np.float32), jolts)

    def real(self, parts: int = 1) -> Iterator[Sample]:
        """History whole, or in parts with the symbols that each part has."""
        fields = _by_field(self.bars.moves[..., :CHANNEL], self.bars.channels)
        present, opening = self.bars.present[1:].T, self.bars.clock.kind[1:] == 1
        edges = np.linspace(0, len(opening), parts + 1).astype(int)
        for part in map(slice, edges, edges[1:]):
            there = present[:, part].sum(1) > (2 if parts > 1 else -1)
            if there.any():
                frame = Frame(present[there, part], opening[part])
                yield Sample(np.ascontiguousarray(frame.masked(fields[:, there, part])), frame)

    def block(self, dynamics: Dynamics, look: Callable[[Sample], T], number: int) -> list[T]:
        """What `look` finds in each scenario of one block."""
        noise = Noise(TRIAL_SEED, range(number * BLOCK, (number + 1) * BLOCK), dynamics.noise_width, BLOCK)
        moves = draw_moves(dynamics.start(BLOCK, BLOCK), noise, self.clock, self.stress, self.bars.moves.shape[2])
        lanes: Iterable[np.ndarray]
        if self.quotes is not None:
            lanes = map(self._moves_of, Pricer(self.quotes, BLOCK).price(moves).swapaxes(0, 1))
        else:
            turned = moves.reshape(-1, *moves.shape[:1:-1])
            for before, after in zip(moves[0], turned, strict=True):
                after[:] = before.T.copy()  # in place, a symbol at a time: quick, and needs no second block
            lanes = (np.ascontiguousarray(turned[:, lane, :, 1:].swapaxes(0, 1)) for lane in range(BLOCK))
        return [look(Sample(self.frame.masked(fields), self.frame)) for fields in lanes]

    def _moves_of(self, columns: np.ndarray) -> np.ndarray:
        prices = dict(zip(("open", "high", "low", "close"), (x.T for x in columns), strict=False))
        moves = to_moves(replace(self.history, **prices), self.bars.softness)
        return _by_field(stack_fields(moves, ()), tuple(x.T for x in columns[CHANNEL:]))


def _by_field(moves: np.ndarray, channels: tuple[np.ndarray, ...]) -> np.ndarray:
    """(fields, symbols, bars), less the first bar, which has no gap."""
    fields = np.array([x[1:].T for x in (*np.moveaxis(moves, -1, 0), *channels)], np.float32)
    fields[np.isnan(fields)] = 0
    return fields
