"""Which days of a year have bars. A day is a count from 1970-01-01, and a time is a count of microseconds."""

from calendar import isleap
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from dateutil.easter import easter

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LAST_YEAR = 9999
EPOCH = datetime(1970, 1, 1)


def day_of(when: date) -> int:
    return when.toordinal() - EPOCH.toordinal()


def year_of(day: int) -> int:
    return int(np.datetime64(int(day), "D").astype("datetime64[Y]").astype(int)) + 1970


def days_of(year: int) -> np.ndarray:
    return day_of(date(year, 1, 1)) + np.arange(365 + isleap(year))


def weekday_of(days: np.ndarray) -> np.ndarray:
    return (days + 3) % 7


@lru_cache(maxsize=1024)
def utc_offsets(clock: str, year: int, time: int) -> np.ndarray:
    """The clock's lead over UTC at one time of each day of a year."""
    if clock[0] in "+-":  # a fixed offset, as in +05:30
        return np.full(365 + isleap(year), int(clock[0] + "1") * (int(clock[1:3]) * HOUR + int(clock[-2:]) * MINUTE))
    zone, first = ZoneInfo(clock), datetime(year, 1, 1) + timedelta(microseconds=time)
    moments = (first + timedelta(day) for day in range(365 + isleap(year)))
    return np.array([int(zone.utcoffset(moment).total_seconds()) for moment in moments]) * SECOND  # type: ignore[union-attr]


@dataclass(frozen=True)
class Holidays:
    """Closed and shortened days, each as (day, first slot, stop slot).

    A year outside those listed copies the latest listed year whose dates fall on the same weekdays, and moves the
    days that hang on Easter.
    """

    first_year: int
    last_year: int
    days: tuple[tuple[int, int, int], ...]

    def of(self, year: int) -> list[tuple[int, int, int]]:
        if year in self._listed:
            return self._listed[year]
        twin = self._twins.get(_layout(year), self.last_year)
        shift, twin_easter = day_of(date(year, 1, 1)) - day_of(date(twin, 1, 1)), day_of(easter(twin))
        moved = day_of(easter(year)) - twin_easter
        return [
            (day + (moved if day - twin_easter in self._easter_offsets else shift), first, stop)
            for day, first, stop in self._listed[twin]
        ]

    @cached_property
    def _listed(self) -> dict[int, list[tuple[int, int, int]]]:
        years: dict[int, list[tuple[int, int, int]]] = {y: [] for y in range(self.first_year, self.last_year + 1)}
        for entry in self.days:
            years[year_of(entry[0])].append(entry)
        return years

    @cached_property
    def _twins(self) -> dict[tuple[int, bool], int]:
        return {_layout(year): year for year in self._listed}

    @cached_property
    def _easter_offsets(self) -> set[int]:
        recent = list(self._listed.items())[-12:]
        always = set.intersection(*({day - day_of(easter(year)) for day, _, _ in days} for year, days in recent))
        return {offset for offset in always if -50 <= offset <= 64 and offset % 7}  # Carnival to Corpus Christi


def _layout(year: int) -> tuple[int, bool]:
    return date(year, 1, 1).weekday(), isleap(year)


@dataclass(frozen=True)
class Period:
    """One bar every so many days or months."""

    unit: str  # "day" or "month"
    count: int
    anchor: int  # a day, or a month counted from January 1970, that has a bar
    day_of_month: int = 1  # 31 is the last day of any month

    def select(self, days: np.ndarray, open_: np.ndarray) -> np.ndarray:
        """Which of a year's days have a bar. A monthly bar moves to the nearest open day of its month."""
        if self.unit == "day":
            return (days - self.anchor) % self.count == 0
        months = days.astype("datetime64[D]").astype("datetime64[M]").astype(int)
        chosen = np.zeros(len(days), bool)
        for month in np.unique(months[(months - self.anchor) % self.count == 0]):
            within = np.flatnonzero(months == month)
            candidates = within[open_[within]]
            chosen[candidates[np.abs(candidates - within[0] - self.day_of_month + 1).argmin()]] = True
        return chosen

    @property
    def per_year(self) -> float:
        return (365.2425 if self.unit == "day" else 12) / self.count
