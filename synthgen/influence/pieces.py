"""Learning a graph is cut into pieces by target and by window of time, which may run anywhere."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
WINDOW_CELLS, FEWEST_WINDOW_BARS, MOST_WINDOW_BARS = 8_000_000, 3500, 100_000
BLOCKS, SMALLEST_BLOCK = 16, 8  # each block of targets loads whole windows, so there are few


class Spread(Protocol):
    """Like `map`: outcomes come in the order of the items. All three must pickle."""

    def __call__(self, function: Callable[[Item], Outcome], items: Sequence[Item], /) -> Iterable[Outcome]: ...


def here(function: Callable[[Item], Outcome], items: Sequence[Item], /) -> Iterable[Outcome]:
    return map(function, items)


def cut(count: int, most: int) -> list[slice]:
    """As few slices as will hold `count` things, of even sizes."""
    parts = -(-count // most)
    return [slice(*ends) for ends in pairwise(count * part // max(parts, 1) for part in range(parts + 1))]


def time_windows(symbols: int, bars: int, window_bars: int | None = None) -> list[slice]:
    """They depend on the history's shape alone, so every engine learns the same graph."""
    return cut(bars, window_bars or min(max(WINDOW_CELLS // symbols, FEWEST_WINDOW_BARS), MOST_WINDOW_BARS))


def target_blocks(targets: int) -> list[slice]:
    return cut(targets, max(-(-targets // BLOCKS), SMALLEST_BLOCK))
