"""Each scenario's sentiment table, drawn from its bars."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import safetensors.numpy

from synthgen.errors import SynthgenError
from synthgen.knowledge.rows import key_columns, with_keys
from synthgen.knowledge.streams import stream_keys
from synthgen.news.coverage import LAGS, SLOW, Coverage, phases
from synthgen.news.stories import Pools, draw_stories
from synthgen.sampling.tables import Table, Tile

if TYPE_CHECKING:
    from synthgen.models.fitted import FittedModel

ATTACHMENT = "news-sentiment.safetensors"
REMEMBERED = SLOW + 2 * LAGS  # bars, from one tile to the next


def tables_of(model: "FittedModel") -> dict[str, Table]:
    if ATTACHMENT not in model.attachments:
        return {}
    try:
        coverage = Coverage(**safetensors.numpy.load(model.attachments[ATTACHMENT]))
        coverage.check(len(model.symbols))
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise SynthgenError(f"The model's news is damaged ({error}). Restore the model, or fit it again.") from error
    return {"sentiment": SentimentTable(model, coverage)}


@dataclass(frozen=True, eq=False)
class SentimentTable:
    """A row for each symbol and bar that has news. It is known at that bar's close."""

    model: "FittedModel"
    coverage: Coverage

    @cached_property
    def schema(self) -> pa.Schema:
        keys = [self.model.schema.field(name) for name in ("scenario", "symbol", "timestamp")]
        return pa.schema([*keys, pa.field("count", pa.int32(), False), pa.field("tone", pa.float64(), False)])

    @cached_property
    def pools(self) -> Pools:
        return Pools.of(self.coverage)

    def start(self, block: range, seed: int) -> "_Run":
        return _Run(self, block, seed)


class _Run:
    """A bar's news waits for the LAGS bars that follow it."""

    def __init__(self, table: SentimentTable, block: range, seed: int) -> None:
        self.table, self.keys = table, stream_keys(block, seed, "sentiment")
        self.spells, self.done = np.zeros((len(block), len(table.coverage.places), 3)), 0
        self.stamps = np.empty(0, "M8[us]")

    def __call__(self, tile: Tile) -> pa.RecordBatch:
        table, places, close = self.table, self.table.coverage.places, tile.column("close")
        if not tile.first_bar:
            self.prices = tile.column("open")[..., :1].take(places, 1)
        origin, end = tile.first_bar - len(self.stamps), tile.first_bar + tile.bars
        stamps, stop = np.concatenate([self.stamps, tile.stamps]), end if tile.last else max(end - LAGS, 0)
        state = self.keys, self.spells, self.prices, close, phases(table.model.calendar, stamps).astype(np.int64)
        found, bar, count, tone = draw_stories(table.coverage, table.pools, *state, origin, self.done, stop)
        numbers = np.arange(tile.scenarios.start, tile.scenarios.stop, dtype=np.int32).repeat(found.sum(1))
        keys = key_columns(tile, numbers, np.tile(places.astype(np.int32), len(found)).repeat(found.ravel()))
        rows = with_keys(table.schema, keys, [stamps[self.done - origin :][bar], count, tone.round(3)])
        if not tile.last:
            self.done, self.stamps = stop, stamps[-REMEMBERED:]
            prices = np.concatenate([self.prices, close[..., -1 - REMEMBERED :].take(places, 1)], -1)
            self.prices = prices[..., -1 - REMEMBERED :].copy()
        return rows
