"""Rows that a vendor or a spreadsheet made up to fill the times when the market was closed."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from synthgen.market.days import DAY, weekday_of
from synthgen.market.files.bars import Bars
from synthgen.market.notes import Notes
from synthgen.market.zones import to_wall

HEAD_ROWS = 20_000  # two weeks of minutes; a table with no padding in these is not searched


def without_padding(bars: Bars, notes: Notes) -> Bars:
    """Left in, such rows would make the calendar one of seven days a week."""
    if not _padding(bars.rows[:HEAD_ROWS], bars.zone).any():
        return bars
    padding = _padding(bars.rows, bars.zone)
    notes.count("Rows that repeat the last price while the market was closed, left out", padding.sum(), bars.origin)
    return replace(bars, rows=bars.rows.filter(~padding))


def _padding(table: pa.Table, zone: str | None) -> np.ndarray:
    """Flags the idle rows of symbols that are idle on every Saturday, but less so on weekdays."""
    weekdays, flags = weekday_of(to_wall(table["time"].to_numpy(), zone) // DAY), np.zeros(len(table), bool)
    if not (weekdays == 5).any():
        return flags
    order = np.lexsort([table[key].to_numpy() for key in ("time", "symbol")])
    columns = {name: table[name].to_numpy()[order] for name in table.column_names if name != "time"}
    same = {name: (cells[1:] == cells[:-1]) | np.isnan(cells[1:]) for name, cells in columns.items()}
    symbols, weekdays = columns["symbol"][1:], weekdays[order[1:]]
    high, low, volume = (columns.get(name, np.zeros(len(table)))[1:] for name in ("high", "low", "volume"))
    idle = (same["symbol"] & same["close"] & ~(high > low) & ~(volume > 0)) | np.all([*same.values()], 0)

    def idle_share(days: np.ndarray) -> np.ndarray:
        return (np.bincount(symbols, idle & days) / np.bincount(symbols, same["symbol"] & days).clip(1))[symbols]

    sure = (weekdays >= 5) | ("high" in columns)  # a close alone may well repeat on a trading day
    flags[order[1:]] = idle & sure & (idle_share(weekdays == 5) > 0.99) & (idle_share(weekdays < 5) < 0.9)
    return flags
