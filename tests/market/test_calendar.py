"""A calendar learned from the first part of a schedule must give the rest of it."""

import json
import subprocess
import sys
from functools import cache

import exchange_calendars
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.errors import SynthgenError
from synthgen.market import ReadOptions, read_history
from synthgen.market.calendar import Calendar
from tests.markets import simulated_bars

NEW_YORK = "America/New_York"
WEEKDAYS = pd.bdate_range("2021-01-04", "2022-12-30")


def sessions(days, *spans, step="30min"):
    hours = np.concatenate([pd.timedelta_range(start, stop, freq=step, closed="left") for start, stop in spans])
    return pd.DatetimeIndex((days.to_numpy()[:, None] + hours).ravel())


@cache
def exchange(name, start="2021", end="2026"):
    return exchange_calendars.get_calendar(name, start=start, end=end)


def exchange_bars(name, step="30min"):
    calendar = exchange(name)
    return calendar.trading_index(calendar.first_session, calendar.last_session, step, intervals=False)


def raw(times):
    return (times.tz_convert(None) if times.tz else times).as_unit("us").to_numpy()


def learn(times, **options):
    return read_history(
        pd.DataFrame({"timestamp": times, "close": 100.0 + np.arange(len(times)) % 7}), ReadOptions(**options)
    )


def without_friday_afternoon(times):
    return times[(times.day_of_week != 4) | (times.hour < 13)]


CASH = ("9h30min", "16h")
SCHEDULES = {
    "weekdays": lambda: WEEKDAYS,
    "every day": lambda: pd.date_range("2021", periods=400, tz="UTC"),
    "sunday to thursday": lambda: pd.bdate_range("2021", periods=400, freq="C", weekmask="Sun Mon Tue Wed Thu"),
    "zoned midnights": lambda: WEEKDAYS.tz_localize(NEW_YORK),
    "berlin midnights in utc": lambda: WEEKDAYS.tz_localize("Europe/Berlin").tz_convert("UTC"),
    "fixed offset": lambda: WEEKDAYS.tz_localize("+05:30"),
    "closed at christmas": lambda: (days := pd.bdate_range("2012", "2030"))[days.strftime("%m%d") != "1225"],
    "weekly": lambda: pd.date_range("2021", periods=100, freq="W-FRI"),
    "fortnightly": lambda: pd.date_range("2021", periods=100, freq="2W-MON"),
    "every three days": lambda: pd.date_range("2021", periods=400, freq="3D"),
    "month ends": lambda: pd.date_range("2001", periods=100, freq="ME"),
    "business month starts": lambda: pd.date_range("2001", periods=100, freq="BMS"),
    "business quarter ends": lambda: pd.date_range("2001", periods=100, freq="BQE"),
    "years": lambda: pd.date_range("1900", periods=100, freq="YE"),
    "seconds": lambda: sessions(WEEKDAYS[:8], ("9h30min", "10h30min"), step="5s"),
    "one session": lambda: sessions(WEEKDAYS, CASH),
    "short first hour": lambda: sessions(WEEKDAYS, ("9h30min", "10h"), ("10h", "16h"), step="1h"),
    "lunch break": lambda: sessions(
        WEEKDAYS[:60], ("9h", "10h15min"), ("10h30min", "11h30min"), ("13h", "15h"), step="5min"
    ),
    "short fridays": lambda: without_friday_afternoon(sessions(WEEKDAYS, CASH)),
    "overnight": lambda: sessions(WEEKDAYS, ("-6h", "17h")).tz_localize(NEW_YORK),
    "day and night": lambda: sessions(WEEKDAYS, ("9h", "15h"), ("21h", "26h30min")),
    "24x5 in utc": lambda: sessions(WEEKDAYS, ("-7h", "17h")).tz_localize(NEW_YORK).tz_convert("UTC"),
    "24x5 as stamped": lambda: sessions(WEEKDAYS, ("0h", "24h"), step="4h"),
    "24x7": lambda: pd.date_range("2021", periods=3000, freq="15min", tz="UTC"),
    "24x7 through clock changes": lambda: pd.date_range("2021", periods=3000, freq="4h", tz=NEW_YORK),
    "24x7 every seven minutes": lambda: pd.date_range("2021", periods=5000, freq="7min"),
    "utc with no zone": lambda: sessions(WEEKDAYS, CASH).tz_localize(NEW_YORK).tz_convert(None),
    "new york days": lambda: exchange("XNYS").sessions,
    "london days": lambda: exchange("XLON").sessions,
    "shanghai days": lambda: exchange("XSHG").sessions,
    "tel aviv changes its weekend": lambda: exchange("XTAE", "2022", "2027").sessions,
    "new york in utc": lambda: exchange_bars("XNYS"),
    "new york as stamped": lambda: exchange_bars("XNYS").tz_convert(NEW_YORK).tz_localize(None),
    "sydney in utc": lambda: exchange_bars("XASX", "10min"),
    "hong kong": lambda: exchange_bars("XHKG").tz_convert("Asia/Hong_Kong"),
}


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_the_schedule_continues(schedule):
    times = SCHEDULES[schedule]()
    known = len(times) * 11 // 20
    history = learn(times[:known])
    calendar = Calendar.from_dict(json.loads(json.dumps(history.calendar.to_dict())))
    assert calendar == history.calendar
    assert calendar.zone == ((times.tz and str(times.tz).removeprefix("UTC")) or (times.tz and "UTC"))
    assert np.array_equal(history.times, raw(times[:known]))
    assert np.array_equal(calendar.stamps(history.times[-1], 0, len(times) - known), raw(times[known:]))
    years = (times[-1] - times[0]) / pd.Timedelta("365.25D")
    assert calendar.bars_per_year == pytest.approx(len(times) / years, rel=0.05 if years > 0.5 else 0.25)


@cache
def new_york():
    return learn(exchange_bars("XNYS")[:4000]).calendar


def test_a_summer_in_utc_is_enough_to_know_the_clock():
    times = exchange_bars("XNYS")
    summer, later = times[(times > "2021-07-12") & (times < "2021-08-12")], times[times > "2021-08-12"]
    assert np.array_equal(learn(summer).calendar.stamps(raw(summer)[-1], 0, len(later)), raw(later))


def test_holidays_match_the_library_long_after_those_stored():
    calendar, days = learn(WEEKDAYS, calendar="nyse").calendar, exchange("XNYS", "2100", "2130").sessions
    assert calendar.exchange == "XNYS"
    assert calendar.holidays.last_year < 2100
    assert np.array_equal(calendar.stamps(raw(days)[0], 0, len(days) - 1), raw(days)[1:])


def test_holidays_and_clock_changes_go_on_to_the_year_9999():
    stamps = new_york().stamps(np.datetime64("9999-01-01"), 0, 3200)
    days = stamps.astype("datetime64[D]")
    assert np.datetime64(easter(9999)) - 2 not in days
    assert np.datetime64(easter(9999)) - 3 in days
    opens = (stamps - days)[new_york().positions(stamps).opening] / np.timedelta64(1, "h")
    assert set(opens) == {13.5, 14.5}


@pytest.mark.parametrize("bars", [2_200_000, 10**15])
@pytest.mark.parametrize("schedule", ["weekdays", "24x7 through clock changes"])
def test_a_horizon_past_9999_is_refused(schedule, bars):
    calendar = learn(SCHEDULES[schedule]()).calendar
    with pytest.raises(SynthgenError, match="9999"):
        calendar.stamps(np.datetime64("9000-01-01"), bars - 1, bars)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(minutes=st.integers(0, 10**7), start=st.integers(0, 9000), length=st.integers(0, 5000))
def test_any_chunk_is_a_slice_of_the_whole(minutes, start, length):
    after = np.datetime64("2021-01-01T00:00", "us") + np.timedelta64(minutes, "m")
    whole = new_york().stamps(after, 0, start + length)
    assert (np.diff(whole, prepend=after) > np.timedelta64(0)).all()
    assert new_york().is_open(whole).all()
    assert np.array_equal(new_york().stamps(after, start, start + length), whole[start:])


@pytest.mark.parametrize("schedule", ["weekdays", "lunch break", "overnight", "24x5 in utc", "24x7", "new york in utc"])
def test_an_opening_is_a_bar_after_a_gap(schedule):
    history = learn(SCHEDULES[schedule]())
    calendar, gaps = history.calendar, np.diff(history.times)
    slot, weekday, opening = calendar.positions(history.times)
    assert np.array_equal(opening[1:], (gaps > gaps.min()) | (not calendar.intraday))
    assert set(slot) == set(range(calendar.slots))
    assert set(weekday) == set(range(7 if calendar.continuous else 5))


def test_days_missing_at_random_fit_no_exchange():
    assert learn(WEEKDAYS[np.random.default_rng(0).random(len(WEEKDAYS)) > 0.04]).calendar.exchange is None


def test_days_closed_every_year_stay_closed_with_no_exchange():
    days = pd.bdate_range("2010", "2026")
    good_fridays = [pd.Timestamp(easter(year)) - pd.Timedelta("2D") for year in range(2010, 2026)]
    days = days[~days.isin(good_fridays) & (days.strftime("%m-%d") != "08-09")]
    history = learn(days[:2600].union(good_fridays[3:4]))
    assert history.calendar.exchange is None
    assert np.array_equal(history.calendar.stamps(history.times[-1], 0, len(days) - 2600), days[2600:])


def test_holidays_can_be_declined_and_must_be_known():
    assert learn(exchange("XNYS").sessions, calendar="none").calendar.holidays is None
    with pytest.raises(SynthgenError, match="Unknown --calendar"):
        learn(WEEKDAYS, calendar="nowhere")


def test_stray_bars_are_dropped_and_thin_trading_is_kept():
    bars = simulated_bars(3, 78 * 20, "5min").sample(frac=0.6, random_state=0)
    strays = bars[:30].assign(timestamp=lambda rows: rows.timestamp + pd.to_timedelta([7, 9, 8.01] * 10, "h"))
    history = read_history(pd.concat([bars, strays]))
    assert (history.calendar.slots, history.present.sum()) == (78, len(bars))
    assert any(note.startswith("Bars outside trading hours, left out: 30") for note in history.notes)


def test_a_recorders_late_stamps_are_put_on_the_interval():
    times = sessions(WEEKDAYS[:5], CASH, step="1min")
    late = times + pd.to_timedelta(np.random.default_rng(0).uniform(0, 3, len(times)), "s")
    assert np.array_equal(learn(late).times, raw(times))


def test_generation_needs_no_heavy_import():
    code = f"""import sys, numpy
from synthgen.market.calendar import Calendar
calendar = Calendar.from_dict({new_york().to_dict()})
calendar.positions(calendar.stamps(numpy.datetime64("2030-01-01"), 0, 99))
print(*sorted({{"pandas", "exchange_calendars", "numba"}} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
