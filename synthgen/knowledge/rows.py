"""What the generated tables share: their keys, their random streams and their view of past prices."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from synthgen.sampling.tables import Tile

if TYPE_CHECKING:
    from synthgen.models.fitted import FittedModel


def schema_of(model: "FittedModel", columns: Mapping[str, pa.DataType]) -> pa.Schema:
    """The bars' scenario and symbol, then these columns."""
    keys = [model.schema.field(name) for name in ("scenario", "symbol")]
    return pa.schema(keys + [pa.field(name, kind, nullable=False) for name, kind in columns.items()])


def to_batch(
    schema: pa.Schema, tile: Tile, symbols: np.ndarray, times: Sequence[np.ndarray], values: Iterable[np.ndarray]
) -> pa.RecordBatch:
    """`symbols` and `times` describe rows that every scenario has; each of `values` is (scenarios, rows)."""
    count = len(tile.scenarios)
    codes = np.tile(symbols.astype(np.int32), count)
    columns = [
        np.array(tile.scenarios, np.int32).repeat(len(symbols)),
        pa.DictionaryArray.from_arrays(codes, tile.batch["symbol"].dictionary, safe=False),
        *(pa.array(np.tile(time.view(np.int64), count)).view(schema.field("timestamp").type) for time in times),
    ]
    for field, value in zip(list(schema)[len(columns) :], values, strict=True):
        columns.append(pa.array(value.ravel(), field.type, from_pandas=field.nullable))
    return pa.record_batch(columns, schema=schema)


class Draws:
    """Uniform numbers, from a stream for each scenario that neither the bars nor another table use."""

    def __init__(self, block: range, seed: int, table: str) -> None:
        number = int.from_bytes(table[:4].encode())
        self._streams = [np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(k, number))) for k in block]

    def take(self, *shape: int) -> np.ndarray:
        """(scenarios, *shape)"""
        return np.stack([stream.random(shape) for stream in self._streams])


class Closes:
    """Looks up prices in a tile, or just before it."""

    def __init__(self, model: "FittedModel", scenarios: int) -> None:
        self._earlier = np.tile(model.quotes.close, (scenarios, 1))

    def before(self, tile: Tile, symbols: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The log close of the last bar before each time, as (scenarios, times). To be called once for every tile."""
        close, bars = tile.column("close"), np.searchsorted(tile.stamps, times) - 1
        prices = np.where(bars < 0, self._earlier[:, symbols], close[:, symbols, bars])
        self._earlier = close[:, :, -1].copy()
        return np.log(np.maximum(prices, 1e-300), order="C")


def start_of(months: np.ndarray) -> np.ndarray:
    """The first instant of each month, counted from 1970."""
    return months.astype("M8[M]").astype("M8[us]")


def month_of(time: np.datetime64 | np.ndarray) -> np.ndarray:
    return np.asarray(time).astype("M8[M]").astype(np.int64)
