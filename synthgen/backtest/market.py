"""One history, real or synthetic, in the form that a backtest runs on."""

from collections.abc import Mapping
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
    symbols: tuple[str, ...]
    times: np.ndarray  # datetime64[us], UTC where the bars have a zone
    fields: Mapping[str, np.ndarray]  # (bars, symbols), NaN where a symbol has no bar; "close" at least
    bars_per_year: float
    tables: Mapping[str, "Publications"] = field(default_factory=dict)
    evidence: "Evidence | None" = None  # real headlines, for the forecasters that read them

    @classmethod
    def of(cls, history: History) -> "Market":
        fields = {name: getattr(history, name) for name in FIELDS[:-1]} | history.channels
        return cls(history.symbols, history.times, fields, bars_per_year(history.calendar))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, bars: slice) -> "Market":
        fields, evidence = {name: x[bars] for name, x in self.fields.items()}, self.evidence and self.evidence[bars]
        return replace(self, times=self.times[bars], fields=fields, evidence=evidence)

    @cached_property
    def series(self) -> dict[str, np.ndarray]:
        """What a strategy is shown, a row at a time. No row depends on a later one."""
        close, returns, live = _carry_forward(np.ascontiguousarray(self.fields["close"], np.float64))
        return {**self.fields, "times": self.times, "close": close, "returns": returns, "live": live}

    @cached_property
    def benchmark(self) -> np.ndarray:
        """The return of equal weights in every live symbol, set anew at each bar and free of costs."""
        returns, held = self.series["returns"][1:], self.series["live"][:-1]
        return np.r_[0, returns.sum(1, where=held) / np.maximum(held.sum(1), 1)]


def bars_per_year(calendar: Calendar) -> float:
    """A five-day week has the customary 252 days a year, whatever its holidays."""
    days = [stop - first for first, stop in calendar.week if stop > first]
    if len(days) != 5 or calendar.period or calendar.continuous:
        return calendar.bars_per_year
    return TRADING_DAYS * sum(days) / 5


@numba.njit(cache=True, nogil=True)
def _carry_forward(close: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each symbol's last close, its change as a share of the size of the one before, and whether it is recent."""
    carried, returns, live = np.empty_like(close), np.empty_like(close), np.empty(close.shape, np.bool_)
    last, rest = np.full(close.shape[1], np.nan), np.full(close.shape[1], LONGEST_REST)
    for bar in range(len(close)):
        for i in range(close.shape[1]):
            before = last[i]
            if np.isnan(close[bar, i]):
                rest[i] += 1
            else:
                last[i], rest[i] = close[bar, i], 0
            carried[bar, i], live[bar, i] = last[i], rest[i] < LONGEST_REST
            returns[bar, i] = (last[i] - before) / abs(before) if before != 0 else 0.0
    return carried, returns, live
