"""Each scenario's sentiment table, drawn from its bars."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import safetensors.numpy

from synthgen.errors import SynthgenError
from synthgen.news.coverage import (
    LAGS,
    SLOW,
    Coverage,
    Norms,
    changes,
    excitement,
    filtered,
    phases,
    tone_of,
    with_climate,
)
from synthgen.news.stories import attention_pool, draw_stories, first_spells
from synthgen.sampling.tables import Table, Tile

if TYPE_CHECKING:
    from synthgen.models.fitted import FittedModel

ATTACHMENT = "news-sentiment.safetensors"
_STREAM = zlib.crc32(b"sentiment")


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
    def pool(self) -> np.ndarray:
        return attention_pool(self.coverage)

    def start(self, block: range, seed: int) -> Callable[[Tile], pa.RecordBatch]:
        runs = [_Run(self.coverage, self.pool, np.random.SeedSequence(seed, spawn_key=(k, _STREAM))) for k in block]
        names, waiting = pa.array(self.model.symbols, pa.string()), np.empty(0, "M8[us]")

        def draw(tile: Tile) -> pa.RecordBatch:
            """A bar's news waits for the LAGS bars that follow it."""
            nonlocal waiting
            stamps = np.concatenate([waiting, tile.stamps])
            ready = len(stamps) if tile.last else max(len(stamps) - LAGS, 0)
            phase, waiting = phases(self.model.calendar, stamps), stamps[ready:]
            prices = zip(runs, tile.column("open"), tile.column("close"), strict=True)
            parts = [run.advance(open_, close, phase, ready) for run, open_, close in prices]
            place, bar, count, tone = map(np.concatenate, zip(*parts, strict=True))
            columns = [
                np.repeat(np.array(block, np.int32), [len(part[0]) for part in parts]),
                pa.DictionaryArray.from_arrays(place.astype(np.int32), names),
                pa.array(stamps.view(np.int64)[bar]).view(self.schema.field("timestamp").type),
                count,
                tone.round(3),
            ]
            return pa.record_batch(columns, schema=self.schema)

        return draw


class _Run:
    """One scenario."""

    def __init__(self, coverage: Coverage, pool: np.ndarray, seed: np.random.SeedSequence) -> None:
        self.coverage, self.norms = coverage, Norms(coverage.scale, coverage.phase_scale, coverage.centre)
        self.pool, self.rng = pool, np.random.default_rng(seed)
        self.spells = first_spells(coverage, pool, self.rng)
        self.recent = np.zeros((3, SLOW + LAGS, len(coverage.places)), np.float32)
        self.last_close: np.ndarray | None = None

    def advance(self, open_: np.ndarray, close: np.ndarray, phase: np.ndarray, ready: int) -> tuple[np.ndarray, ...]:
        """The place, bar, count and tone of the news in the first `ready` bars of `phase`, which ends with the tile."""
        model = self.coverage
        prices = np.empty((close.shape[1] + 1, len(model.places)))
        prices[0] = open_[model.places, 0] if self.last_close is None else self.last_close
        prices[1:] = close[model.places].T
        fresh = self.norms.channels(changes(prices[:-1], prices[1:]), phase[-close.shape[1] :])
        channels = np.concatenate([self.recent, fresh, np.zeros_like(self.recent[:, :LAGS])], 1)
        self.last_close, self.recent = prices[-1].copy(), channels[:, ready:-LAGS].copy()
        x = with_climate(np.ascontiguousarray(channels[:, : SLOW + ready + 2 * LAGS]))
        stir, lean = excitement(filtered(x, model.count_taps), model.gain), filtered(x, model.tone_taps)
        season = model.season[phase[:ready]]
        symbol, bar, count, latent = draw_stories(model, self.pool, self.rng, self.spells, season, stir, lean)
        return model.places[symbol], bar, count, tone_of(latent, count, model.quantiles)
