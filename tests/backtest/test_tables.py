"""Strategies that read fundamentals, ESG scores and news, on real bars and on scenarios."""

import numpy as np
import pandas as pd
import pytest

import synthgen
from synthgen.backtest.catalogue import choose
from synthgen.backtest.publications import Publications
from synthgen.backtest.simulator import Trading, simulate
from synthgen.errors import SynthgenError
from tests.backtest.markets import market_of, random_prices

SYMBOLS = ["S00", "S01", "S02", "S03"]
ESG = pd.DataFrame({"symbol": SYMBOLS, "date": "2021-06-01", "total_esg": [10.0, 20, 30, 40]})


def test_real_tables_are_shown_from_when_they_were_known(daily_bars):
    reports = pd.DataFrame({"symbol": SYMBOLS, "period_end": "2021-03-31", "total_assets": 9e9, "revenue": 1e9})

    def check(past):
        today = past.times[-1]
        assert np.isfinite(past.latest("esg", "total_score")).all() == (today > np.datetime64("2021-06-01"))
        assert len(past.table("fundamentals")) == 4 * (today > np.datetime64("2021-06-29"))

    result = synthgen.run_backtest(daily_bars, [check, "esg-tilt"], esg=ESG, fundamentals=reports)
    assert any("90 days" in note for note in result.notes)
    for late in ESG.drop(columns="date"), ESG.assign(date="2030-01-01"):
        with pytest.raises(SynthgenError, match="could show the future"):
            synthgen.run_backtest(daily_bars, "esg-tilt", esg=late)


def test_scenarios_bring_their_own_tables(daily_bars, tmp_path):
    model = synthgen.fit(daily_bars, "hawkes", esg=ESG)
    dataset = model.write(tmp_path / "run", 18, 300, workers=1, shard_rows=20_000)
    stored = synthgen.run_backtest(dataset, "esg-tilt", workers=1).scenarios
    drawn = synthgen.run_backtest(model, "esg-tilt", scenarios=18, bars=300, workers=1).scenarios
    pd.testing.assert_frame_equal(stored, drawn)
    bars, scores = (x.to_pandas().drop(columns="scenario") for x in (dataset.read([17]), dataset.table("esg", [17])))
    pd.testing.assert_frame_equal(stored.loc[17], synthgen.run_backtest(bars, "esg-tilt", esg=scores).history)
    assert not np.allclose(stored, synthgen.run_backtest(dataset, "esg-tilt", parameters={"tilt": 0}).scenarios)


def with_news(lead):
    """Each bar's tone tells the return `lead` bars later."""
    close = random_prices(300, 3)
    tone = pd.DataFrame(close, market_of(close).times, list("ABC")).pct_change().shift(-lead).fillna(0) * 20
    rows = tone.stack().rename_axis(["timestamp", "symbol"]).reset_index(name="tone").assign(count=1)
    return market_of(close, {"sentiment": Publications.of("sentiment", rows, "ABC", None)})


def test_a_forecaster_profits_from_news_that_leads_and_not_from_news_that_follows():
    [strategy] = choose("sentiment-var")
    leading, following = (simulate(strategy, with_news(lead), Trading(0), 150).equity[-1] for lead in (1, 0))
    assert leading > 3 and following < 1.5


def test_a_forecaster_that_peeks_is_refused():
    class Oracle:
        reads_text = False

        def fit(self, past):
            return self

        def predict(self, evidence):
            return evidence.outcomes

    with pytest.raises(SynthgenError, match="Oracle sees the future"):
        choose(Oracle())[0].decide(with_news(0), 150)
