"""Intraday bars: their interval, their calendar, and which of them are strays."""

import numpy as np
import pandas as pd

from synthgen.errors import SynthgenError
from synthgen.market.calendar import Calendar
from synthgen.market.days import DAY, MINUTE, SECOND, weekday_of
from synthgen.market.exchanges import find_exchange, rules_of, with_holidays
from synthgen.market.files.bars import Bars
from synthgen.market.hours import learn_hours
from synthgen.market.notes import Notes
from synthgen.market.tally import Tally, commonest, locate, tally
from synthgen.market.zones import to_wall


def align(
    tables: list[Bars], tallies: list[Tally], exchange: str | None, notes: Notes
) -> tuple[list[np.ndarray], np.ndarray, Calendar]:
    """Each table's distinct times on the shared clock, the times to keep, and the calendar."""
    zone, step = _shared_zone(tables), _shared_step(tables, tallies)
    labels = [_on_the_second(own.times, step) for own in tallies]
    for bars, own, label in zip(tables, tallies, labels, strict=True):
        if label is not own.times:
            notes.count("Stamps rounded to the interval", own.counts[label != own.times].sum(), bars.origin)
    seen = tally(Tally(label, own.counts) for label, own in zip(labels, tallies, strict=True))
    calendar = learn_hours(seen, zone, step)
    if calendar.continuous:
        if exchange not in (None, "none", "24/7"):
            raise SynthgenError(
                f"These bars run round the clock, unlike the {exchange} calendar. Leave --calendar out."
            )
        return labels, seen.times[(DAY % step > 0) | (seen.times % step == calendar.times[0])], calendar
    days = _trading_days(seen, calendar)
    if len(days.times) < 2:
        notes.say("The history has one session, so its first and last bars are taken as the open and the close")
    if exchange != "none":
        name = find_exchange(days, calendar, exchange, lambda name: bool(_hours_kept(name, calendar, days)))
        if name and (zone or _hours_kept(name, calendar, days) == "UTC"):
            calendar = learn_hours(seen, zone, step, str(rules_of(name).tz))
        calendar = with_holidays(calendar, name, _trading_days(seen, calendar), notes)
    if calendar.clock not in (None, zone):
        notes.say(f"Trading hours follow the clock changes of {calendar.clock}")
    return labels, seen.times[_in_hours(seen, calendar)], calendar


def _shared_zone(tables: list[Bars]) -> str | None:
    origins = {bars.zone: bars.origin for bars in tables}
    if None in origins and len(origins) > 1:
        raise SynthgenError(
            f"The stamps of {origins[None]} have no time zone, and those of other files have one. "
            "Name it, as in --timezone America/New_York."
        )
    return tables[0].zone if len(origins) == 1 else "UTC"


def _shared_step(tables: list[Bars], tallies: list[Tally]) -> int:
    steps, regular, recent = [], {}, max(100_000 // len(tables), 5000)
    for bars, own in zip(tables, tallies, strict=True):
        if len(gaps := np.diff(own.times[-recent:])):
            unit = MINUTE if np.median(gaps) > 50 * SECOND and np.mean(gaps % (30 * SECOND) == 0) < 0.9 else SECOND
            gaps = (gaps + unit // 2) // unit * unit
            weights = np.minimum(own.counts[1:], own.counts[:-1])[-len(gaps) :] * (gaps < DAY)
            steps.append((commonest(gaps, weights), len(gaps)))
            if len(gaps) > 20 and np.mean(gaps % max(steps[-1][0], 1) == 0) > 0.7 < np.mean(gaps == steps[-1][0]):
                regular[steps[-1][0]] = bars.origin
    if len(regular) > 1:
        (one, first), (other, second) = list(regular.items())[:2]
        raise SynthgenError(
            f"Bars are {one // SECOND} s apart in {first} and {other // SECOND} s apart in {second}. "
            "Resample them to one interval, or fit them apart."
        )
    step = commonest(*np.array(steps).T)
    if step < SECOND:
        raise SynthgenError("Rows are under a second apart, as trades are. Resample them to bars of a second or more.")
    return step


def _on_the_second(times: np.ndarray, step: int) -> np.ndarray:
    """Stamps taken by a recorder's own clock, each a little late or early, are put back on the interval."""
    recent = times[-10_000:]
    error = (recent + step // 2) % step - step // 2
    if np.mean(error == commonest(error)) > 0.9 or np.quantile(np.abs(error), 0.95) > step / 8:
        return times
    return (times + step // 2) // step * step


def _trading_days(seen: Tally, calendar: Calendar) -> Tally:
    """The most symbols that each trading day had at once."""
    days, time = np.divmod(to_wall(seen.times, calendar.clock) - calendar.times[0], DAY)
    regular = time <= calendar.times[-1] - calendar.times[0]
    most = pd.Series(seen.counts[regular]).groupby(days[regular]).max()
    return Tally(most.index.to_numpy(), most.to_numpy())


def _hours_kept(name: str, calendar: Calendar, days: Tally) -> str | None:
    """Whether the last session opens and closes with the exchange: read as "UTC", read as "local" time, or not."""
    rules, day = rules_of(name), int(days.times[-1])
    ends = day * DAY + np.array([calendar.times[0], calendar.times[-1]])
    ends -= to_wall(ends, calendar.clock) - ends
    hours = [
        next(time for since, time in reversed(times) if since is None or since.value // 1000 <= day * DAY)
        for times in (rules.open_times, rules.close_times)
    ]
    readings = {"UTC": to_wall(ends, str(rules.tz))} | ({} if calendar.zone or calendar.clock else {"local": ends})
    for reading, wall in reversed(readings.items()):
        error = (wall - [(time.hour * 60 + time.minute) * MINUTE for time in hours] + DAY // 2) % DAY - DAY // 2
        if np.abs(error).max() <= max(calendar.step, 5 * MINUTE):
            return reading
    return None


def _in_hours(seen: Tally, calendar: Calendar) -> np.ndarray:
    """Bars at the usual times, except those of only some symbols on a holiday or a half day's afternoon."""
    days, time = np.divmod(to_wall(seen.times, calendar.clock) - calendar.times[0], DAY)
    usual = locate(np.array(calendar.times), time + calendar.times[0]) >= 0
    usual &= np.array([stop > first for first, stop in calendar.week])[weekday_of(days)]
    most = _trading_days(seen, calendar)
    full = pd.Series(most.counts).rolling(21, center=True, min_periods=1).median().to_numpy()
    thin = np.flatnonzero(usual & (seen.counts < 0.9 * np.interp(days, most.times, full)))
    usual[thin] = calendar.is_open(seen.times[thin])
    return usual
