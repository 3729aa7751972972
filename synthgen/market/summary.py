"""What the input holds as it was read, before any repair or adjustment."""

from calendar import day_abbr
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from synthgen.market.calendar import Calendar
from synthgen.market.days import DAY, HOUR, MINUTE, SECOND
from synthgen.market.files.bars import Bars
from synthgen.market.notes import some
from synthgen.market.zones import to_wall


@dataclass(frozen=True)
class Summary:
    bars: int  # rows with a close
    symbols: int
    first_timestamp: str  # ISO 8601; a date alone where no stamp has a time of day or a zone
    last_timestamp: str
    first_close: float  # of the earliest bar, the first in the input where several share that time


def summarise(tables: list[Bars]) -> Summary:
    in_utc = all(bars.zone for bars in tables)

    def comparable(time: int, bars: Bars) -> int:
        return time if in_utc else int(to_wall(np.array([time]), bars.zone)[0])

    spans = [(bars, pc.min_max(bars.rows["time"]).as_py()) for bars in tables]
    earliest, start = min(((bars, span["min"]) for bars, span in spans), key=lambda x: comparable(x[1], x[0]))
    latest, end = max(((bars, span["max"]) for bars, span in spans), key=lambda x: comparable(x[1], x[0]))
    dates_alone = not any(
        bars.zone or any((part.to_numpy() % DAY).any() for part in bars.rows["time"].chunks) for bars in tables
    )

    def text(time: int, zone: str | None) -> str:
        stamp = pd.Timestamp(time, unit="us", tz=zone)
        return (stamp.date() if dates_alone else stamp).isoformat()

    return Summary(
        bars=sum(len(bars.rows) for bars in tables),
        symbols=len({bars.symbols[code] for bars in tables for code in pc.unique(bars.rows["symbol"]).to_pylist()}),
        first_timestamp=text(start, earliest.zone),
        last_timestamp=text(end, latest.zone),
        first_close=float(earliest.rows["close"][pc.index(earliest.rows["time"], start).as_py()].as_py()),
    )


def describe_calendar(calendar: Calendar) -> str:
    """As in "every 5 min, 09:30 to 15:55 America/New_York, Mon Tue Wed Thu Fri"."""
    if calendar.period:
        return f"every {calendar.period.count} {calendar.period.unit}{'s' * (calendar.period.count > 1)}"
    days = " ".join(name for name, (first, stop) in zip(day_abbr, calendar.week, strict=True) if stop > first)
    if not calendar.intraday:
        return f"daily, {days}"
    interval = (
        f"every {calendar.step // SECOND} s" if calendar.step % MINUTE else f"every {calendar.step // MINUTE} min"
    )
    if calendar.continuous:
        return f"{interval}, round the clock"
    runs = np.split(calendar.times, np.flatnonzero(np.diff(calendar.times) > calendar.step) + 1)
    hours = some(
        " to ".join(f"{time % DAY // HOUR:02}:{time % HOUR // MINUTE:02}" for time in run[[0, -1]]) for run in runs
    )
    return f"{interval}, {hours} {calendar.clock or calendar.zone or 'as stamped'}, {days}"
