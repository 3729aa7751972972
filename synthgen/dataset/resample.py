"""Join bars into longer ones as the tiles go by."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.dataset.tiles import bars_in
from synthgen.errors import SynthgenError
from synthgen.market.calendar import Calendar

DAY = 86_400_000_000
UNITS = {"s": 1_000_000, "min": 60_000_000, "h": 3_600_000_000, "D": DAY, "W": 7 * DAY, "M": 31 * DAY}  # at longest
A_MONDAY = -3 * DAY
REDUCERS = {"high": np.maximum, "low": np.minimum, "volume": np.add}
LAST_VALUES = ("close", "open_interest")  # every other column keeps its first value

Columns = dict[str, np.ndarray]  # each (series, bars)


@dataclass(frozen=True)
class Interval:
    count: int
    unit: str
    calendar: Calendar | None = None  # whose trading days and weeks it keeps whole

    @classmethod
    def parse(cls, text: str, calendar: Calendar | None = None) -> "Interval":
        match = re.fullmatch(rf"([1-9][0-9]{{0,3}})({'|'.join(UNITS)})", text.replace("d", "D").replace("w", "W"))
        if not match:
            raise SynthgenError(f"Cannot read {text!r} as an interval. Write it like 30s, 15min, 1h, 1D, 1W or 3M.")
        return cls(int(match[1]), match[2], calendar)

    @property
    def microseconds(self) -> int:
        return self.count * UNITS[self.unit]

    @property
    def intraday(self) -> bool:
        return self.microseconds < DAY

    def periods(self, stamps: pa.Array) -> np.ndarray:
        """A number that is the same for the bars of one period, by the market's own clock."""
        if self.intraday:  # up to an hour, UTC tells apart the two passes of the hour that a clock change repeats
            local, utc = local_times(stamps), stamps.view(pa.int64()).to_numpy()
            return (utc if self.microseconds <= UNITS["h"] else local) - local % DAY % self.microseconds
        if self.unit == "M":
            return self.midnights(stamps).view("datetime64[us]").astype("datetime64[M]").view(np.int64) // self.count
        saturday, sunday = (stop > first for first, stop in (self.calendar or Calendar()).week[5:])
        return (self.midnights(stamps) - A_MONDAY + DAY * (sunday and not saturday)) // self.microseconds

    def midnights(self, stamps: pa.Array) -> np.ndarray:
        """Of each bar's trading day, on the market's clock."""
        if self.calendar and not self.calendar.continuous:
            return self.calendar.trading_days(stamps.to_numpy()) * DAY
        return local_times(stamps) // DAY * DAY


def resample(tiles: Iterable[pa.RecordBatch], interval: Interval) -> Iterator[pa.RecordBatch]:
    """A new bar is stamped as its first old bar was, or at its trading day's midnight if it spans a day or more."""
    for _, block in groupby(tiles, lambda tile: tile["scenario"][0].as_py()):
        joined: Columns = {}  # its last bar may go on in the next tile
        for tile in block:
            columns = _columns(tile)
            _refuse_finer(columns["timestamp"][0], interval)
            if joined:
                if joined["close"].shape[1] > 1:
                    yield _tile({name: values[:, :-1] for name, values in joined.items()}, tile, interval)
                columns = {name: np.hstack([joined[name][:, -1:], values]) for name, values in columns.items()}
            joined = _join(columns, tile.schema.field("timestamp").type, interval)
        yield _tile(joined, tile, interval)


def local_times(stamps: pa.Array) -> np.ndarray:
    """What the market's clock shows, in microseconds."""
    return (pc.local_timestamp(stamps) if stamps.type.tz else stamps).view(pa.int64()).to_numpy()


def _refuse_finer(stamps: np.ndarray, interval: Interval) -> None:
    if len(stamps) > 7 and np.diff(stamps).min() > interval.microseconds:
        raise SynthgenError(f"{interval.count}{interval.unit} is shorter than these bars. Give a longer interval.")


def _columns(tile: pa.RecordBatch) -> Columns:
    arrays = dict(zip(tile.schema.names, tile.columns, strict=True))
    arrays |= {"symbol": tile["symbol"].indices, "timestamp": tile["timestamp"].view(pa.int64())}
    return {name: array.to_numpy().reshape(-1, bars_in(tile)) for name, array in arrays.items()}


def _join(columns: Columns, stamp_type: pa.DataType, interval: Interval) -> Columns:
    periods = interval.periods(pa.array(columns["timestamp"][0], stamp_type))
    firsts = np.flatnonzero(np.r_[True, periods[1:] != periods[:-1]])
    lasts = np.r_[firsts[1:], len(periods)] - 1
    return {
        name: REDUCERS[name].reduceat(values, firsts, axis=1)
        if name in REDUCERS
        else values[:, lasts if name in LAST_VALUES else firsts]
        for name, values in columns.items()
    }


def _tile(columns: Columns, like: pa.RecordBatch, interval: Interval) -> pa.RecordBatch:
    stamps = pa.array(columns["timestamp"][0], like["timestamp"].type)
    if not interval.intraday:
        midnights = pa.array(interval.midnights(stamps), pa.timestamp("us"))
        zone = stamps.type.tz
        stamps = pc.assume_timezone(midnights, zone, ambiguous="earliest", nonexistent="latest") if zone else midnights
    arrays = {name: values.ravel() for name, values in columns.items()} | {
        "symbol": pa.DictionaryArray.from_arrays(columns["symbol"].ravel(), like["symbol"].dictionary),
        "timestamp": pa.array(np.tile(stamps.view(pa.int64()).to_numpy(), len(columns["timestamp"])), stamps.type),
    }
    return pa.record_batch(arrays, schema=like.schema)
