"""Technical indicators by TA-Lib, as if each had been computed over its whole scenario at once."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from synthgen.errors import SynthgenError, needs
from synthgen.knowledge.rows import schema_of, to_batch, with_keys
from synthgen.sampling.layout import BLOCK
from synthgen.sampling.tables import Tile

if TYPE_CHECKING:
    from synthgen.models.fitted import FittedModel

MOST_REMEMBERED = 1 << 27  # prices, in one block of scenarios
FEWEST_BARS = 128  # computed at once, so that short tiles do not repeat the remembered bars too often
RANGE = ("high", "low", "close")


class Kind(NamedTuple):
    function: str
    period: int | None  # the usual one; None where there is no choice
    memory: int  # periods, or else bars, after which the start weighs less than 1e-14
    inputs: tuple[str, ...] = ("close",)
    outputs: tuple[str, ...] = ("",)
    in_prices: bool = True


KINDS = {
    "sma": Kind("SMA", 20, 1),
    "ema": Kind("EMA", 20, 18),
    "bollinger": Kind("BBANDS", 20, 1, outputs=("_upper", "_middle", "_lower")),
    "macd": Kind("MACD", None, 500, outputs=("", "_signal", "_histogram")),
    "atr": Kind("ATR", 14, 34, RANGE),
    "rsi": Kind("RSI", 14, 34, in_prices=False),
    "roc": Kind("ROC", 10, 1, in_prices=False),
    "adx": Kind("ADX", 14, 40, RANGE, in_prices=False),
    "stochastic": Kind("STOCH", 14, 3, RANGE, ("_k", "_d"), in_prices=False),
    "mfi": Kind("MFI", 14, 2, (*RANGE, "volume"), in_prices=False),
}


class Indicator(NamedTuple):
    name: str
    kind: Kind
    period: int | None

    @classmethod
    def named(cls, text: str) -> "Indicator":
        found = re.fullmatch(r"([a-z]+)(?:[:_=-]?([0-9]{1,4}))?", text.strip().lower())
        kind = KINDS.get(found[1]) if found else None
        if not found or not kind or (found[2] and (kind.period is None or int(found[2]) < 2)):
            raise SynthgenError(
                f"There is no indicator {text!r}. Choose from {', '.join(KINDS)}. "
                "All but macd take a period from 2 to 9999, as in sma:50."
            )
        period = int(found[2]) if found[2] else kind.period
        return cls(f"{found[1]}_{period}" if period else found[1], kind, period)

    @property
    def memory(self) -> int:
        return self.kind.memory * (self.period or 1)

    def compute(self, series: dict[str, np.ndarray], start: int) -> np.ndarray:
        """From (series, bars) inputs, its (outputs, series, bars from `start` on)."""
        import talib

        function: Callable = inspect.unwrap(getattr(talib, self.kind.function))  # the wrapper looks for DataFrames
        first, period = max(start - self.memory, 0), [self.period] if self.period else []
        inputs = {name: series[name][:, first:] for name in self.kind.inputs}
        count, bars = inputs["close"].shape
        results = np.empty((len(self.kind.outputs), count, bars - start + first))
        if np.isnan(function(*(x[0] for x in inputs.values()), *period)).all():  # too few bars, for any series
            return np.full_like(results, np.nan)
        # TA-Lib takes tiny numbers for zero. Scaling by a power of two changes no digit.
        exponents = np.frexp(series["close"][:, start])[1]
        scales = np.where(exponents < 6, np.ldexp(1.0, exponents - 10), 1)
        for number, (scale, *one) in enumerate(zip(scales.tolist(), *inputs.values(), strict=True)):
            if scale != 1:
                one = [x if name == "volume" else x / scale for name, x in zip(inputs, one, strict=True)]
            results[:, number] = np.asarray(function(*one, *period))[..., start - first :]
            if scale != 1 and self.kind.in_prices:
                results[:, number] *= scale
        return results


class Indicators:
    def __init__(self, model: "FittedModel", names: Sequence[str]) -> None:
        self.indicators = list(dict.fromkeys(map(Indicator.named, names)))
        with needs("indicators"):
            import talib  # noqa: F401
        self.inputs = {name for indicator in self.indicators for name in indicator.kind.inputs}
        longest = max(self.indicators, key=lambda indicator: indicator.memory)
        self.memory = longest.memory
        if self.memory * BLOCK * len(model.symbols) * len(self.inputs) > MOST_REMEMBERED:
            raise SynthgenError(
                f"{longest.name} remembers {self.memory:,} bars, too many for {len(model.symbols):,} symbols. "
                "Choose a shorter period."
            )
        columns = {one.name + part: pa.float64() for one in self.indicators for part in one.kind.outputs}
        keys = schema_of(model, {"timestamp": model.schema.field("timestamp").type})
        self.schema = pa.schema([*keys, *columns.items()])

    def start(self, block: range, seed: int) -> Callable[[Tile], pa.RecordBatch]:
        past: dict[str, list[np.ndarray]] = {name: [] for name in self.inputs}
        waiting: list[np.ndarray] = []

        def advance(tile: Tile) -> pa.RecordBatch:
            waiting.append(tile.stamps.copy())
            for name, parts in past.items():
                parts.append(tile.column(name).reshape(-1, tile.bars))
            stamps = np.concatenate(waiting)
            if len(stamps) < FEWEST_BARS and not tile.last:
                return pa.RecordBatch.from_arrays([pa.nulls(0, kind) for kind in self.schema.types], schema=self.schema)
            series = {name: _joined(parts) for name, parts in past.items()}
            past.update({name: [values[:, -self.memory :]] for name, values in series.items()})
            waiting.clear()
            count, bars = series["close"].shape
            values = (x for indicator in self.indicators for x in indicator.compute(series, bars - len(stamps)))
            if len(stamps) == tile.bars:  # then the rows are the tile's own
                return with_keys(self.schema, tile.batch.columns[:3], values)
            symbols = np.arange(count // len(block))
            return to_batch(self.schema, tile, symbols.repeat(len(stamps)), [np.tile(stamps, len(symbols))], values)

        return advance


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(parts, axis=1, dtype=float) if len(parts) > 1 else np.asarray(parts[0], float)
