"""Rows of bars laid out as one array a field, with a row for each symbol and a column for each time."""

from collections import Counter
from dataclasses import dataclass

import numba
import numpy as np
import pyarrow as pa

from synthgen.errors import SynthgenError
from synthgen.market.files.bars import Bars
from synthgen.market.files.vocabulary import plain
from synthgen.market.memory import pooled
from synthgen.market.notes import Notes, some
from synthgen.market.options import FIELDS, PRICES
from synthgen.market.tally import BATCH_ROWS, seek
from synthgen.market.threads import in_threads
from synthgen.market.timeline import Timeline

MOST_CELLS = 400_000_000  # symbols × times; 16 GB for prices and volume
_Piece = tuple[np.ndarray, pa.Array]


@dataclass(frozen=True)
class Panel:
    symbols: tuple[str, ...]
    fields: dict[str, np.ndarray]  # (symbols, times), NaN where there is no value; repairs change them in place
    strays: np.ndarray  # each symbol's bars outside trading hours, which the fields lack

    def series(self, symbol: int) -> dict[str, np.ndarray]:
        return {name: values[symbol] for name, values in self.fields.items()}


def build_panel(tables: list[Bars], timeline: Timeline, notes: Notes) -> Panel:
    """Empties `tables`, so that each field can take the memory of the columns that went before it."""
    symbols = sorted({symbol for bars in tables for symbol in bars.symbols})
    length, rows = len(timeline.times), sum(len(bars.rows) for bars in tables)
    if len(symbols) * length > MOST_CELLS:
        raise SynthgenError(
            f"{len(symbols):,} symbols at {length:,} times make more than {MOST_CELLS:,} bars, missing ones included. "
            "Use fewer symbols, a shorter span or a longer interval."
        )
    columns, counts = _columns(tables, timeline, symbols), np.zeros((len(symbols), 3), np.int64)
    tables.clear()

    def fill(name: str) -> np.ndarray:
        """Rows go in the input's order, so that the last of a repeated bar stays."""
        field = pooled((len(symbols) * length,), np.float64)  # in the pages of freed columns
        pa.default_memory_pool().release_unused()  # what it could not use again
        field.fill(np.nan)
        for cells, column in columns.pop(name):
            values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            if name == "close":
                _place_closes(field, cells, values, length, counts)
            else:
                _place(field, cells, values)
        return field.reshape(len(symbols), length)

    names = list(columns)
    fields = dict(zip(names, in_threads(fill, names), strict=True))
    kept = np.array([not (np.isnan(close[-1]) and np.isnan(close).all()) for close in fields["close"]])
    _refuse_mixtures(symbols, rows - counts.sum(), counts[:, 2], fields["close"])
    _report(symbols, kept, counts, notes)
    if kept.all():
        return Panel(tuple(symbols), fields, counts[:, 0])
    fields = {name: values[kept] for name, values in fields.items()}
    return Panel(tuple(np.array(symbols, object)[kept]), fields, counts[kept, 0])


def _columns(tables: list[Bars], timeline: Timeline, symbols: list[str]) -> dict[str, list[_Piece]]:
    """Each field's values in batches, with the cell of each. The close comes first, as the longest job."""
    first_cell = {symbol: number * len(timeline.times) for number, symbol in enumerate(symbols)}
    batches = []
    for bars, places in zip(tables, timeline.places, strict=True):
        starts = np.array([first_cell[symbol] for symbol in bars.symbols])
        batches += [(batch, starts, *places) for batch in bars.rows.to_batches(BATCH_ROWS)]
    columns: dict[str, list[_Piece]] = {name: [] for name in ("close", *PRICES, "volume")}
    for (batch, *_), cells in zip(batches, in_threads(lambda parts: _cells_of(*parts), batches), strict=True):
        for name in filter(FIELDS.__contains__, batch.column_names):
            columns.setdefault(name, []).append((cells, batch[name]))
    return columns


def _cells_of(batch: pa.RecordBatch, starts: np.ndarray, known: np.ndarray, columns: np.ndarray) -> np.ndarray:
    cells = pooled((len(batch),), np.int32)
    _find_cells(cells, batch["symbol"].to_numpy(), batch["time"].to_numpy(), starts, known, columns)
    return cells


def _refuse_mixtures(symbols: list[str], placed: int, conflicts: np.ndarray, close: np.ndarray) -> None:
    """In the whole input, or under one name, as with two classes of a share or a company's shares and bonds."""
    mixed = [s for s in np.flatnonzero(conflicts > 5) if conflicts[s] > 0.5 * np.isfinite(close[s]).sum()]
    if mixed or conflicts.sum() > max(0.25 * placed, 5):
        worst = mixed[0] if mixed else conflicts.argmax()
        raise SynthgenError(
            f"{symbols[worst]} has {conflicts[worst]:,} rows that repeat a time with another close, so the input "
            "mixes several series. Point to their names with --column symbol=NAME, or to the time of day with "
            "--column time=NAME, or keep one series."
        )


def _report(symbols: list[str], kept: np.ndarray, counts: np.ndarray, notes: Notes) -> None:
    strays, repeats, conflicts = counts.T
    if lost := [symbol for symbol, bars, out in zip(symbols, kept, strays, strict=True) if out and not bars]:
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
def _find_cells(
    cells: np.ndarray, codes: np.ndarray, times: np.ndarray, starts: np.ndarray, known: np.ndarray, columns: np.ndarray
) -> None:
    """Each row's cell in a flat field. A stray gets the bitwise inverse of its symbol's first cell."""
    at = 0
    for row in range(len(cells)):
        at = seek(known, times[row], at)
        start, column = starts[np.uint32(codes[row])], columns[np.uint64(at)]
        cells[row] = ~start if column < 0 else start + column


@numba.njit(cache=True, nogil=True)
def _place_closes(field: np.ndarray, cells: np.ndarray, closes: np.ndarray, length: int, counts: np.ndarray) -> None:
    """Also counts each symbol's strays, repeats and conflicts."""
    for row in range(len(cells)):
        cell = cells[row]
        if cell < 0:
            counts[~cell // length, 0] += 1
            continue
        if not np.isnan(field[cell]):
            counts[cell // length, 1 if field[cell] == closes[row] else 2] += 1
        field[cell] = closes[row]


@numba.njit(cache=True, nogil=True)
def _place(field: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(cells)):
        if cells[row] >= 0:
            field[cells[row]] = values[row] if np.isfinite(values[row]) else np.nan
