"""What a strategy is shown. A user's gets copies of the rows known so far, with no way back to their market."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from synthgen.backtest.market import Market
from synthgen.errors import SynthgenError

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, np.ndarray]


class _Series:
    """An attribute of Past that is one of its series."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, past: "Past", owner: type) -> np.ndarray:
        return past.series[self.name]


@dataclass(frozen=True, eq=False, repr=False)
class Past:
    """A market up to the close at which a strategy decides. Arrays are read-only, (bars, symbols), the newest last."""

    symbols: tuple[str, ...]
    bars_per_year: float
    series: Columns
    tables: dict[str, Columns]
    newest_rows: Columns  # of each table: every symbol's last row, or -1

    times = _Series()  # (bars,)
    close = _Series()  # carried over a gap; NaN before a symbol's first bar
    returns = _Series()  # from close to close; 0 in a gap
    open = _Series()  # this and the next three are NaN where there is no bar
    high = _Series()
    low = _Series()
    volume = _Series()

    def __len__(self) -> int:
        return len(self.close)

    @property
    def live(self) -> np.ndarray:
        """(symbols,): whether each has had a close in the last five bars."""
        return self.series["live"][-1]

    def table(self, name: str) -> "pd.DataFrame":
        """The rows of "fundamentals", "esg" or "sentiment" published so far, the newest last."""
        import pandas as pd

        columns = self._columns(name)
        symbols = pd.Categorical.from_codes(columns["symbol"], self.symbols, validate=False)
        return pd.DataFrame(columns | {"symbol": symbols}, copy=False)

    def latest(self, name: str, column: str) -> np.ndarray:
        """(symbols,): a number from each symbol's newest row in a table, or NaN where it has none yet."""
        columns = self._columns(name)
        if column not in columns:
            raise SynthgenError(f"The {name} table has no column {column!r}. Use one of {', '.join(columns)}.")
        rows, values = self.newest_rows[name], np.full(len(self.symbols), np.nan)
        values[rows >= 0] = columns[column][rows[rows >= 0]]
        return values

    def _columns(self, name: str) -> Columns:
        if name not in self.tables:
            option = "--news" if name == "sentiment" else f"--{name}"
            raise SynthgenError(
                f"The strategy reads the {name} table, which this market lacks. Give {option} to backtest for real "
                "bars, and to fit for scenarios."
            )
        return self.tables[name]


class _Copy:
    """A copy of some columns that grows as rows become known. Its room tells nothing of how many are to come."""

    def __init__(self, source: Mapping[str, np.ndarray]) -> None:
        self.source, self.rows, self.room = source, 0, 0
        self._move(64)

    def until(self, rows: int) -> Columns:
        if rows > self.room:
            self._move(4 * rows)
        for name, values in self.source.items():
            self.stores[name][self.rows : rows] = values[self.rows : rows]
        self.rows = rows
        return {name: view[:rows] for name, view in self.views.items()}

    def _move(self, room: int) -> None:
        # Zeros, because memory that is merely reused may still hold an earlier run's future.
        stores = {name: np.zeros((room, *x.shape[1:]), x.dtype) for name, x in self.source.items()}
        self.room, self.stores, self.views = room, stores, {name: x.view() for name, x in stores.items()}
        for name, values in self.source.items():
            stores[name][: self.rows] = values[: self.rows]
            self.views[name].flags.writeable = False


def windows(market: Market, bars: range, length: int) -> Past:
    """Many pasts at once, for the built-in rules: the `length` bars that end at each of these.

    Their closes, returns and liveness are views, as (length, scenarios if any, decisions, symbols).
    """
    firsts = slice(bars.start + 1 - length, bars.stop + 1 - length, bars.step)
    views = {name: sliding_window_view(market.series[name], length, -2) for name in ("close", "returns", "live")}
    series = {name: np.moveaxis(x[..., firsts, :, :], -1, 0) for name, x in views.items()}
    return Past(market.symbols, market.bars_per_year, series, {}, {})


def reveal(market: Market, bars: Sequence[int]) -> Iterator[Past]:
    """The past at the close of each of these bars, in turn."""
    series = _Copy(market.series | {"times": market.times})
    tables = {name: _Copy(table.columns) for name, table in market.tables.items()}
    known = {name: table.known.searchsorted(market.times[bars], "right") for name, table in market.tables.items()}
    published = {name: copy.until(0) for name, copy in tables.items()}
    newest = {name: np.full(len(market.symbols), -1) for name in tables}
    for number, bar in enumerate(bars):
        for name, copy in tables.items():
            if (first := copy.rows) < (rows := int(known[name][number])):
                published[name], newest[name] = copy.until(rows), newest[name].copy()
                np.maximum.at(newest[name], published[name]["symbol"][first:], np.arange(first, rows))
        yield Past(market.symbols, market.bars_per_year, series.until(bar + 1), dict(published), dict(newest))
