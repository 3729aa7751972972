"""What a user may ask of a run beyond its size: where it starts, and the stress laid on it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.market.notes import some

if TYPE_CHECKING:
    from synthgen.influence.graph import InfluenceGraph

HOPS = 8  # bars over which a shock travels
MOST_PASSED = 0.8  # of a move, in all, to any one symbol: a shock dies away whatever the graph


@dataclass(frozen=True)
class Shock:
    """A move, on top of the bar's own: -0.2 is a fall of 20%. Bars count from 0."""

    symbol: str
    bar: int
    move: float

    def __post_init__(self) -> None:
        if self.bar % 1:
            raise SynthgenError(f"Cannot shock bar {self.bar}. Give a whole number.")
        vars(self).update(bar=int(self.bar), move=float(self.move))


@dataclass(frozen=True)
class Controls:
    long_run: bool = False  # start from the long-run state rather than from the end of history
    volatility: float = 1.0  # multiple
    correlation: float = 1.0  # multiple
    drift: float | None = None  # yearly growth of the expected price; None keeps history's
    shocks: tuple[Shock, ...] = ()

    def __post_init__(self) -> None:
        """2, 2.0 and numpy's 2 must name the same run, in a manifest and in a keyed digest."""
        numbers = {name: getattr(self, name) for name in ("volatility", "correlation", "drift")}
        vars(self).update({name: float(number) for name, number in numbers.items() if number is not None})
        vars(self).update(long_run=bool(self.long_run), shocks=tuple(self.shocks))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"shocks": [asdict(shock) for shock in self.shocks]}

    def check(self, symbols: Sequence[str], bars: int) -> None:
        _within("The volatility multiple", self.volatility, 0.01, 10)
        _within("The correlation multiple", self.correlation, 0, 10)
        _within("The yearly drift", self.drift or 0, -0.99, 10)
        for shock in self.shocks:
            if shock.symbol not in symbols:
                raise SynthgenError(f"The model has no symbol {shock.symbol!r} to shock. It has {some(symbols)}.")
            _within(f"The bar of the shock to {shock.symbol}", shock.bar, 0, bars - 1)
            _within(f"The shock to {shock.symbol} (-0.2 is a fall of 20%)", shock.move, -0.99, 10)

    def jolts(self, graph: "InfluenceGraph") -> dict[int, np.ndarray]:
        """The log moves that shocks add, by bar. Each bar, a move passes along every edge, times its weight."""
        count, jolts = len(graph.symbols), dict[int, np.ndarray]()
        heard = np.bincount(graph.target, graph.weight, count)[graph.target]
        passed = graph.weight * np.minimum(MOST_PASSED / heard, 1)
        for shock in self.shocks:
            moves: np.ndarray = np.zeros(count)
            moves[graph.symbols.index(shock.symbol)] = math.log1p(shock.move)
            for bar in range(shock.bar, shock.bar + HOPS):
                jolts[bar] = jolts.get(bar, 0) + moves
                moves = np.bincount(graph.target, passed * moves[graph.source], count)
        return jolts


def _within(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise SynthgenError(f"{name} is {value}. Give a number from {low} to {high}.")
