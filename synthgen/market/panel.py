"""Rows of bars laid out as one array a field, with a row for each symbol and a column for each time."""

from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numba
import numpy as np
import pyarrow as pa

from synthgen.errors import SynthgenError
from synthgen.market.files.bars import Bars
from synthgen.market.files.vocabulary import plain
from synthgen.market.notes import Notes, some
from synthgen.market.options import FIELDS, PRICES
from synthgen.market.tally import BATCH_ROWS, locate
from synthgen.market.timeline import Timeline

MOST_CELLS = 400_000_000  # symbols × times; 16 GB for prices and volume
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Panel:
    symbols: tuple[str, ...]
    fields: dict[str, np.ndarray]  # (symbols, times), NaN where there is no value; repairs change them in place

    def series(self, symbol: int) -> dict[str, np.ndarray]:
        return {name: values[symbol] for name, values in self.fields.items()}


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, items))


def build_panel(tables: list[Bars], timeline: Timeline, notes: Notes) -> Panel:
    symbols = sorted({symbol for bars in tables for symbol in bars.symbols})
    length, rank = len(timeline.times), {symbol: number for number, symbol in enumerate(symbols)}
    if len(symbols) * length > MOST_CELLS:
        raise SynthgenError(
            f"{len(symbols):,} symbols at {length:,} times make more than {MOST_CELLS:,} bars, missing ones included. "
            "Use fewer symbols, a shorter span or a longer interval."
        )
    names = [name for name in FIELDS if name in (*PRICES, "volume") or _any_has(tables, name)]
    fields = dict(zip(names, in_threads(lambda _: np.full((len(symbols), length), np.nan), names), strict=True))
    counts = np.zeros((len(symbols), 4), np.int64)
    work = []
    for bars, (times, places) in zip(tables, timeline.places, strict=True):
        ranks = np.array([rank[symbol] for symbol in bars.symbols])
        for batch in bars.rows.to_batches(BATCH_ROWS):
            symbol, place = batch["symbol"].to_numpy(), locate(times, batch["time"].to_numpy())
            cells = _place_closes(fields["close"], ranks, symbol, places, place, _floats(batch["close"]), counts)
            work.append((batch, cells))

    def fill(name: str) -> None:
        for batch, cells in work:
            if name in batch.column_names:
                _place(fields[name].ravel(), cells, _floats(batch[name]))

    in_threads(fill, [name for name in names if name != "close"])
    _report(symbols, counts, notes)
    kept = counts[:, 0] > 0
    if kept.all():
        return Panel(tuple(symbols), fields)
    return Panel(tuple(np.array(symbols, object)[kept]), {name: values[kept] for name, values in fields.items()})


def _any_has(tables: list[Bars], name: str) -> bool:
    return any(name in bars.rows.column_names for bars in tables)


def _floats(column: pa.Array) -> np.ndarray:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _report(symbols: list[str], counts: np.ndarray, notes: Notes) -> None:
    placed, strays, repeats, conflicts = counts.T
    if conflicts.sum() > max(0.25 * placed.sum(), 5):
        raise SynthgenError(
            f"{symbols[conflicts.argmax()]} has {conflicts.max():,} rows that repeat a time with another close, so the "
            "input mixes several series. Point to their names with --column symbol=NAME, or to the time of day with "
            "--column time=NAME, or keep one series."
        )
    if lost := [symbol for symbol, bars, out in zip(symbols, placed, strays, strict=True) if out and not bars]:
        raise SynthgenError(
            f"No bar of {some(lost)} falls at the times that the other symbols share. "
            "Give them one interval and time zone, or fit them apart."
        )
    spellings = Counter(map(plain, symbols))
    notes.count_each("Symbols spelled almost alike, kept apart", [spellings[plain(s)] > 1 for s in symbols], symbols)
    notes.count_each("Bars outside trading hours, left out", strays, symbols)
    notes.count_each("Duplicate rows, left out", repeats, symbols)
    notes.count_each("Rows that repeat a time with another close, the last kept", conflicts, symbols)


@numba.njit(cache=True, nogil=True)
def _place_closes(
    panel: np.ndarray,
    ranks: np.ndarray,
    codes: np.ndarray,
    columns: np.ndarray,
    places: np.ndarray,
    closes: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Returns each row's cell, or -1, and counts each symbol's bars, strays, repeats and conflicts."""
    cells = np.empty(len(closes), np.int32)
    for row, close in enumerate(closes):
        symbol, column = ranks[codes[row]], columns[places[row]]
        if column < 0:
            cells[row], kind = -1, 1
        else:
            before = panel[symbol, column]
            cells[row], kind = symbol * panel.shape[1] + column, 0 if np.isnan(before) else 2 if before == close else 3
            panel[symbol, column] = close
        counts[symbol, kind] += 1
    return cells


@numba.njit(cache=True, nogil=True)
def _place(panel: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
    for row, cell in enumerate(cells):
        if cell >= 0:
            panel[cell] = values[row] if np.isfinite(values[row]) else np.nan
