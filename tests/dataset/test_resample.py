import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.dataset.resample import Interval, resample
from synthgen.dataset.tiles import to_table
from synthgen.errors import SynthgenError
from synthgen.market.calendar import Calendar
from synthgen.market.days import HOUR

RULES = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum", "open_interest": "last"}
PANDAS_RULES = {"1W": "W-SUN", "1M": "MS", "3M": "QS"}


def random_bars(times):
    keys = pd.MultiIndex.from_product([[0, 1], ["A", "B"], times], names=["scenario", "symbol", "timestamp"])
    values = np.random.default_rng(0).integers(1, 1000, (len(keys), len(RULES))).astype(float)
    return pd.DataFrame(values, keys, list(RULES)).reset_index().astype({"symbol": "category"})


def resampled(bars, interval, chunk=10_000, calendar=None):
    parts = bars.groupby(bars.groupby(["scenario", "symbol"]).cumcount() // chunk)
    tiles = (pa.RecordBatch.from_pandas(part, preserve_index=False) for _, part in parts)
    return to_table(resample(tiles, Interval.parse(interval, calendar))).to_pandas()


@given(
    interval=st.sampled_from(["30min", "1h", "1D", "1W", "1M", "3M"]),
    zone=st.sampled_from([None, "UTC", "America/New_York", "Asia/Kolkata"]),
    start=st.sampled_from(["2024-03-08", "2024-10-30 05:00", "1969-12-27"]),
    chunk=st.integers(40, 700),
)
@settings(derandomize=True, deadline=None, max_examples=30)
def test_any_cut_into_tiles_gives_what_pandas_gives(interval, zone, start, chunk):
    bars = random_bars(pd.date_range(start, periods=600, freq="15min", tz=zone, unit="us"))
    series = bars.assign(first=bars.timestamp).set_index("timestamp").groupby(["scenario", "symbol"])
    expected = series.resample(PANDAS_RULES.get(interval, interval)).agg(RULES | {"first": "first"}).dropna()
    found = resampled(bars, interval, chunk)
    np.testing.assert_array_equal(found[list(RULES)], expected[list(RULES)])
    stamps = expected["first"] if Interval.parse(interval).intraday else expected["first"].dt.normalize()
    assert list(found.timestamp) == list(stamps)


def test_an_overnight_session_is_one_day():
    calendar = Calendar(
        "UTC", "America/Chicago", HOUR, tuple(range(-7 * HOUR, 16 * HOUR, HOUR)), ((0, 23),) * 5 + ((0, 0),) * 2
    )
    bars = random_bars(pd.DatetimeIndex(calendar.stamps(np.datetime64("2024-03-02"), 0, 230), tz="UTC"))
    days = resampled(bars, "1D", 50, calendar)
    assert list(days.timestamp[:10]) == list(pd.bdate_range("2024-03-04", periods=10, tz="UTC"))
    np.testing.assert_array_equal(days.volume, bars.volume.to_numpy().reshape(-1, 23).sum(1))


def test_a_week_from_sunday_to_thursday_stays_whole():
    calendar = Calendar(week=((0, 1),) * 4 + ((0, 0),) * 2 + ((0, 1),))
    weeks = resampled(random_bars(calendar.stamps(np.datetime64("2024-03-02"), 0, 15)), "1W", calendar=calendar)
    assert list(weeks.timestamp) == list(pd.date_range("2024-03-03", periods=3, freq="7D")) * 4


def test_a_bar_is_never_stamped_before_the_open(intraday_model):
    hours = intraday_model.stream(1, 26, interval="1h").read_pandas().timestamp.dt.strftime("%H:%M")
    assert list(hours[:8]) == ["09:30", "10:00", "11:00", "12:00", "13:00", "14:00", "15:00", "09:30"]


@pytest.mark.parametrize(("interval", "cause"), [("1h", "shorter"), ("0D", "Cannot read"), ("5m", "Cannot read")])
def test_bad_intervals_are_refused(interval, cause):
    with pytest.raises(SynthgenError, match=cause):
        resampled(random_bars(pd.bdate_range("2024-01-01", periods=30, unit="us")), interval)


def test_days_and_weeks_may_be_in_lower_case():
    assert [Interval.parse("1d"), Interval.parse("2w")] == [Interval(1, "D"), Interval(2, "W")]
