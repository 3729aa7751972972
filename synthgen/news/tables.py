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
from synthgen.sampling.tables import Table, Tile

if TYPE_CHECKING:
    from synthgen.models.fitted import FittedModel

ATTACHMENT = "news-sentiment.safetensors"
MOST_STORIES = 1e8  # expected of one bar, which keeps a count inside int32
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

    def start(self, block: range, seed: int) -> Callable[[Tile], pa.RecordBatch]:
        runs = [_Run(self.coverage, np.random.SeedSequence(seed, spawn_key=(k, _STREAM))) for k in block]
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
                count.astype(np.int32),
                tone.round(3),
            ]
            return pa.record_batch(columns, schema=self.schema)

        return draw


class _Run:
    """One scenario. Each random stream is used in time order, so its rows do not depend on how bars are tiled."""

    def __init__(self, coverage: Coverage, seed: np.random.SeedSequence) -> None:
        self.coverage, self.norms = coverage, Norms(coverage.scale, coverage.phase_scale, coverage.centre)
        self.counts, self.tones, ends, values, mood_ends, moods = map(np.random.default_rng, seed.spawn(6))
        symbols, spread, swing = len(coverage.places), coverage.attention[1], coverage.mood[1] ** 0.5
        self.attention = _Spells(symbols, coverage.attention[0], ends, lambda n: values.gamma(1 / spread, spread, n))
        self.mood = _Spells(symbols, coverage.mood[0], mood_ends, lambda n: moods.normal(0, swing, n))
        self.recent = np.zeros((3, SLOW + LAGS, symbols), np.float32)
        self.last_close: np.ndarray | None = None

    def advance(self, open_: np.ndarray, close: np.ndarray, phase: np.ndarray, ready: int) -> tuple[np.ndarray, ...]:
        """The place, bar, count and tone of the news in the first `ready` bars of `phase`, which ends with the tile."""
        model, close = self.coverage, close[self.coverage.places].T
        first = open_[model.places, 0] if self.last_close is None else self.last_close
        fresh = self.norms.channels(changes(np.vstack([first, close[:-1]]), close), phase[-len(close) :])
        channels = np.concatenate([self.recent, fresh, np.zeros_like(self.recent[:, :LAGS])], 1)
        self.last_close, self.recent = close[-1].copy(), channels[:, ready:-LAGS].copy()
        x = with_climate(channels[:, : SLOW + ready + 2 * LAGS])

        rate = model.rate * model.season[phase[:ready], None] * self.attention.draw(ready)
        rate = (rate * excitement(filtered(x, model.count_taps), model.gain)).clip(0, MOST_STORIES)
        count = self.counts.negative_binomial(1 / model.burst, 1 / (1 + model.burst * rate))
        latent = filtered(x, model.tone_taps) + model.level + self.mood.draw(ready)
        latent[count > 0] += self.tones.normal(0, abs(model.noise[0]), np.count_nonzero(count))
        symbol, bar = np.nonzero(count.T)
        count = count[bar, symbol]
        return model.places[symbol], bar, count, tone_of(latent[bar, symbol], count, model.quantiles)


class _Spells:
    """For each symbol, a value that holds until it is drawn again."""

    def __init__(self, symbols: int, hazard: float, ends: np.random.Generator, values: Callable[[int], np.ndarray]):
        self.hazard, self.ends, self.values, self.current = hazard, ends, values, values(symbols)

    def draw(self, bars: int) -> np.ndarray:
        symbols = len(self.current)
        renewed = np.flatnonzero(self.ends.random(bars * symbols, np.float32) < self.hazard)
        values = np.concatenate([self.current, self.values(len(renewed))])
        latest = np.zeros((bars + 1, symbols), np.intp)
        latest.flat[np.r_[:symbols, renewed + symbols]] = np.arange(len(values))
        held = values[np.maximum.accumulate(latest)]
        self.current = held[-1].copy()
        return held[1:]
