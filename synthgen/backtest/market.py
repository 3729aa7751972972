"""A history, or several scenarios side by side, in the form that a backtest runs on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numba
import numpy as np

from synthgen.market.calendar import Calendar
from synthgen.market.history import History

if TYPE_CHECKING:
    from synthgen.backtest.publications import Publications
    from synthgen.news.forecasters.evidence import Evidence

FIELDS = ("open", "high", "low", "close", "volume")
LONGEST_REST = 5  # bars without a close, after which a symbol no longer counts as live
TRADING_DAYS = 252


@dataclass(frozen=True, eq=False)
class Market:
    """Several scenarios put one more axis before the rest, here and in all that is worked out from them."""

    symbols: tuple[str, ...]
    times: np.ndarray  # datetime64[us], UTC where the bars have a zone
    fields: Mapping[str, np.ndarray]  # (bars, symbols), NaN where a symbol has no bar; "close" at least
    bars_per_year: float
    tables: Mapping[str, "Publications"] = field(default_factory=dict)
    evidence: "Evidence | None" = None  # real headlines, for the forecasters that read them
    scenarios: range = range(0)  # their numbers, if there is that axis
    filled: float = 1.0  # the share of its calendar's bars that a thin intraday history has, counted in bars_per_year

    @classmethod
    def of(cls, history: History) -> "Market":
        fields = {name: getattr(history, name) for name in FIELDS[:-1]} | history.channels
        filled = _filled(history)
        return cls(history.symbols, history.times, fields, bars_per_year(history.calendar) * filled, filled=filled)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, bars: slice) -> "Market":
        fields = {name: x[..., bars, :] for name, x in self.fields.items()}
        return replace(self, times=self.times[bars], fields=fields, evidence=self.evidence and self.evidence[bars])

    def apart(self) -> Iterator["Market"]:
        """Each history on its own."""
        if not self.scenarios:
            yield self
        for place, number in enumerate(self.scenarios):
            fields = {name: x[place] for name, x in self.fields.items()}
            tables = {name: table.of_scenario(number) for name, table in self.tables.items()}
            yield Market(self.symbols, self.times, fields, self.bars_per_year, tables)

    @cached_property
    def series(self) -> dict[str, np.ndarray]:
        """What a strategy is shown, a row at a time. No row depends on a later one."""
        close = self.fields["close"]
        carried = zip(("close", "returns", "live"), _carry_forward(stacked(close)), strict=True)
        return {**self.fields, **{name: x.reshape(close.shape) for name, x in carried}}

    @cached_property
    def benchmark(self) -> np.ndarray:
        """From the second bar, the return of equal weights in the live symbols, set at each bar and free of costs."""
        returns, held = self.series["returns"][..., 1:, :], self.series["live"][..., :-1, :]
        return returns.sum(-1, where=held) / np.maximum(held.sum(-1), 1)


def bars_per_year(calendar: Calendar) -> float:
    """A five-day week has the customary 252 days a year, whatever its holidays."""
    days = [stop - first for first, stop in calendar.week if stop > first]
    if len(days) != 5 or calendar.period or calendar.continuous:
        return calendar.bars_per_year
    return TRADING_DAYS * sum(days) / 5


def _filled(history: History) -> float:
    """Vendors leave out minutes with no trade. Whole days that are missing do not count, nor do a few half days."""
    calendar = history.calendar
    if not calendar.intraday or len(history.times) < 2:
        return 1.0
    share = 1 / (np.diff(calendar.positions(history.times).slot) % calendar.slots).clip(1).mean()
    return float(share) if share < 0.9 else 1.0


def stacked(values: np.ndarray) -> np.ndarray:
    """As the kernels take them: with one axis of histories before the last two."""
    return np.require(values, np.float64, ["C", "W"]).reshape(-1, *values.shape[-2:])


@numba.njit(cache=True, nogil=True)
def _carry_forward(close: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each symbol's last close, its change as a share of the size of the one before, and whether it is recent."""
    carried, returns, live = np.empty_like(close), np.empty_like(close), np.empty(close.shape, np.bool_)
    last, rest = np.empty(close.shape[2]), np.empty(close.shape[2], np.int64)
    for history in range(len(close)):
        last[:], rest[:] = np.nan, LONGEST_REST
        for bar in range(close.shape[1]):
            for i in range(close.shape[2]):
                at, before = (history, bar, i), last[i]
                if np.isnan(close[at]):
                    rest[i] += 1
                else:
                    last[i], rest[i] = close[at], 0
                carried[at], live[at] = last[i], rest[i] < LONGEST_REST
                returns[at] = (last[i] - before) / abs(before) if before != 0 else 0.0
    return carried, returns, live
