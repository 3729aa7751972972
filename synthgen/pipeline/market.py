"""What the events job leaves: clean bars with their signals and events, a Parquet file for each group of symbols."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from synthgen.influence.events import KINDS, detect_events
from synthgen.influence.signals import Measured, Signals, measure
from synthgen.market.calendar import Calendar
from synthgen.market.history import History
from synthgen.market.options import PRICES
from synthgen.pipeline.store import GROUP_ROWS, Store

BARS, DESCRIPTION, TIMES = "bars", "market.json", "times.safetensors"
MEASURES = ("scaled_return", "move_surprise", "range_surprise", "volume_surprise")


@dataclass(frozen=True)
class Part:
    name: str
    symbols: Sequence[str]
    ticks: Sequence[float]
    channels: Sequence[str]
    rows: int
    events: int
    fewest_moves: int  # of any symbol: bars that come close after another


def write_part(store: Store, number: int, history: History) -> Part:
    """Rows go in order of time, so that a window is a few row groups of each file."""
    measured = measure(history)
    fired, (bars, symbols) = detect_events(measured.signals).fired, np.nonzero(history.present)
    fields = {name: getattr(history, name) for name in PRICES} | history.channels
    measures = dict(zip(MEASURES, (measured.returns, *vars(measured.signals).values()), strict=True))
    columns = {
        "symbol": pa.DictionaryArray.from_arrays(symbols.astype(np.int32), history.symbols),
        "timestamp": pa.array(history.times[bars], pa.timestamp("us", history.calendar.zone)),
        **{name: values[bars, symbols] for name, values in fields.items()},
        **{name: pa.array(values[symbols, bars], from_pandas=True) for name, values in measures.items()},
        **{kind: fired[symbols, place, bars] for place, kind in enumerate(KINDS)},
    }
    name = f"{BARS}/part-{number:05}.parquet"
    store.write_table(name, pa.table(columns), use_dictionary=["symbol"], write_statistics=["timestamp"])
    counts = len(bars), int(fired.sum()), int(np.isfinite(measured.returns).sum(1).min())
    return Part(name, history.symbols, history.ticks.tolist(), list(history.channels), *counts)


@dataclass(frozen=True)
class Market:
    """It holds no bars itself, so the driver may keep it and tasks may be sent it."""

    store: Store
    times: np.ndarray  # microseconds
    calendar: Calendar
    parts: tuple[Part, ...]
    notes: tuple[str, ...]
    left_out: frozenset[str] = frozenset()  # symbols

    @classmethod
    def open(cls, store: Store) -> "Market":
        saved, times = store.read_json(DESCRIPTION), store.read_arrays(TIMES)["times"]
        parts, calendar = tuple(Part(**part) for part in saved["parts"]), Calendar.from_dict(saved["calendar"])
        return cls(store, times, calendar, parts, tuple(saved["notes"]))

    def save(self) -> "Market":
        self.store.write_arrays(TIMES, {"times": self.times})
        facts = {"notes": self.notes, "calendar": self.calendar.to_dict()}
        self.store.write_json(DESCRIPTION, facts | {"parts": list(map(asdict, self.parts))})
        return self

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        return tuple(symbol for part in self.parts for symbol in part.symbols if symbol not in self.left_out)

    def among(self, symbols: Sequence[str]) -> "Market":
        return replace(self, left_out=self.left_out | set(self.symbols).difference(symbols))

    @property
    def stamps(self) -> np.ndarray:
        return self.times.view("datetime64[us]")

    def measured(self, bars: slice) -> Measured:
        returns, *signals = self._read(MEASURES, bars, np.float32)
        return Measured(returns, Signals(*signals))

    def history(self, bars: slice) -> History:
        names = list(dict.fromkeys(name for part in self.parts for name in part.channels))
        open_, high, low, close, *others = (field.T for field in self._read((*PRICES, *names), bars, np.float64))
        steps = {symbol: tick for part in self.parts for symbol, tick in zip(part.symbols, part.ticks, strict=True)}
        channels, ticks = dict(zip(names, others, strict=True)), np.array([steps[symbol] for symbol in self.symbols])
        return History(
            self.symbols, self.stamps[bars], open_, high, low, close, channels, ticks, self.calendar, self.notes
        )

    def _read(self, names: Sequence[str], bars: slice, kind: type) -> list[np.ndarray]:
        """Each as (symbols, bars). A channel that a part lacks is zero in its bars."""
        times, numbers = self.times[bars], {symbol: number for number, symbol in enumerate(self.symbols)}
        fields: list[np.ndarray] = [np.full((len(numbers), len(times)), np.nan, kind) for _ in names]
        for part in self.parts:
            if self.left_out.issuperset(part.symbols):
                continue
            with self.store.open_table(part.name) as file:
                spans = (file.metadata.row_group(n).column(1).statistics for n in range(-(-part.rows // GROUP_ROWS)))
                groups = [n for n, span in enumerate(spans) if span.min_raw <= times[-1] and span.max_raw >= times[0]]
                held = [name for name in names if name in file.schema_arrow.names]
                rows = file.read_row_groups(groups, ["symbol", "timestamp", *held])
            for batch in rows.to_batches():
                stamps = batch["timestamp"].cast(pa.int64()).to_numpy()
                codes = np.array([numbers.get(symbol, -1) for symbol in batch["symbol"].dictionary.to_pylist()], int)
                owners = codes[batch["symbol"].indices.to_numpy()]
                inside = (owners >= 0) & (stamps >= times[0]) & (stamps <= times[-1])
                cells = owners[inside], times.searchsorted(stamps[inside])
                for name, field in zip(names, fields, strict=True):
                    field[cells] = batch[name].to_numpy(zero_copy_only=False)[inside] if name in held else 0
        return fields
