import json

import numpy as np
import pandas as pd
import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from synthgen.cli.groups import with_groups
from synthgen.cli.inspect import inspect
from synthgen.errors import SynthgenError
from synthgen.market import ReadOptions, read_history
from synthgen.market.cleaning import clean_panel
from synthgen.market.files.sources import read_bars
from synthgen.market.notes import Notes
from synthgen.market.panel import build_panel
from synthgen.market.peers import Peers
from synthgen.market.sample import sample_path
from synthgen.market.timeline import build_timeline
from tests.markets import simulated_bars
from tests.pages import blocks

PRICES = ["open", "high", "low", "close"]


def noted(history, start):
    return next((note for note in history.notes if note.startswith(start)), "")


@pytest.mark.parametrize("market", [{}, {"interval": "5min"}, {"interval": "1h", "round_the_clock": True}])
def test_a_clean_market_comes_through_unchanged(market):
    bars = simulated_bars(**market)
    history, wide = read_history(bars), bars.pivot(index="timestamp", columns="symbol")
    assert all(np.array_equal(getattr(history, name), wide[name]) for name in PRICES)
    assert np.array_equal(history.channels["volume"], wide["volume"])
    assert (history.notes, set(history.ticks)) == ((), {0.01})


def test_the_demo_data_is_adjusted_and_ends_at_traded_prices():
    history, rows = read_history(sample_path()), pd.read_csv(sample_path())
    assert history.symbols == ("AAPL", "FB", "GOOG", "IBM", "MSFT")
    assert (history.present.sum(), history.calendar.exchange) == (len(rows), "XNYS")
    assert np.array_equal(history.close[-1], rows.groupby("Ticker").Close.last())
    apple = rows[rows.Ticker == "AAPL"]
    assert history.channels["volume"][0, 0] == 4 * apple.Volume.iloc[0]
    assert np.allclose(history.close[:, 0] / history.close[-1, 0], apple["Adj Close"] / apple["Adj Close"].iloc[-1])


def test_real_splits_are_found_and_a_real_halving_stays():
    history = read_history(pd.read_csv(sample_path()).drop(columns="Adj Close"))
    assert noted(history, "Splits").endswith(
        "3 (AAPL 2:1 on 2000-06-21, AAPL 2:1 on 2005-02-28, MSFT 2:1 on 2003-02-18)"
    )
    assert "AAPL -52% on 2000-09-29" in noted(history, "Large jumps")


@pytest.mark.parametrize("ratio", [1.5, 2, 7, 0.1])
@pytest.mark.parametrize(("interval", "columns"), [("1D", [*PRICES, "volume"]), ("1D", ["close"]), ("30min", PRICES)])
def test_a_split_is_undone(ratio, interval, columns):
    bars = simulated_bars(interval=interval)[["symbol", "timestamp", *columns]].astype(dict.fromkeys(columns, float))
    unadjusted = bars.copy()
    for name in columns:
        unadjusted.loc[:389, name] *= 1 / ratio if name == "volume" else ratio
    history, expected = read_history(unadjusted), read_history(bars)
    assert all(np.allclose(getattr(history, name), getattr(expected, name)) for name in PRICES)
    assert np.allclose(history.channels["volume"], expected.channels["volume"])
    assert np.array_equal(
        read_history(unadjusted, ReadOptions(detect_splits=False)).close[:, 0], unadjusted.close[:600]
    )


@pytest.mark.parametrize("adjusted", [False, True])
def test_a_deep_reverse_split_needs_no_round_ratio(adjusted):
    bars = simulated_bars(1, 100).astype({"volume": float})
    traded = bars.assign(adj_close=bars.close if adjusted else np.nan)
    traded.loc[:49, PRICES] /= 75
    traded.loc[:49, "volume"] *= 75
    history = read_history(traded)
    assert np.allclose(history.close[:, 0], bars.close, rtol=0.02)
    assert np.allclose(history.channels["volume"][:, 0], bars.volume, rtol=0.02)


@pytest.mark.parametrize(("volume", "is_split"), [(0.4, True), (20, False)])
def test_a_rough_doubling_is_a_reverse_split_only_on_thin_volume(volume, is_split):
    bars = simulated_bars(1, 100).assign(volume=np.repeat([1e6, 1e6 * volume], 50))
    bars.loc[50:, PRICES] *= 1.8
    assert ("1:2" in noted(read_history(bars), "Splits")) == is_split


def test_futures_keep_negative_prices_roll_gaps_and_open_interest():
    bars = simulated_bars(2).assign(open_interest=np.repeat([1000.0, 0], 600))
    bars.loc[:299, PRICES] *= 1.5
    bars.loc[400, PRICES] = [17.7, 17.9, -40.3, -37.63]
    bars.loc[10, "open_interest"] = np.nan
    history = read_history(bars)
    assert np.array_equal(history.close[:, 0], bars.close[:600])
    assert history.low[400, 0] == -40.3
    assert noted(history, "Futures").endswith("rolls are kept and learned as moves: 1 (S00)")
    assert (history.channels["open_interest"] == [1000, 0]).all()
    assert list(read_history(bars.assign(open_interest=0)).channels) == ["volume"]


def test_a_future_known_by_its_name_is_never_split():
    bars = simulated_bars(1)
    bars.loc[:299, PRICES] *= 1.5
    history = read_history(dict.fromkeys(("NG", "NG1!", "NG=F", "NGc1"), bars))
    assert (history.close[0] == bars.close[0]).tolist() == [False, True, True, True]


@pytest.mark.parametrize(("coins", "days_a_week"), [(1, 5), (5, 7)])
def test_beside_coins_a_share_is_split_and_decides_the_weekend_unless_far_outnumbered(coins, days_a_week):
    bars = simulated_bars(1 + coins, times=pd.date_range("2021-01-04", periods=210))
    early = bars.timestamp < "2021-04-05"
    bars.loc[early, PRICES] *= 4
    bars.loc[early, "volume"] //= 4
    history = read_history(bars[(bars.symbol != "S00") | (bars.timestamp.dt.day_of_week < 5)])
    assert noted(history, "Splits").endswith("1 (S00 4:1 on 2021-04-05)")
    assert sum(stop for _, stop in history.calendar.week) == len(history.times) / 30 == days_a_week


@pytest.mark.parametrize("filling", ["closes", "whole rows", "flat bars"])
def test_weekends_filled_with_the_last_price_are_left_out(filling):
    real = simulated_bars(1, 60).set_index("timestamp")[["close"] if filling == "closes" else [*PRICES, "volume"]]
    real.iloc[7, :] = real.iloc[6, :] if filling == "closes" else real.iloc[7, :]  # a trading day with no change
    padded = real.asfreq("D")
    if filling == "flat bars":
        padded = padded.fillna(dict.fromkeys(PRICES, padded.close.ffill()) | {"volume": 0})
    history = read_history(padded.ffill()[::-1])
    assert np.array_equal(history.times, real.index) and np.array_equal(history.close[:, 0], real.close)
    assert "left out: 22" in noted(history, "Rows that repeat the last price")


def test_each_repair_is_made_and_noted():
    clean = simulated_bars(1)
    bars = clean.copy()
    bars.loc[5, ["high", "low"]] = clean.loc[5, ["low", "high"]].to_numpy()
    bars.loc[10, "close"] = clean.high[10] + 1
    bars.loc[20, PRICES] = 0
    bars.loc[30, PRICES] *= 100
    bars.loc[40, "low"] = 0
    bars.loc[50, "volume"] = -1
    bars.loc[100:119, [*PRICES, "volume"]] = [*[clean.close[99]] * 4, 0]
    history = read_history(pd.concat([bars, bars[60:63]]))
    assert np.flatnonzero(~history.present).tolist() == [20, 30, *range(100, 120)]
    assert (history.high[5, 0], history.high[10, 0]) == (clean.high[5], clean.high[10] + 1)
    assert history.low[40, 0] == min(clean.open[40], clean.close[40])
    assert sorted(int(note.split(": ")[1].split()[0]) for note in history.notes) == [1] * 6 + [3, 20]


def test_a_placeholder_is_no_negative_price():
    bars = simulated_bars(1)
    bars.loc[35, PRICES], bars.loc[50, PRICES] = -999, 0
    assert np.flatnonzero(~read_history(bars).present).tolist() == [35, 50]


def test_a_mistyped_year_is_refused():
    bars = simulated_bars(1)
    bars.loc[35, "timestamp"] = pd.Timestamp("2201-02-22")
    with pytest.raises(SynthgenError, match="2201-02-22"):
        read_history(bars)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 119), st.integers(2, 6), st.sampled_from([np.nan, np.inf, 0, -5, 0.001, 60, 1e9])),
        max_size=30,
    )
)
def test_any_damage_leaves_valid_bars(damage):
    bars = simulated_bars(2, 60).astype({"volume": float})
    for row, column, value in damage:
        bars.iloc[row, column] = value
    history = read_history(bars, ReadOptions(calendar="none"))
    fields = [*(getattr(history, name) for name in PRICES), history.channels["volume"]]
    assert all(np.array_equal(np.isfinite(values), history.present) for values in fields)
    open_, high, low, close, volume = (values[history.present] for values in fields)
    assert ((low <= np.minimum(open_, close)) & (np.maximum(open_, close) <= high) & (volume >= 0)).all()


@pytest.mark.parametrize(
    ("tick", "level"), [(0.25, 4000), (0.005, 25), (0.05, 300), (1 / 64, 110), (1e-5, 1.1), (1e-8, 2e-5), (100, 70_000)]
)
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_the_tick_is_the_symbols_own(tick, level, precision):
    bars = simulated_bars(1)
    rough = bars[PRICES] + np.random.default_rng(0).uniform(0, 0.01, (600, 4))
    bars[PRICES] = (rough * level / bars.close.iloc[-1] / tick).round() * tick
    bars.loc[::15, "open"] += 0.37 * tick
    assert read_history(bars.astype(dict.fromkeys(PRICES, precision))).ticks[0] == tick


@pytest.mark.parametrize(("scale", "tick"), [(0.987654321, 0.01), (0.987654321e-6, 1e-8)])
def test_adjusted_history_gets_a_cent_or_less(scale, tick):
    bars = simulated_bars(1)
    bars[PRICES] *= scale * 50 / bars.close.iloc[-1]
    assert read_history(bars).ticks[0] == tick


@pytest.mark.parametrize(
    "restamp",
    [
        lambda days: days + pd.Timedelta("16h"),
        lambda days: days.dt.tz_localize("Asia/Tokyo"),
        lambda days: days.dt.tz_localize("America/Chicago").dt.tz_convert("UTC"),
        lambda days: (days - pd.Timedelta("7h")).dt.tz_localize("America/Chicago"),
    ],
)
def test_daily_files_align_however_they_are_stamped(restamp):
    bars = simulated_bars(2)
    stock, future = bars[100:600], bars[600:1100].drop(index=[700, 800])
    history = read_history([stock, future.assign(timestamp=restamp(future.timestamp))])
    expected = pd.concat([stock, future]).pivot(index="timestamp", columns="symbol")["close"]
    assert np.array_equal(history.times, expected.index)
    assert np.array_equal(history.close, expected, equal_nan=True)


def test_daily_symbols_of_one_file_align_across_times_of_day():
    bars = simulated_bars(2)
    bars.loc[600:, "timestamp"] += pd.Timedelta("14h30min")
    assert read_history(bars).present.shape == (600, 2)


def test_weekly_files_align_on_the_week():
    mondays = pd.date_range("2021-01-04", periods=50, freq="7D")
    early, late = simulated_bars(2, times=mondays), simulated_bars(1, times=mondays + pd.Timedelta("4D"))
    history = read_history([early, late.assign(symbol="X")])
    assert history.present.all()
    assert np.array_equal(history.times, mondays)


@pytest.mark.parametrize("dates", ["BQS-JAN", "BQE", "BYS"])
def test_slow_bars_of_late_listings_join_their_period(dates):
    times = pd.date_range("1990", periods=24, freq=dates)
    bars = simulated_bars(10, times=times)
    listings = 25 * np.arange(1, 10)  # symbol n starts at bar n, in mid-period
    bars.loc[listings, "timestamp"] += pd.Timedelta(days=-50 if dates == "BQE" else 50)
    history = read_history(bars[bars.index % 24 >= bars.index // 24])
    assert np.array_equal(history.times, times)
    assert history.calendar.period.count == (12 if dates == "BYS" else 3)


def test_slow_bars_that_halve_are_kept_and_noted():
    bars = simulated_bars(1, times=pd.date_range("2001", periods=60, freq="ME"))
    bars.loc[:29, PRICES] *= 2
    bars.loc[30, ["open", "high"]] *= 2
    closes, whole = read_history(bars[["timestamp", "close"]]), read_history(bars)
    assert closes.close[0] == whole.close[0] == bars.close[0]
    assert noted(closes, "Large jumps") and noted(whole, "Symbols that halve")


@pytest.mark.parametrize("surge_before", [1, 1.3])
def test_a_weekly_fall_amid_wild_weeks_is_no_split(surge_before):
    bars = simulated_bars(1, times=pd.date_range("2001", periods=90, freq="W-FRI"))
    bars.loc[:49, PRICES] *= 2
    bars.loc[:48, PRICES] /= surge_before
    bars.loc[:49, "volume"] //= 2
    assert bool(noted(read_history(bars), "Splits found")) == (surge_before == 1)


def test_intraday_files_align_across_zones_once_those_are_known():
    bars = simulated_bars(2, interval="30min")
    local, zoned = bars[:600], bars[600:].assign(timestamp=lambda rows: rows.timestamp.dt.tz_localize("Europe/Paris"))
    with pytest.raises(SynthgenError, match="--timezone"):
        read_history([local, zoned])
    assert read_history([local, zoned], ReadOptions(timezone="Europe/Paris")).present.all()


@pytest.mark.parametrize("other", ["1D", "30min"])
def test_files_of_different_intervals_are_refused(other):
    with pytest.raises(SynthgenError, match="one interval"):
        read_history([simulated_bars(1, interval="5min"), simulated_bars(1, interval=other).assign(symbol="X")])


def test_too_large_a_panel_is_refused_before_it_is_made():
    times = pd.date_range("2021", periods=50_000, freq="1min", tz="UTC")
    with pytest.raises(SynthgenError, match="fewer symbols"):
        read_history(pd.DataFrame({"symbol": np.arange(50_000) // 5, "timestamp": times, "close": 1.0}))


def run_inspect(*arguments):
    app = typer.Typer()
    app.command()(with_groups(inspect))
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_inspect_reports_the_input_as_read(tmp_path):
    path = tmp_path / "short.csv"
    path.write_text("date,high,low,close,adj close\n03/01/2024,9,12,11,11\n02/01/2024,21,19,20,10\n04/01/2024,,,,\n")
    facts = json.loads(run_inspect(path, "--json", "--day-first"))
    expected = {
        "bars": 2,
        "symbols": 1,
        "first_timestamp": "2024-01-02",
        "last_timestamp": "2024-01-03",
        "first_close": 20,
    }
    assert facts.items() >= expected.items()
    assert "Bars with high below low, swapped: 1" in run_inspect(path, "--day-first")


def test_inspect_prints_the_documented_facts(tmp_path):
    _, *lines = blocks("input.md", "console")[0].splitlines()
    simulated_bars(2, 400, "5min").to_parquet(tmp_path / "bars.parquet")
    printed = run_inspect(tmp_path / "bars.parquet").splitlines()
    assert [line[:17] for line in printed[:6]] == [line[:17] for line in lines[:6]] and printed[5] == lines[5]


def test_inspect_does_not_call_refused_input_sound(tmp_path):
    simulated_bars(1, 40).to_csv(tmp_path / "bars.csv")
    assert "Nothing needs repair" in run_inspect(tmp_path / "bars.csv")
    assert "Nothing needs repair" not in run_inspect(tmp_path / "bars.csv", "--calendar", "nowhere")


def test_symbols_that_end_early_or_never_meet_are_noted():
    bars = simulated_bars(2, 200)
    early = bars.timestamp < bars.timestamp[100]
    history = read_history(bars[early | (bars.symbol == "S01")])
    assert history.notes == ("Symbols that end early; scenarios resume them from their last close: 1 (S00)",)
    assert noted(read_history(bars[early == (bars.symbol == "S00")]), "Some symbols share no dates")


def test_hours_learned_from_one_session_are_noted():
    assert noted(read_history(simulated_bars(1, 200, "1min")), "The history has one session")


@pytest.mark.parametrize(("thinning", "days", "restored"), [(25, 3, True), (3, 3, False), (25, 1, False)])
def test_volume_from_a_thinner_feed_is_scaled_up_but_a_holiday_is_not(thinning, days, restored):
    bars = simulated_bars(6, 78 * 30, "5min")
    late = bars.index % (78 * 30) >= 78 * (30 - days)
    history = read_history(bars.assign(volume=bars.volume.where(~late, bars.volume // thinning)))
    volume = history.channels["volume"]
    assert bool(noted(history, "Last bars with a sliver")) == restored
    assert np.median(volume[-78 * days :]) / np.median(volume) == pytest.approx(1 if restored else 1 / thinning, 0.5)


def test_a_market_cleaned_in_parts_is_the_same():
    bars = simulated_bars(6, 80).astype({"volume": float})
    bars.loc[bars.index % 80 >= 76, "volume"] //= 25
    bars.loc[bars.index % 80 < 40, PRICES] *= 1.12  # the whole market falls on the day that S00 splits
    bars.loc[:39, PRICES] *= 2
    options, parts = ReadOptions(calendar="none"), np.array_split(np.arange(6), 3)

    def clean_part(rows, peers, notes):
        tables = read_bars(bars[np.isin(bars.index // 80, rows)], options, notes)
        timeline = build_timeline(tables, options.calendar, notes)
        return clean_panel(build_panel(tables, timeline, notes), timeline, options, notes, peers)

    learners, notes, whole = [Peers(6, rows) for rows in parts], Notes(), read_history(bars, options)
    for rows, learner in zip(parts, learners, strict=True):
        clean_part(rows, learner, Notes())
    for rows in parts:
        part = clean_part(rows, Peers.joined(learners), own := Notes())
        assert np.array_equal(part.close, whole.close[:, rows])
        assert np.array_equal(part.channels["volume"], whole.channels["volume"][:, rows])
        notes.add(own)
    assert noted(whole, "Splits") and noted(whole, "Last bars")
    assert notes.lines() == whole.notes
