from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import safetensors.numpy
import talib
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.dataset.job import Job
from synthgen.errors import SynthgenError
from synthgen.evaluation import evaluate
from synthgen.evaluation.tables import compare_tables
from synthgen.knowledge.background import Background
from synthgen.knowledge.indicators import KINDS, Indicator
from synthgen.knowledge.parameters import ACCOUNTS, RATINGS, Ratings, unpack
from synthgen.knowledge.sources import Tables
from synthgen.knowledge.tables import tables_of
from synthgen.market import read_history
from synthgen.market.notes import Notes
from synthgen.sampling.controls import Controls
from synthgen.sampling.tables import Tile
from tests.knowledge.companies import PRICE_LINK, simulated_ratings, simulated_reports

KEYS = ["scenario", "symbol", "timestamp"]


def attached(model, history, fundamentals=None, esg=None):
    tables = Tables.read(None, fundamentals, esg, None).fitted_to(history, Notes())
    return replace(model.fitted, attachments=Background(history, tables).attachments(Notes()))


def frame(batches):
    return pa.Table.from_batches(batches).to_pandas().astype({"symbol": "str"}).sort_values(KEYS, ignore_index=True)


def drawn(model, name, bars, scenarios=range(2), cuts=(), indicators=(), factor=1.0):
    """The bars, with closes multiplied by `factor`, and a table made from them when they are cut into these tiles."""
    [whole] = model.batches(scenarios, bars, 1)
    closes = (whole["close"].to_numpy().reshape(-1, bars) * factor).ravel()
    whole = whole.set_column(whole.schema.get_field_index("close"), whole.schema.field("close"), pa.array(closes))
    run, rows = tables_of(model, indicators)[name].start(scenarios, 1), np.arange(len(whole)).reshape(-1, bars)
    edges = zip([0, *cuts], [*cuts, bars], strict=True)
    made = [run(Tile(whole.take(rows[:, a:b].ravel()), scenarios, a, b - a, b == bars)) for a, b in edges]
    return frame([whole]), frame(made)


def assert_adds_up(r):
    assert (r.total_assets == r.total_liabilities + r.total_equity).all()
    assert (r.revenue - r.cost_of_revenue == r.gross_profit).all()
    assert (r.gross_profit - r.operating_expenses == r.operating_income).all()
    assert (r.operating_income - r.interest_and_tax == r.net_income).all()
    assert (r[["revenue", "total_assets", "total_liabilities", "shares_outstanding"]] > 0).all(axis=None)


def test_reports_add_up_and_follow_their_periods(decades):
    reports = frame(decades.table("fundamentals").to_batches())
    assert_adds_up(reports)
    series = reports.groupby(["scenario", "symbol"])
    assert (series.total_equity.diff() - reports.net_income + reports.net_payout).dropna().eq(0).all()
    assert series.ngroups == 4 * 12 and series.period_end.diff().dropna().dt.days.isin([365, 366]).all()
    assert (reports.timestamp - reports.period_end).dt.days.between(30, 62).all()


def test_valuations_stay_real_for_decades_and_growth_follows_returns(decades):
    rows = frame(decades.table("fundamentals").to_batches()).merge(frame(list(decades.batches())))
    assert len(rows) >= 4 * 12 * 39  # every report falls on a bar
    late = rows[rows.timestamp > "2050"]
    assert late.close.max() / late.close.min() > 100
    assert (late.close / late.earnings_per_share).between(4, 80).all()
    changes = np.log(rows[["close", "revenue"]]).groupby([rows.scenario, rows.symbol]).diff().dropna()
    assert np.polyfit(changes.close, changes.revenue, 1)[0] == pytest.approx(PRICE_LINK, abs=0.15)


def test_revenue_follows_the_drift_that_is_asked_for(informed):
    def valuations(drift):
        job = Job.of(informed.fitted, 4, 2600, controls=Controls(drift=drift))
        bars, tables = zip(*job.draws(range(4)), strict=True)
        rows = frame([x["fundamentals"] for x in tables]).merge(frame(bars))
        return (rows.close * rows.shares_outstanding / rows.revenue).median()

    assert valuations(0.3) == pytest.approx(valuations(-0.1), rel=0.2)  # history's drift would give 2.2 times


@pytest.mark.parametrize("decades_of_price", [-40, 40])
def test_accounts_are_exact_at_any_price(informed, decades_of_price):
    assert_adds_up(drawn(informed.fitted, "fundamentals", 3000, factor=np.logspace(0, decades_of_price, 3000))[1])


@pytest.mark.parametrize("name", ["fundamentals", "esg"])
def test_no_row_depends_on_a_price_from_its_own_bar_or_later(informed, name):
    model = informed.fitted
    if name == "esg":
        arrays = safetensors.numpy.load(model.attachments[RATINGS]) | {"response": np.array([-0.2])}
        model = replace(model, attachments={RATINGS: safetensors.numpy.save(arrays)})
    bars, usual = drawn(model, name, 1000)
    moment = usual.timestamp[usual.timestamp > "2022-06"].min()
    _, shocked = drawn(model, name, 1000, factor=np.where(bars.timestamp[:1000] >= moment, 3, 1))
    known = usual.timestamp <= moment
    pd.testing.assert_frame_equal(shocked[known], usual[known])
    assert not shocked[~known].equals(usual[~known])


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.sets(st.integers(1, 599), min_size=1, max_size=30), st.sampled_from(["fundamentals", "esg"]))
def test_rows_depend_on_neither_tiles_nor_neighbours(informed, cuts, name):
    _, together = drawn(informed.fitted, name, 600, range(3))
    _, alone = drawn(informed.fitted, name, 600, range(2, 3), sorted(cuts))
    pd.testing.assert_frame_equal(alone, together[together.scenario == 2].reset_index(drop=True), check_exact=True)


def test_quarterly_reports_keep_their_season_and_their_delay(informed, history, bars):
    real = simulated_reports(bars, months=3, season=0.3)
    model = attached(informed, history, real.assign(Filed=real["Period Ending"] + pd.Timedelta(days=14)))
    _, reports = drawn(model, "fundamentals", 2000)
    revenue = np.log(reports.revenue).groupby(reports.period_end.dt.month).mean()
    assert revenue[12] - revenue[[3, 6, 9]].mean() == pytest.approx(0.3, abs=0.05)
    assert (reports.timestamp - reports.period_end).dt.days.between(14, 17).all()


def test_a_split_since_the_reports_does_not_cheapen_a_company(informed, history, tables):
    real = tables["fundamentals"].copy()
    real.loc[real.Ticker == "S03", "Shares Outstanding"] /= 10
    _, reports = drawn(attached(informed, history, real), "fundamentals", 600)
    assert reports.query("symbol == 'S03'").shares_outstanding.between(0.6e8, 1.6e8).all()


def test_a_bare_balance_sheet_gives_a_balance_sheet_in_the_bars_zone(intraday_model, intraday_bars):
    real = pd.DataFrame({"symbol": ["S00"], "year": 2020, "assets": 5e9, "liabilities": 3e9})
    model = attached(intraday_model, read_history(intraday_bars), real, pd.DataFrame({"symbol": ["S01"], "esg": 71}))
    _, reports = drawn(model, "fundamentals", 4000)
    assert list(reports)[4:] == ["total_assets", "total_liabilities", "total_equity", "shares_outstanding"]
    assert set(reports.period_end) == {pd.Timestamp("2021-12-31", tz="America/New_York")}
    assert reports.total_assets.between(2e9, 12e9).all() and reports.timestamp.dt.hour.eq(9).all()
    assert drawn(model, "esg", 4000)[1].total_score.between(50, 90).all()


def test_scores_start_real_and_stay_bounded_persistent_and_apart_by_sector(decades, tables):
    ratings = frame(decades.table("esg").to_batches())
    first = ratings.query("scenario == 0").groupby("symbol").total_score.first().drop("S10")
    np.testing.assert_allclose(first, tables["esg"].totalEsg[:11], atol=0.011)
    parts = ratings[["environment_score", "social_score", "governance_score"]]
    np.testing.assert_allclose(parts.sum(axis=1), ratings.total_score)
    assert parts.min(axis=None) >= 0 and ratings.total_score.max() <= 100
    late = ratings[ratings.timestamp > "2045"]
    by_sector = late.environment_score.groupby(late.symbol.str[1:].astype(int) % 4 // 2).mean()
    np.testing.assert_allclose(by_sector, [16, 4], atol=1)
    series = ratings.groupby(["scenario", "symbol"])
    assert 0.8 < ratings.governance_score.corr(series.governance_score.shift(4)) < 0.96
    struck = series.controversy.diff() > 0
    assert 0.01 < struck.mean() < 0.06 and series.social_score.diff()[struck].mean() > 0.5


def test_persistence_is_learned_from_a_history_of_ratings(informed, history):
    real = simulated_ratings([f"S{number:02}" for number in range(100)], range(2014, 2021), persistence=0.5)
    model = attached(informed, history, esg=real.assign(Sector=np.resize(["a", "a", "b", "b"], len(real))))
    np.testing.assert_allclose(unpack(Ratings, model.attachments[RATINGS], 12).persistence ** 4, 0.5, atol=0.12)


def test_indicators_cross_tiles_as_if_there_were_none(informed):
    bars, made = drawn(informed.fitted, "indicators", 2000, range(1), (1, 40, 700, 710, 1500, 1990), tuple(KINDS))
    assert made[KEYS].equals(bars[KEYS])
    one = bars[bars.symbol == "S07"]
    for indicator in map(Indicator.named, KINDS):
        inputs = [one[name].to_numpy(float) for name in indicator.kind.inputs]
        whole = getattr(talib, indicator.kind.function)(*inputs, *filter(None, [indicator.period]))
        columns = [indicator.name + part for part in indicator.kind.outputs]
        np.testing.assert_allclose(made.loc[one.index, columns].T, np.atleast_2d(whole), rtol=1e-8, atol=1e-8)


def test_indicators_see_the_moves_of_a_cheap_coin(informed):
    names = ("rsi", "bollinger:5")
    usual, cheap = (drawn(informed.fitted, "indicators", 100, indicators=names, factor=x)[1] for x in (1, 1e-15))
    np.testing.assert_allclose(cheap.rsi_14, usual.rsi_14)
    np.testing.assert_allclose(cheap.bollinger_5_upper, usual.bollinger_5_upper * 1e-15)


@pytest.mark.parametrize("name", ["vwap", "sma:1", "macd:9", "sma:100000"])
def test_an_unknown_indicator_is_refused(informed, name):
    with pytest.raises(SynthgenError, match="Choose from sma"):
        Job.of(informed.fitted, 1, 1, indicators=[name])


@pytest.mark.parametrize("change", [{"symbol": np.arange(1, 13)}, {"usual": np.ones((12, 2))}, {"months": np.zeros(1)}])
def test_damaged_parameters_never_reach_the_compiled_step(informed, change):
    arrays = safetensors.numpy.load(informed.fitted.attachments[ACCOUNTS]) | change
    with pytest.raises(SynthgenError, match="accounts are damaged"):
        tables_of(replace(informed.fitted, attachments={ACCOUNTS: safetensors.numpy.save(arrays)}))


def test_evaluation_passes_the_table_learned_and_fails_another(decades, history, tables):
    def statuses(**given):
        found = compare_tables(history, decades, Tables.read(None, given.get("fundamentals"), given.get("esg"), None))
        return {check.name: str(check.status) for table in found for check in table.checks}

    learned = statuses()
    assert learned["ESG distributions"] == "pass" and learned["fundamentals distributions"] != "fail"
    assert learned["ESG persistence"] == "not judged"
    other = statuses(
        fundamentals=tables["fundamentals"].assign(**{"Net Income": lambda rows: 3 * rows["Net Income"]}),
        esg=tables["esg"].assign(governanceScore=40),
    )
    assert other["ESG distributions"] == other["fundamentals distributions"] == "fail"


def test_the_tables_reach_the_scores_and_the_report(informed, history, tmp_path):
    result = evaluate(history[-150:], informed.write(tmp_path / "run", 2, 90, 1, workers=1))
    assert result.scores.status["ESG distributions"] == "pass"
    assert {"aspect", "name", "real", "synthetic", "gap"} == result.to_dict()["tables"]["esg"][0].keys()
    assert "Total score, quantile 0.5" in result.write_report(tmp_path / "report.html").read_text()
