"""The bar that news belongs to: the first that closes after it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthgen.market.days import DAY, HOUR, weekday_of
from synthgen.market.exchanges import rules_of
from synthgen.market.history import History
from synthgen.market.notes import Notes
from synthgen.market.zones import from_wall, to_wall

USUAL_CLOSE = 16 * HOUR  # of a market that rests at weekends and whose exchange is unknown
LONGEST_SILENCE = 30 * DAY  # a longer one, in a feed that is otherwise busy, is a hole in the feed


class Flow(NamedTuple):
    """News by bar and symbol, each (bars, symbols)."""

    count: np.ndarray  # type: ignore[assignment]
    tone: np.ndarray  # the mean sentiment; 0 without news

    @classmethod
    def of(cls, mentions: pd.DataFrame, shape: tuple[int, ...]) -> "Flow":
        cells = np.ravel_multi_index((mentions.bar, mentions.place), shape)
        count = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        return cls(count, np.bincount(cells, mentions.sentiment, count.size).reshape(shape) / count.clip(1))


def place_stories(stories: pd.DataFrame, history: History, notes: Notes, cautious: bool = False) -> pd.DataFrame:
    """The stories within the history, each with its `bar`.

    News with a date and no time counts for that day's bar, or, if `cautious`, as having come after the close.
    """
    stories = stories.dropna(subset="timestamp")
    times = pd.DatetimeIndex(stories.timestamp).as_unit("us")
    bare = times == times.normalize()
    if cautious:
        times = times.where(~bare, times + pd.Timedelta(DAY - 1, "us"))
    elif bare.sum() > len(bare) / 2:
        notes.say("The news has dates but no times, so what came after a close counts for that day's bar")
    zone = _market_zone(history)
    if zone is None and times.tz is not None:
        notes.say(f"The bars have no zone, so they are taken to keep the news's, {times.tz}; --timezone names theirs")
    if zone is None:
        moments = times.tz_localize(None).asi8
    else:
        moments = from_wall(times.asi8, zone) if times.tz is None else times.asi8
    ends = _bar_ends(history, zone, notes)
    bars = np.searchsorted(ends, moments, "right")
    first = ends[0] - (max(np.median(np.diff(ends)), history.calendar.step) if len(ends) > 1 else DAY)
    return stories.assign(bar=bars)[(moments >= first) & (bars < len(ends))]


def mentions_of(stories: pd.DataFrame, symbols: Sequence[str]) -> pd.DataFrame:
    """A row for each symbol of each story, with the symbol's `place` in the market."""
    mentions = stories.explode("symbols").dropna(subset="symbols").rename(columns={"symbols": "symbol"})
    return mentions.assign(place=pd.Index(symbols).get_indexer(mentions.symbol))


def covered(bars: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Whether the feed was running at each of these times, given the bars that its stories fall in."""
    bars, running = np.unique(bars), np.zeros(len(times), bool)
    gaps = np.diff(times[bars]).astype(np.int64)
    holes = np.flatnonzero(gaps > max(LONGEST_SILENCE, 30 * np.median(gaps))) if len(gaps) else np.empty(0, int)
    for first, last in zip(bars[np.r_[0, holes + 1]], bars[np.r_[holes, -1]], strict=True):
        running[first : last + 1] = True
    return running


def _market_zone(history: History) -> str | None:
    """The zone of news that has none: that of the bars' stamps, or for daily bars that of their exchange."""
    calendar = history.calendar
    exchange = str(rules_of(calendar.exchange).tz) if calendar.exchange else None
    if calendar.intraday:
        return calendar.zone or ("UTC" if calendar.clock else exchange)
    return exchange or calendar.clock or calendar.zone


def _bar_ends(history: History, zone: str | None, notes: Notes) -> np.ndarray:
    """In UTC, or on the wall clock where there is no zone."""
    calendar, stamps = history.calendar, history.times.view(np.int64)
    if calendar.intraday:
        return (stamps if calendar.zone or calendar.clock else from_wall(stamps, zone)) + calendar.step
    days = (to_wall(stamps, calendar.clock) - calendar.times[0] + DAY // 2) // DAY
    if period := calendar.period:
        opens_period = period.day_of_month == 1 if period.unit == "month" else weekday_of(days[-1]) == 0
        if opens_period:
            return from_wall(np.r_[days[1:], days[-1] + round(365.25 / period.per_year)] * DAY, zone)
    if calendar.exchange:
        return _closes(calendar.exchange, days, zone)
    if all(stop > first for first, stop in calendar.week) and not period:
        return from_wall((days + 1) * DAY, zone)
    notes.say("The exchange is unknown, so news from 16:00 counts for the next bar; --calendar names it")
    return from_wall(days * DAY + USUAL_CLOSE, zone)


def _closes(exchange: str, days: np.ndarray, zone: str | None) -> np.ndarray:
    """Half days included. A day on which the exchange has no session keeps the hour of the nearest that has."""
    rules, dates = rules_of(exchange), pd.DatetimeIndex(days.astype("M8[D]"))
    last = min(dates[-1] + pd.Timedelta(days=14), rules.bound_max() or pd.Timestamp("2200"))
    first = max(min(dates[0], last - pd.Timedelta(days=28)), rules.bound_min() or pd.Timestamp("1900"))
    closes = type(rules)(start=first, end=max(last, first + pd.Timedelta(days=28))).closes
    hours = closes.dt.tz_convert(zone).dt.tz_localize(None) - closes.index
    return from_wall(days * DAY + hours.reindex(dates, method="nearest").to_numpy("m8[us]").view(np.int64), zone)
