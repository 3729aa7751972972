import numpy as np
import pandas as pd
import pytest

from synthgen.market import ReadOptions, read_history
from synthgen.market.notes import Notes
from synthgen.news.timing import covered, place_stories
from tests.markets import simulated_bars

NEW_YORK = "America/New_York"


def bars_of(history, *times, zone=None, **settings):
    stories = pd.DataFrame({"timestamp": pd.DatetimeIndex(times, tz=zone)})
    placed = place_stories(stories, history, Notes(), **settings)
    return [str(time).removesuffix("T00:00") for time in history.times[placed.bar].astype("M8[m]")]


@pytest.fixture(scope="module")
def days():
    return read_history(simulated_bars(1, 300), ReadOptions(calendar="XNYS"))


def test_news_after_the_close_belongs_to_the_next_bar(days):
    friday = ("2021-03-05 09:00", "2021-03-05 15:59", "2021-03-05 16:00", "2021-03-06 12:00")
    assert bars_of(days, *friday) == ["2021-03-05", "2021-03-05", "2021-03-08", "2021-03-08"]
    assert bars_of(days, "2021-11-26 12:59", "2021-11-26 14:00") == ["2021-11-26", "2021-11-29"]  # a half day


def test_zoned_news_follows_the_clock_changes(days):
    assert bars_of(days, "2021-01-12 20:30", "2021-07-13 20:30", zone="UTC") == ["2021-01-12", "2021-07-14"]


def test_news_outside_the_history_is_left_out(days):
    assert bars_of(days, "2020-06-01 12:00", "2021-01-04 10:00", "2030-01-01 10:00") == ["2021-01-04"]


def test_a_forecaster_takes_a_bare_date_as_its_evening(days):
    assert bars_of(days, "2021-03-04") == ["2021-03-04"]
    assert bars_of(days, "2021-03-04", cautious=True) == ["2021-03-05"]


def test_markets_without_an_exchange():
    weekdays = read_history(simulated_bars(1, 60))
    assert bars_of(weekdays, "2021-01-12 15:00", "2021-01-12 17:00") == ["2021-01-12", "2021-01-13"]
    coins = read_history(simulated_bars(1, 60, round_the_clock=True))
    assert bars_of(coins, "2021-01-09 18:00", "2021-01-09 20:00", zone=NEW_YORK) == ["2021-01-09", "2021-01-10"]


@pytest.mark.parametrize(("day", "expected"), [("MON", "2021-01-11"), ("FRI", "2021-01-15")])
def test_a_week_may_be_stamped_at_either_end(day, expected):
    weeks = read_history(simulated_bars(1, times=pd.date_range("2021", periods=60, freq=f"W-{day}")))
    assert bars_of(weeks, "2021-01-13 12:00") == [expected]


def test_intraday(intraday_bars):
    history = read_history(intraday_bars)
    times = ("2021-01-05 10:29", "2021-01-05 10:30", "2021-01-05 16:01")
    expected = ["2021-01-05T15:00", "2021-01-05T15:30", "2021-01-06T14:30"]
    assert bars_of(history, *times) == bars_of(history, *times, zone=NEW_YORK) == expected


def test_a_hole_in_the_feed_is_not_a_quiet_time(days):
    running = covered(np.r_[3, 100:150, 153:200], days.times)
    assert np.flatnonzero(running).tolist() == [3, *range(100, 200)]
