"""A market's trading hours, from the times of its bars."""

from dataclasses import replace

import numpy as np
import pandas as pd

from synthgen.market.calendar import Calendar
from synthgen.market.days import DAY, MINUTE, weekday_of
from synthgen.market.tally import Tally, commonest, tally
from synthgen.market.weeks import open_weekdays
from synthgen.market.zones import MARKET_ZONES, to_wall

REGULAR_SHARE = 0.4  # a time of day is in trading hours if it has this share of the bars that a typical one has
SHORTEST_BREAK = 30 * MINUTE  # a shorter lull is a break only if it is always empty


def learn_hours(seen: Tally, zone: str | None, step: int, likely_clock: str | None = None) -> Calendar:
    recent = seen.where(seen.times > seen.times[-1] - 370 * DAY)
    if _never_closes(recent.times, zone, step):
        return _continuous(recent, zone, step)
    clock = _best_clock(recent, zone, step, likely_clock)
    recent = recent.where(recent.times > recent.times[-1] - 180 * DAY)
    calendar = _sessions(Tally(to_wall(recent.times, clock), recent.counts), step)
    if calendar.slots * step >= DAY and set(calendar.week) == {(0, calendar.slots)}:
        return _continuous(recent, zone, step)
    if clock and _days_overlap(replace(calendar, clock=clock)):
        clock, calendar = None, _sessions(recent, step)
    return replace(calendar, zone=zone, clock=clock)


def _never_closes(times: np.ndarray, zone: str | None, step: int) -> bool:
    """A history with no break is round the clock if it covers a weekend, or is in UTC as crypto's is."""
    gaps = np.diff(times)
    unbroken = gaps[gaps > max(3 * step, SHORTEST_BREAK)].sum() < 0.01 * gaps.sum()
    weekend = gaps.sum() > DAY and (weekday_of(times // DAY) == 5).any()
    return bool(unbroken and np.mean(gaps % step == 0) > 0.99 and (weekend or zone == "UTC"))


def _continuous(recent: Tally, zone: str | None, step: int) -> Calendar:
    phase = 0 if DAY % step else commonest(recent.times[-10_000:] % step)
    times = tuple(range(phase, DAY, step))
    return Calendar(zone, None, step, times, ((0, len(times)),) * 7, continuous=True)


def _best_clock(recent: Tally, zone: str | None, step: int, likely: str | None) -> str | None:
    """The zone in which the weeks line up best. Stamps with no zone may be UTC, and their sessions then move."""
    quarter = 15 * MINUTE
    coarse = tally([Tally(recent.times // quarter * quarter, recent.counts)])

    def likeness(clock: str | None) -> float:
        return float(np.square(np.bincount(to_wall(coarse.times, clock) % (7 * DAY) // quarter, coarse.counts)).sum())

    scores = {clock: likeness(clock) for clock in dict.fromkeys((likely or zone, zone, *MARKET_ZONES))}
    best = next(clock for clock, score in scores.items() if score > 0.9998 * max(scores.values()))
    return None if best == "UTC" else best


def _sessions(wall: Tally, step: int) -> Calendar:
    times = _regular_times(wall, step)
    start = _day_start(times, wall.times, step)
    times = np.sort((times - start) % DAY) + start
    if np.mean(times >= DAY) > 0.5:  # the session belongs to the day that holds most of it
        times -= DAY
    days, time = np.divmod(wall.times - times[0], DAY)
    regular = np.isin(time + times[0], times)
    weekdays = open_weekdays(tally([Tally(days, wall.counts).where(regular)]))
    bars = pd.Series(np.searchsorted(times, time[regular] + times[0]), days[regular])
    ends = bars.groupby(level=0).agg(["min", "max"]).iloc[1:-1]  # history may begin and end in mid-session
    week = [(0, len(times) * int(is_open)) for is_open in weekdays]
    for weekday, own in ends.groupby(weekday_of(ends.index.to_numpy())):
        if weekdays[weekday] and len(own) >= 3:  # as when Friday closes early
            first, last = own["min"].quantile(0.25, "lower"), own["max"].quantile(0.75, "higher")
            first *= times[first] - times[0] >= SHORTEST_BREAK
            week[weekday] = int(first), int(last + 1 if times[-1] - times[last] >= SHORTEST_BREAK else len(times))
    return Calendar(step=step, times=tuple(times.tolist()), week=tuple(week))


def _regular_times(wall: Tally, step: int) -> np.ndarray:
    days, time = np.divmod(wall.times, DAY)
    presence = pd.Series(wall.counts / pd.Series(wall.counts).groupby(days).transform("max")).groupby(time).sum()
    levels = np.sort(presence.to_numpy())
    typical = levels[np.searchsorted(levels.cumsum(), levels.sum() / 2)]
    times = presence.index[presence > REGULAR_SHARE * typical].to_numpy()
    gaps = np.diff(times, append=times[0] + DAY)
    holes = (gaps > step) & (gaps <= SHORTEST_BREAK) & (gaps % step == 0)
    lulls = (
        np.arange(time + step, time + gap, step) % DAY for time, gap in zip(times[holes], gaps[holes], strict=True)
    )
    thin = typical < 0.8 * len(np.unique(days)) * 5 / 7 or typical < 5
    seen = set(presence.index[presence > 0.1 * typical])
    times = np.sort(np.concatenate([times, *(lull for lull in lulls if thin or seen.intersection(lull))]))
    # An auction's bar stands apart too, but it is there every day.
    runs = np.split(times, np.flatnonzero(np.diff(times) > SHORTEST_BREAK + step) + 1)
    solid = [run for run in runs if len(run) * step >= SHORTEST_BREAK or presence[run[0]] > 0.8 * typical]
    return np.concatenate(solid or runs)


def _day_start(times: np.ndarray, wall: np.ndarray, step: int) -> int:
    """The time of day that follows the longest daily break, or else the one that opens the week."""
    breaks = np.diff(times, prepend=times[-1] - DAY)
    gaps = np.diff(wall)
    reopenings = wall[1:-1][(gaps[:-1] > DAY // 2) & (gaps[1:] <= step + SHORTEST_BREAK)] % DAY
    if breaks.max() >= step + SHORTEST_BREAK or not len(reopenings):
        return int(times[breaks.argmax()])
    return commonest(reopenings)


def _days_overlap(calendar: Calendar) -> bool:
    """Whether a clock change would make one day's bars run into the next day's."""
    week = tuple((0, 2 * (stop > first)) for first, stop in calendar.week)
    ends = replace(calendar, times=(calendar.times[0], calendar.times[-1] + 1), week=week)
    return bool((np.diff(ends.stamps(np.datetime64("2030-01-01"), 0, 5000)) <= np.timedelta64(0)).any())
