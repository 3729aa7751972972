"""Daily and slower bars: their trading dates, and the calendar that those follow."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthgen.errors import SynthgenError
from synthgen.market.calendar import Calendar
from synthgen.market.days import DAY, HOUR, Period, weekday_of
from synthgen.market.exchanges import find_exchange, with_holidays
from synthgen.market.files.bars import Bars
from synthgen.market.notes import Notes
from synthgen.market.tally import Tally, commonest, tally
from synthgen.market.weeks import open_weekdays, thin_weekends
from synthgen.market.zones import MARKET_ZONES, from_wall, to_wall


class _Style(NamedTuple):
    """How a table writes a trading date as a stamp."""

    zone: str | None
    clock: str | None
    time: int


def align(
    tables: list[Bars], tallies: list[Tally], exchange: str | None, notes: Notes
) -> tuple[list[np.ndarray], np.ndarray, Calendar]:
    """Each table's distinct times on the shared clock, the times to keep, and the calendar."""
    dates, styles = zip(*(_dates(own.times, bars.zone) for bars, own in zip(tables, tallies, strict=True)), strict=True)
    style = styles[0]
    if len(set(styles)) > 1:
        zone = style.zone if len({other.zone for other in styles}) == 1 else None
        style = _Style(zone, None if zone == "UTC" else zone, 0)
    dated = [Tally(days, own.counts) for days, own in zip(dates, tallies, strict=True)]
    seen, spacing = tally(dated), _shared_spacing(tables, dated)
    if spacing > 1:
        calendar, merged = _slow_calendar(seen, spacing)
        dates, kept = tuple(merged[np.searchsorted(seen.times, days)] for days in dates), np.unique(merged)
        if exchange not in (None, "none") and calendar.period and calendar.period.unit == "month":
            calendar = with_holidays(calendar, find_exchange(seen, calendar, exchange), seen, notes)
    else:
        shared = seen.where(~thin_weekends(seen))
        weekdays = open_weekdays(shared.where(shared.times > shared.times[-1] - 365))
        calendar = Calendar(week=tuple((0, int(is_open)) for is_open in weekdays))
        shares = np.bincount(weekday_of(shared.times), shared.counts, 7) / shared.counts.sum()
        kept = shared.times[(weekdays | (shares > 0.01))[weekday_of(shared.times)]]  # a former trading day is no stray
        if exchange != "none":
            calendar = with_holidays(calendar, find_exchange(seen, calendar, exchange), seen, notes)
    labels = [from_wall(days * DAY + style.time, style.clock) for days in dates]
    for bars, own, label in zip(tables, tallies, labels, strict=True):
        notes.count("Stamps moved to their trading date", own.counts[label != own.times].sum(), bars.origin)
    calendar = replace(calendar, zone=style.zone, clock=style.clock, times=(style.time,))
    return labels, from_wall(kept * DAY + style.time, style.clock), calendar


def _dates(times: np.ndarray, zone: str | None) -> tuple[np.ndarray, _Style]:
    if zone is None and not (times % DAY).any():
        return times // DAY, _Style(None, None, 0)

    def usual_share(clock: str | None) -> float:
        time_of_day = to_wall(times, clock) % DAY
        return float(np.mean(time_of_day == commonest(time_of_day)))

    own = None if zone == "UTC" else zone
    clock = next((clock for clock in (own, *MARKET_ZONES) if usual_share(clock) > 0.97), own)
    days, time_of_day = np.divmod(to_wall(times, clock), DAY)
    eve = np.zeros(len(days), bool)
    for hour in np.unique(time_of_day[time_of_day >= 11 * HOUR] // HOUR):
        # Late stamps from Sunday to Thursday mark the start of the next day's session.
        weekdays = np.bincount(weekday_of(days[time_of_day // HOUR == hour]), minlength=7)
        eve |= (time_of_day // HOUR == hour) & (weekdays[6] > 2 + 10 * weekdays[4]) & (weekdays[0] > 2)
    time = commonest(time_of_day - eve * DAY) if usual_share(clock) > 0.97 else 0
    return days + eve, _Style(zone, clock, time)


def _shared_spacing(tables: list[Bars], dates: list[Tally]) -> int:
    """Days from bar to bar, with a month as 30."""
    spacings: dict[int, str] = {}
    for bars, days in sorted(zip(tables, dates, strict=True), key=lambda pair: -len(pair[1].times)):
        gaps = np.diff(np.sort(_without_odd_dates(days).times))
        gaps = gaps[gaps > 0]
        if len(gaps) >= 10 or (len(gaps) > 1 and not spacings):
            usual = int(np.median(gaps))
            if usual <= 1 or np.mean(np.abs(gaps - usual) <= min(usual // 3, 5)) > 0.8:
                spacings.setdefault(30 * round(usual / 30.44) if usual > 28 else usual, bars.origin)
    if len(spacings) > 1:
        (one, first), (other, second) = list(spacings.items())[:2]
        raise SynthgenError(
            f"Bars are {one} and {other} days apart in {first} and {second}. "
            "Resample them to one interval, or fit them apart."
        )
    return next(iter(spacings), 1)


def _without_odd_dates(days: Tally) -> Tally:
    """A symbol that lists or ends in mid-period dates its bar unlike the others."""
    if days.counts.max() < 5:
        return days
    odd = days.counts <= 0.2 * pd.Series(days.counts).rolling(41, center=True, min_periods=1).max().to_numpy()
    return days.where(~odd) if days.counts[odd].sum() < 0.1 * days.counts.sum() else days


def _slow_calendar(seen: Tally, spacing: int) -> tuple[Calendar, np.ndarray]:
    """The calendar, and each date's stand-in: the most used date of its period."""
    days, usual, every_day = seen.times, _without_odd_dates(seen).times, ((0, 1),) * 7
    by_end = False  # whether a bar is dated by the end of its period
    if spacing % 30:
        phase = commonest(usual[-100:] % spacing)
        calendar = Calendar(week=every_day, period=Period("day", spacing, phase))
        groups = days if spacing % 7 else (days + 3 + (weekday_of(days) == 6).any() * (phase != 3)) // 7
    else:
        count, months = spacing // 30, _months(usual)
        day = int(np.median(usual - months.astype("datetime64[D]").astype(int))) + 1
        anchor, by_end = commonest(months.astype(int) % count), day > 15
        period = Period("month", count, anchor, 1 if day <= 3 else 31 if day >= 27 else day)
        groups = (_months(days).astype(int) - anchor + (count - 1) * by_end) // count
        calendar = Calendar(period=period) if (weekday_of(days) < 5).all() else Calendar(week=every_day, period=period)
    by_use = np.lexsort((-days if by_end else days, -seen.counts, groups))
    return calendar, days[by_use[np.searchsorted(groups[by_use], groups)]]


def _months(days: np.ndarray) -> np.ndarray:
    return days.astype("datetime64[D]").astype("datetime64[M]")
