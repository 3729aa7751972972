"""What the generated tables share: their keys and their view of past prices."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from synthgen.sampling.batches import to_array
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
    block = tile.scenarios
    numbers = np.arange(block.start, block.stop, dtype=np.int32).repeat(len(symbols))
    keys = key_columns(tile, numbers, np.tile(symbols.astype(np.int32), len(block)))
    return with_keys(schema, keys, [*(np.tile(time, len(block)) for time in times), *values])


def key_columns(tile: Tile, scenarios: np.ndarray, symbols: np.ndarray) -> list[pa.Array]:
    codes, names = to_array(symbols, pa.int32()), tile.batch["symbol"].dictionary
    return [to_array(scenarios, pa.int32()), pa.DictionaryArray.from_arrays(codes, names, safe=False)]


def with_keys(schema: pa.Schema, keys: Sequence[pa.Array], values: Iterable[np.ndarray]) -> pa.RecordBatch:
    """`values` are the other columns, each already of its field's type. NaN is null where the field allows that."""
    rest = zip(list(schema)[len(keys) :], values, strict=True)
    return pa.RecordBatch.from_arrays([*keys, *(to_array(x, one.type, one.nullable) for one, x in rest)], schema=schema)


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
