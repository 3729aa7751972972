"""Holidays and half days: an exchange's from exchange_calendars, or else the history's own."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from dateutil.easter import easter

from synthgen.errors import SynthgenError
from synthgen.market.calendar import Calendar
from synthgen.market.days import DAY, Holidays, day_of, days_of, weekday_of, year_of
from synthgen.market.notes import Notes
from synthgen.market.tally import Tally
from synthgen.market.weeks import busy_days

if TYPE_CHECKING:
    from exchange_calendars import ExchangeCalendar

_LIKELIEST = ("XNYS", "XLON", "XETR", "XPAR", "XTKS", "XSHG", "XHKG", "XBOM", "XTSE", "XASX", "BVMF", "CMES")
_EASTER_FEASTS = [-48, -47, -3, -2, 1, 39, 50, 60]  # days from Easter Sunday: Carnival to Corpus Christi
_COMPARED_YEARS = 3
_CYCLE_YEARS = 28  # in which every layout of the year occurs
_YEARS = range(1900, 2150)  # that the library can describe, with a cycle to spare


def find_exchange(
    days: Tally, calendar: Calendar, wanted: str | None, keeps_hours: Callable[[str], bool] = lambda _: False
) -> str | None:
    """The exchange that the user named, or the one whose holidays clearly are the history's closed days."""
    if wanted:
        return _canonical(wanted)
    span = np.arange(max(days.times[0], days.times[-1] - 365 * _COMPARED_YEARS), days.times[-1] + 1)
    span = span[_usually_open(calendar, span)]
    closed = set(np.setdiff1d(span, busy_days(days)).tolist())
    by_hours_alone = calendar.intraday and calendar.zone is not None
    if not len(span) or year_of(span[-1]) not in _YEARS or not (closed or by_hours_alone):
        return None
    best, least = None, (np.inf, True)
    for name in _names():
        in_hours = keeps_hours(name)
        if not in_hours and len(closed) < 3:
            continue
        holidays = _holidays_between(name, year_of(span[0]), year_of(span[-1])) & set(span.tolist())
        shared = len(holidays & closed)
        forgiven = shared // 8  # vendors' stray bars and missing days
        if len(holidays) - shared <= forgiven and shared >= max(0.6 * len(closed), 0 if in_hours else 3):
            best, least = min((best, least), (name, (len(holidays ^ closed), not in_hours)), key=lambda fit: fit[1])
            if least[0] <= forgiven and (in_hours or not calendar.intraday or shared >= 8):
                break
    return best


def with_holidays(calendar: Calendar, exchange: str | None, days: Tally, notes: Notes) -> Calendar:
    if exchange is None:
        return replace(calendar, holidays=_recurring_closures(calendar, days))
    rules = rules_of(exchange)
    # Today's rules reach far enough ahead that no one-off closure is copied into later years.
    last = min(max(year_of(days.times[-1]), 2030), _YEARS[-1]) + _CYCLE_YEARS
    if bound := rules.bound_max():
        last = min(last, (bound + pd.Timedelta(days=1)).year - 1)
    first = max(min(year_of(days.times[0]), last - _CYCLE_YEARS), _YEARS[0])
    if bound := rules.bound_min():
        first = max(first, (bound - pd.Timedelta(days=1)).year + 1)
    if not calendar.intraday:
        week = (int(flag == "1" or stop) for flag, (_, stop) in zip(rules.weekmask, calendar.week, strict=True))
        calendar = replace(calendar, week=tuple((0, stop) for stop in week))
    sessions, late, early = _schedule(exchange, first, last)
    span = np.arange(days_of(first)[0], days_of(last)[-1] + 1)
    entries = [(day, 0, 0) for day in np.setdiff1d(span[_usually_open(calendar, span)], sessions).tolist()]
    if calendar.intraday:
        times, short = np.array(calendar.times), (late > 0) | (early > 0)
        firsts = np.searchsorted(times, times[0] + late[short])
        stops = np.searchsorted(times, times[-1] - early[short], "right")
        entries += zip(sessions[short].tolist(), firsts.tolist(), stops.tolist(), strict=True)
    notes.say(f"Holidays follow the {exchange} calendar; --calendar names another, or none")
    return replace(calendar, holidays=Holidays(first, last, tuple(sorted(entries))), exchange=exchange)


@cache
def rules_of(name: str) -> "ExchangeCalendar":
    """An exchange's hours and holiday rules without its schedule, which takes ten times as long to build."""
    from exchange_calendars.calendar_utils import global_calendar_dispatcher

    kind = global_calendar_dispatcher._calendar_factories[name]
    return kind.__new__(kind)


def _names() -> Iterator[str]:
    from exchange_calendars import get_calendar_names

    yield from _LIKELIEST
    rest = set(get_calendar_names(include_aliases=False)) - {*_LIKELIEST, "24/5", "24/7"}
    yield from sorted(rest, key=lambda name: (name == "XKRX", name))  # its lunar rules are slow


def _canonical(name: str) -> str:
    from exchange_calendars import get_calendar_names, resolve_alias

    known = {known.casefold(): known for known in get_calendar_names()}
    if name.casefold() not in known:
        raise SynthgenError(
            f"Unknown --calendar {name!r}. Use none, or an exchange_calendars name such as {', '.join(_LIKELIEST)}."
        )
    return resolve_alias(known[name.casefold()])


@cache
def _holidays_between(name: str, first_year: int, last_year: int) -> frozenset[int]:
    rules = rules_of(name)
    start, end = pd.Timestamp(first_year, 1, 1), pd.Timestamp(last_year, 12, 31)
    regular = _within(rules.regular_holidays, start, end)
    listed = [] if regular is None else regular.holidays(start, end)
    return frozenset(day_of(pd.Timestamp(day)) for day in (*listed, *rules.adhoc_holidays))


@cache
def _schedule(name: str, first_year: int, last_year: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each session's day, and by how much it opens later and closes earlier than those around it."""
    rules, start, end = rules_of(name), pd.Timestamp(first_year, 1, 1), pd.Timestamp(last_year, 12, 31)
    narrowed = {"regular_holidays": _within(rules.regular_holidays, start, end)}
    for kind in ("special_opens", "special_closes"):
        narrowed[kind] = [(time, _within(days, start, end)) for time, days in getattr(rules, kind)]
    exchange = type(name, (type(rules),), narrowed)(start=start, end=end)

    def delay(times: pd.Series) -> np.ndarray:
        wall = (times.dt.tz_convert(exchange.tz).dt.tz_localize(None) - exchange.sessions) / pd.Timedelta("1us")
        return (wall - wall.rolling(21, center=True, min_periods=1).median()).to_numpy().astype(np.int64)

    days = exchange.sessions.as_unit("us").asi8 // DAY
    return days, np.maximum(delay(exchange.opens), 0), np.maximum(-delay(exchange.closes), 0)


def _within(holidays: Any, start: pd.Timestamp, end: pd.Timestamp) -> Any:
    """The rules cut to a span. Left whole, each is worked out over its own life, which may be centuries."""
    from exchange_calendars.exchange_calendar import HolidayCalendar

    if type(holidays) is not HolidayCalendar:  # none, a weekday, or a kind with logic of its own
        return holidays
    rules = list(map(copy, holidays.rules))
    for rule in rules:
        rule.start_date, rule.end_date = max(rule.start_date or start, start), min(rule.end_date or end, end)
    return HolidayCalendar([rule for rule in rules if rule.start_date <= rule.end_date] or rules[:1])


def _usually_open(calendar: Calendar, days: np.ndarray) -> np.ndarray:
    return np.array([stop > first for first, stop in calendar.week])[weekday_of(days)]


def _recurring_closures(calendar: Calendar, days: Tally) -> Holidays | None:
    """Days such as 25 December or Good Friday: closed every time they fell on a trading day, and twice at least."""
    span = np.arange(max(days.times[0], days.times[-1] - 3653), days.times[-1] + 1)
    span = span[_usually_open(calendar, span)]
    closed = pd.Series(~np.isin(span, busy_days(days)))

    def always_closed(keys: np.ndarray) -> pd.Index:
        seen = closed.groupby(keys).agg(["mean", "size"])
        return seen.index[(seen["mean"] > 0.85) & (seen["size"] > 1)]  # one stray bar in seven years is forgiven

    dates = always_closed(_month_days(span))
    feasts = always_closed(_days_from_easter(span)).intersection(_EASTER_FEASTS)

    def recurs(days: np.ndarray) -> np.ndarray:
        return np.isin(_month_days(days), dates) | np.isin(_days_from_easter(days), feasts)

    if recurs(span).sum() < max(0.1 * (len(span) - len(days.times)), 1):
        return None
    years = range(2001, 2001 + _CYCLE_YEARS)  # other years copy these
    span = np.concatenate([days_of(year) for year in years])
    span = span[recurs(span) & _usually_open(calendar, span)]
    return Holidays(years[0], years[-1], tuple((day, 0, 0) for day in span.tolist()))


def _days_from_easter(days: np.ndarray) -> np.ndarray:
    years, places = np.unique(days.astype("datetime64[D]").astype("datetime64[Y]").astype(int), return_inverse=True)
    return days - np.array([day_of(easter(1970 + int(year))) for year in years], int)[places]


def _month_days(days: np.ndarray) -> np.ndarray:
    dates = pd.DatetimeIndex(days.astype("datetime64[D]"))
    return np.asarray(dates.month * 100 + dates.day)
