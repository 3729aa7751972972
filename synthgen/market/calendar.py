"""When a market has bars, in the past and up to the year 9999."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.market.days import DAY, LAST_YEAR, Holidays, Period, days_of, utc_offsets, weekday_of, year_of

END_OF_TIME = (int(days_of(LAST_YEAR)[-1]) + 1) * DAY


class Positions(NamedTuple):
    slot: np.ndarray  # time of day, in 0..slots-1
    weekday: np.ndarray  # of the trading day, Monday being 0
    opening: np.ndarray  # whether the bar is the first after a closed market


class _Days(NamedTuple):
    day: np.ndarray
    first: np.ndarray  # the day's bars are slots first..stop
    stop: np.ndarray


@dataclass(frozen=True)
class Calendar:
    """A market's bars: each trading day has a run of the same times of day. The default is daily, Monday to Friday."""

    zone: str | None = None  # of the stamps
    clock: str | None = None  # the zone that trading hours keep to; None if they keep to the stamps themselves
    step: int = DAY  # a bar's length in microseconds
    times: tuple[int, ...] = (0,)  # from the trading day's midnight; negative on the evening before
    week: tuple[tuple[int, int], ...] = ((0, 1),) * 5 + ((0, 0),) * 2  # each weekday's slots, first..stop
    continuous: bool = False  # a bar every step, with no break at all
    period: Period | None = None  # for bars slower than daily
    holidays: Holidays | None = None
    exchange: str | None = None  # the exchange_calendars name that the holidays came from

    @property
    def intraday(self) -> bool:
        return self.step < DAY

    @property
    def slots(self) -> int:
        return len(self.times)

    @cached_property
    def bars_per_year(self) -> float:
        if self.continuous:
            return 365.2425 * DAY / self.step
        if self.period:
            return self.period.per_year
        if self.holidays:
            return float(np.mean([self._bars_in(self.holidays.last_year - back) for back in range(28)]))
        return 365.2425 / 7 * sum(stop - first for first, stop in self.week)

    def stamps(self, after: np.datetime64, start: int, stop: int) -> np.ndarray:
        """Bars number start..stop of those that follow `after`, as datetime64[us]."""
        last = int(after.astype("datetime64[us]").astype(np.int64))
        if stop <= start:
            return np.empty(0, "datetime64[us]")
        if self.continuous:
            last -= 0 if DAY % self.step else (last - self.times[0]) % self.step
            if last + stop * self.step >= END_OF_TIME:
                raise _too_far(stop)
            return (last + self.step * np.arange(start + 1, stop + 1)).view("datetime64[us]")
        if stop > ((END_OF_TIME - last) // DAY + 1) * self.slots:
            raise _too_far(stop)
        year = year_of(last // DAY - 2)
        skip = start + self._bars_until(year, last) + self._bars_until(year + 1, last)
        parts, wanted = [], stop - start
        while wanted:
            if year > LAST_YEAR:
                raise _too_far(stop)
            taken = min(max(self._bars_in(year) - skip, 0), wanted)
            if taken:
                parts.append(self._stamps_in(year, skip, skip + taken))
            skip, wanted, year = max(skip - self._bars_in(year), 0), wanted - taken, year + 1
        if parts[-1][-1] >= END_OF_TIME:
            raise _too_far(stop)
        return np.concatenate(parts).view("datetime64[us]")

    def positions(self, stamps: np.ndarray) -> Positions:
        """Where past or future bars fall in the day and the week."""
        moments = np.asarray(stamps, "datetime64[us]").view(np.int64)
        if self.continuous or not len(moments):
            return Positions(moments % DAY // self.step, weekday_of(moments // DAY), np.zeros(len(moments), bool))
        days, row, time = self._place(moments)
        weekday = weekday_of(days.day[row])
        if not self.intraday:
            return Positions(np.zeros(len(row), np.int64), weekday, np.ones(len(row), bool))
        slot = np.maximum(np.searchsorted(self._times, time, "right") - 1, 0)
        after_break = np.diff(self._times, prepend=self.times[-1] - DAY) > self.step
        runs_on = (days.stop[row - 1] == self.slots) & (slot == 0)
        return Positions(slot, weekday, after_break[slot] | ((slot == days.first[row]) & ~runs_on))

    def trading_days(self, stamps: np.ndarray) -> np.ndarray:
        """The day that each bar's session belongs to, which for an evening's bars may be the next one."""
        days, row, _ = self._place(np.asarray(stamps, "datetime64[us]").view(np.int64))
        return days.day[row]

    def is_open(self, stamps: np.ndarray) -> np.ndarray:
        """Whether each stamp lies between the first and last bars of a trading day."""
        moments = np.asarray(stamps, "datetime64[us]").view(np.int64)
        if self.continuous or not len(moments):
            return np.ones(len(moments), bool)
        days, row, time = self._place(moments)
        return (np.searchsorted(self._times, time, "right") > days.first[row]) & (
            np.searchsorted(self._times, time) < days.stop[row]
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Calendar":
        period, holidays = saved["period"], saved["holidays"]
        parts: dict[str, Any] = {
            "times": tuple(saved["times"]),
            "week": tuple(map(tuple, saved["week"])),
            "period": period and Period(**period),
            "holidays": holidays and Holidays(**holidays | {"days": tuple(map(tuple, holidays["days"]))}),
        }
        return cls(**saved | parts)

    @cached_property
    def _times(self) -> np.ndarray:
        return np.array(self.times)

    @cached_property
    def _year_sizes(self) -> dict[int, int]:
        return {}

    def _days(self, year: int) -> _Days:
        days = days_of(year)
        runs = np.array(self.week)[weekday_of(days)]
        for day, first, stop in self.holidays.of(year) if self.holidays else ():
            if day <= days[-1]:
                usual_first, usual_stop = runs[day - days[0]]
                stop = min(stop, usual_stop)
                runs[day - days[0]] = min(max(first, usual_first), stop), stop
        if self.period:
            runs[~self.period.select(days, runs[:, 1] > runs[:, 0])] = 0
        return _Days(days, runs[:, 0], runs[:, 1])

    def _place(self, moments: np.ndarray) -> tuple[_Days, np.ndarray, np.ndarray]:
        """The days around these moments, each moment's row among them, and its time from that day's midnight."""
        years = range(year_of(moments.min() // DAY - 3), min(year_of(moments.max() // DAY + 3), LAST_YEAR) + 1)
        midnights = np.concatenate([self._midnights(year) for year in years])
        closed = DAY - (self.times[-1] - self.times[0])
        row = np.searchsorted(midnights + self.times[0] - closed // 2, moments, "right") - 1
        return _Days(*map(np.concatenate, zip(*map(self._days, years), strict=True))), row, moments - midnights[row]

    def _midnights(self, year: int) -> np.ndarray:
        """Each day's midnight in the stamps' own terms, by the clock as it stands at that day's first bar."""
        lead = utc_offsets(self.clock, year, self.times[0]) if self.clock else 0
        return days_of(year) * DAY - lead

    def _bars_in(self, year: int) -> int:
        if year not in self._year_sizes:
            days = self._days(year)
            self._year_sizes[year] = int((days.stop - days.first).sum())
        return self._year_sizes[year]

    def _bars_until(self, year: int, moment: int) -> int:
        if year > LAST_YEAR:
            return 0
        _, first, stop = self._days(year)
        reached = np.searchsorted(self._times, moment - self._midnights(year), "right")
        return int((np.clip(reached, first, stop) - first).sum())

    def _stamps_in(self, year: int, start: int, stop: int) -> np.ndarray:
        days = self._days(year)
        ends = np.cumsum(days.stop - days.first)
        counts = np.diff(np.clip(ends, start, stop), prepend=start)
        slots = np.arange(start, stop) + np.repeat(days.stop - ends, counts)
        return np.repeat(self._midnights(year), counts) + self._times[slots]


def _too_far(bars: int) -> SynthgenError:
    return SynthgenError(f"{bars:,} bars run past the year {LAST_YEAR}. Ask for fewer bars and more scenarios.")
