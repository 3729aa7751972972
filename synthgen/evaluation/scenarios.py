"""Read a bounded number of scenarios, from a dataset or a DataFrame, into arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.dataset.reader import Dataset
from synthgen.errors import SynthgenError
from synthgen.market.history import History
from synthgen.market.options import PRICES

MOST_SCENARIOS = 32
MOST_ROWS_DECODED = 64_000_000  # a shard holds every symbol, so reading a few decodes them all


@dataclass(frozen=True)
class Scenario:
    times: pd.DatetimeIndex
    listed: np.ndarray  # (bars, symbols): whether there is a row
    fields: dict[str, np.ndarray]  # (bars, symbols), as written

    @classmethod
    def of(cls, number: object, rows: pd.DataFrame, symbols: Sequence[str]) -> "Scenario":
        bar, times = pd.factorize(rows["timestamp"], sort=True)
        code, names = pd.factorize(rows["symbol"])
        cells = bar, pd.Index(symbols).get_indexer(names.astype(str))[code]
        listed = np.zeros((len(times), len(symbols)), bool)
        listed[cells] = True
        if listed.sum() < len(rows):
            raise SynthgenError(
                f"Scenario {number} has several rows for one symbol and timestamp. Give each history a `scenario` "
                "number of its own."
            )
        fields = {name: np.full(listed.shape, np.nan) for name in (*PRICES, "volume") if name in rows}
        for name, values in fields.items():
            values[cells] = rows[name].to_numpy(float, na_value=np.nan)
        return cls(pd.DatetimeIndex(times), listed, fields)

    @property
    def whole_bars(self) -> bool:
        return set(PRICES) <= self.fields.keys()

    @property
    def prices(self) -> np.ndarray:
        return np.stack([self.fields[name if self.whole_bars else "close"] for name in PRICES])

    def invalid(self, softness: np.ndarray) -> np.ndarray:
        """Rows that no market could print. A price may be zero or less only where history's was (`softness` > 0)."""
        prices, volume = self.prices, self.fields.get("volume", 0)
        _, high, low, _ = prices
        ordered = np.isfinite(prices).all(0) & (high == prices.max(0)) & (low == prices.min(0))
        return self.listed & ~(ordered & ((low > 0) | (softness > 0)) & np.isfinite(volume) & (volume >= 0))

    def as_history(self, real: History, softness: np.ndarray) -> History:
        """On the real market's calendar. Invalid bars become missing ones."""
        prices = self.prices
        usable = self.listed & ~self.invalid(softness)
        open_, high, low, close = np.where(usable, prices, np.nan)
        volume = np.where(usable, self.fields.get("volume", 0), np.nan)
        times = (self.times.tz_convert(None) if self.times.tz else self.times).to_numpy("datetime64[us]")
        return replace(real, times=times, open=open_, high=high, low=low, close=close, channels={"volume": volume})


class DatasetSource:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.symbols = dataset, dataset.symbols
        self.scenarios, self.bars = dataset.scenarios, dataset.bars
        self._tile_series = min(dataset.plan.block, self.scenarios) * len(self.symbols)
        self.affordable_bars = min(max(MOST_ROWS_DECODED // self._tile_series, 1), self.bars)

    def read(self, count: int, symbols: Sequence[str], bars: int) -> Iterator[Scenario]:
        """From as few blocks as hold `count` scenarios, spread evenly over the full ones."""
        size, wanted = self.dataset.plan.block, pa.array(symbols)
        needed = min(-(-min(count, self.scenarios) // size), max(MOST_ROWS_DECODED // (self._tile_series * bars), 1))
        for block in spread(max(self.scenarios // size, needed), needed):
            numbers = range(self.scenarios)[block * size : (block + 1) * size][: count // needed]
            tiles = self.dataset.batches(numbers, bars)
            rows = pa.Table.from_batches(tile.filter(pc.is_in(tile["symbol"], wanted)) for tile in tiles).to_pandas()
            yield from (Scenario.of(number, one, symbols) for number, one in rows.groupby("scenario"))


class FrameSource:
    def __init__(self, frame: pd.DataFrame) -> None:
        frame = _checked(frame)
        numbers = pd.Index(frame["scenario"].unique()).sort_values()
        self.scenarios = len(numbers)
        if self.scenarios > MOST_SCENARIOS:
            frame = frame[frame["scenario"].isin(numbers[spread(len(numbers), MOST_SCENARIOS)])]
        self.frame, self.groups = frame, frame.groupby("scenario", observed=True).indices
        self.names = {str(name): name for name in frame["symbol"].unique()}
        self.times = {number: frame["timestamp"].take(rows).drop_duplicates() for number, rows in self.groups.items()}
        self.symbols = tuple(self.names)
        self.bars = self.affordable_bars = max(map(len, self.times.values()))

    def read(self, count: int, symbols: Sequence[str], bars: int) -> Iterator[Scenario]:
        numbers, wanted = list(self.groups), [self.names[symbol] for symbol in symbols]
        for number in (numbers[k] for k in spread(len(numbers), count)):
            own, last = self.groups[number], self.times[number].nsmallest(bars).max()
            rows = self.frame.take(own[self.frame["timestamp"].take(own) <= last])
            yield Scenario.of(number, rows[rows["symbol"].isin(wanted)], symbols)


def _checked(frame: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise SynthgenError(
            f"Cannot judge a {type(frame).__name__}. Give a dataset, or the pandas DataFrame from Model.generate."
        )
    if missing := [name for name in ("symbol", "timestamp", "close") if name not in frame]:
        raise SynthgenError(
            f"The synthetic bars have no {missing[0]} column. Give the columns scenario, symbol, timestamp, open, "
            "high, low, close and volume."
        )
    if "volume" in frame and frame["volume"].isna().all():
        frame = frame.drop(columns="volume")
    frame = frame if "scenario" in frame else frame.assign(scenario=0)
    if frame.empty or any(frame[name].hasnans for name in ("scenario", "symbol", "timestamp")):
        raise SynthgenError("The synthetic bars are empty, or a row has no scenario, symbol or timestamp.")
    if not pd.api.types.is_datetime64_any_dtype(frame["timestamp"]):
        raise SynthgenError("The synthetic timestamps are not dates. Convert them with pandas.to_datetime.")
    for name in frame.columns.intersection([*PRICES, "volume"]):
        if not pd.api.types.is_numeric_dtype(frame[name]):
            raise SynthgenError(f"The synthetic {name} is not numeric. Convert it with pandas.to_numeric.")
    return frame


def spread(total: int, count: int) -> list[int]:
    """At most `count` of the numbers below `total`, evenly spaced."""
    return np.unique(np.linspace(0, total - 1, min(count, total)).round().astype(int)).tolist()
