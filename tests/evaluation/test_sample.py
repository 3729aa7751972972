"""Awkward markets and datasets are compared like with like, or refused with a reason."""

import numpy as np
import pandas as pd
import pytest

from synthgen.errors import SynthgenError
from synthgen.evaluation import evaluate, sample
from synthgen.evaluation.scenarios import DatasetSource, FrameSource
from synthgen.market import read_history
from tests.evaluation.generators import PRICES, true_process
from tests.markets import simulated_bars


def test_late_listings_and_missing_bars():
    real = simulated_bars(3, 900)
    real = real[(real.symbol != "S02") | (real.index % 900 > 700)].sample(frac=0.97, random_state=0).sort_index()
    evaluation = evaluate(read_history(real), true_process(symbols=3, bars=900))
    assert evaluation.verdict.startswith("Realistic")
    assert (np.isnan(evaluation.sample.matched[0].body) == np.isnan(evaluation.sample.history.body)).all()
    assert np.isfinite(evaluation.realism.facts[0].gaps).all()  # the late listing's volatility is judged too


def test_one_symbol_with_closes_alone(tmp_path):
    real = simulated_bars(1, 700)[["symbol", "timestamp", "close"]]
    evaluation = evaluate(read_history(real), true_process(symbols=1, bars=700))
    assert evaluation.verdict.startswith("Realistic")
    assert not {"correlations", "wicks", "opening gaps", "volume memory"} & set(evaluation.scores.index)
    assert "closes alone are compared" in evaluation.write_report(tmp_path / "report.html").read_text()


def test_an_empty_volume_column_is_no_fault():
    evaluation = evaluate(read_history(simulated_bars(2, 60)), true_process(2, symbols=2, bars=60).assign(volume=None))
    assert evaluation.scores.value["bar validity"] == 0
    assert evaluation.notes == ["Volume is not compared for S00 and S01: none is given."]


def test_negative_prices_are_valid_only_where_history_has_them():
    real, synthetic = simulated_bars(2, 300), true_process(symbols=2, bars=90)
    real.loc[real.symbol == "S00", PRICES] -= real.close[:300].median()
    synthetic.loc[synthetic.symbol == "S00", PRICES] -= 500
    evaluation = evaluate(read_history(real), synthetic)
    assert evaluation.scores.value["bar validity"] == 0
    assert np.isfinite(evaluation.sample.scenarios[0].body).all()
    synthetic.loc[synthetic.symbol == "S01", PRICES] -= 500
    assert evaluate(read_history(real), synthetic).scores.value["bar validity"] == 8 * 90


def test_short_intraday_scenarios_are_compared_with_stretches_as_short():
    market = {"symbols": 2, "interval": "30min"}
    evaluation = evaluate(read_history(simulated_bars(bars=1300, **market)), true_process(16, bars=200, **market))
    assert evaluation.verdict.startswith("Realistic")
    assert {len(stretch) for stretch in evaluation.sample.stretches} == {200}
    assert evaluation.scores.value[["time of day", "opening gaps", "the classifier test"]].notna().all()


@pytest.mark.parametrize(("history", "scenario", "reason"), [(600, 3, "scenarios have 3"), (50, 300, "history has 50")])
def test_too_few_bars_are_not_called_realistic(history, scenario, reason, tmp_path):
    evaluation = evaluate(read_history(simulated_bars(2, history)), true_process(symbols=2, bars=scenario))
    assert evaluation.verdict.startswith(f"Too short to judge: {reason} bars")
    assert evaluation.sample.bars == min(history, scenario)
    assert evaluation.to_dict()["scores"]["stability"]["value"] is None
    assert reason in evaluation.write_report(tmp_path / "report.html").read_text()


def test_the_sample_is_bounded_and_keeps_each_symbol_with_its_own_bars():
    real, synthetic = simulated_bars(80, 30), true_process(40, symbols=70, bars=12)
    drawn = sample.draw_sample(read_history(real), FrameSource(synthetic.sample(frac=1, random_state=0)))
    assert (len(drawn.real.symbols), len(drawn.synthetic)) == (sample.MOST_SYMBOLS, sample.MOST_SCENARIOS)
    closes = synthetic.query("scenario == 39").pivot(index="timestamp", columns="symbol", values="close")
    np.testing.assert_array_equal(drawn.synthetic[-1].close, closes[list(drawn.real.symbols)])
    assert "in the real bars alone: S70, S71, S72, S73, S74 and 5 more" in drawn.notes[0]


def test_a_short_last_block_does_not_shrink_the_sample(daily_dataset):
    source = DatasetSource(daily_dataset)
    assert daily_dataset.scenarios % daily_dataset.plan.block and source.affordable_bars == daily_dataset.bars
    assert len(list(source.read(32, source.symbols, 10))) == 32


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda bars: bars.assign(symbol="X" + bars.symbol), "share no symbol"),
        (lambda bars: bars.drop(columns="close"), "no close column"),
        (lambda bars: bars.drop(columns="scenario"), "several rows"),
        (lambda bars: bars.astype({"timestamp": str}), "not dates"),
        (lambda bars: bars.astype({"close": str}), "not numeric"),
        (lambda bars: bars[:0], "empty"),
        (lambda bars: bars[bars.timestamp == bars.timestamp.min()], "fewer than 2 bars"),
        (lambda bars: bars.assign(timestamp=pd.to_datetime(bars.index % 20, unit="m")), "apart"),
    ],
)
def test_what_cannot_be_compared_is_refused(spoil, message):
    with pytest.raises(SynthgenError, match=message):
        evaluate(read_history(simulated_bars(2, 60)), spoil(true_process(2, symbols=2, bars=20)))
