"""The evaluation tells the true process of a market from generators that are each bad in one way."""

import json

import numpy as np
import pytest

from synthgen.evaluation import evaluate
from synthgen.market import read_history
from tests.evaluation import generators
from tests.markets import simulated_bars

MARKET = {"symbols": 4, "bars": 1500}


@pytest.fixture(scope="module")
def real():
    return simulated_bars(**MARKET)


@pytest.fixture(scope="module")
def good():
    return generators.true_process(**MARKET)


def failed(evaluation):
    names = set(evaluation.scores.query("status == 'fail'").index)
    assert all(name in evaluation.verdict.partition(". ")[0] for name in names)
    return names


def test_the_true_process_is_realistic(real, good):
    evaluation = evaluate(read_history(real), good)
    assert evaluation.verdict.startswith("Realistic")
    assert evaluation.scores.value.notna().all()
    assert 0.42 < evaluation.scores.value["the classifier test"] < 0.58
    result = json.loads(json.dumps(evaluation.to_dict(), allow_nan=False))
    assert result["scores"]["MMD"]["value"] == evaluation.scores.value["MMD"]
    assert result["sample"] == {
        "symbols": ["S00", "S01", "S02", "S03"],
        "scenarios": 8,
        "bars": 1500,
        "history_bars": 1500,
    }


@pytest.mark.parametrize(
    ("spoil", "wrong", "right"),
    [
        (generators.gaussian_noise, {"fat tails", "volatility clustering"}, {"volatility", "correlations"}),
        (generators.shuffled_time, {"volatility clustering", "forecasting skill"}, {"fat tails", "correlations"}),
        (generators.independent_symbols, {"correlations", "VaR coverage"}, {"fat tails", "volatility clustering"}),
    ],
)
def test_a_bad_generator_fails_where_it_is_bad(real, good, spoil, wrong, right):
    evaluation = evaluate(read_history(real), spoil(good))
    assert evaluation.verdict.startswith("Not realistic")
    assert failed(evaluation) >= wrong | {"the classifier test"}
    assert not failed(evaluation) & (right | {"originality", "bar validity"})


def test_copied_history_fails_only_for_being_copied(real):
    assert failed(evaluate(read_history(real), generators.copied_history(real))) == {"originality"}


def test_copies_are_found_when_each_symbol_comes_from_another_time(real):
    copies = generators.copied_history(real, together=False).groupby(["scenario", "symbol"]).head(90)
    assert "originality" in failed(evaluate(read_history(real), copies))


def test_twice_the_volatility_shows_in_distances_and_risk(real, good):
    wild = generators.rebuilt(good, lambda x: x * [2, 2, 2, 2, 1])
    distances = {"KS distance", "Wasserstein distance", "Jensen-Shannon distance", "MMD"}
    assert failed(evaluate(read_history(real), wild)) >= distances | {"volatility", "expected shortfall"}


def test_each_kind_of_invalid_bar_is_counted(real):
    bars = generators.true_process(symbols=4, bars=80).astype({"volume": float})
    faults = [("high", 1.0), ("low", -1.0), ("close", np.nan), ("high", np.inf), ("volume", -1.0), ("open", 1e4)]
    for row, (field, value) in enumerate(faults):
        bars.loc[100 * row, field] = value
    evaluation = evaluate(read_history(real), bars)
    assert failed(evaluation) == {"bar validity"}
    assert evaluation.scores.value["bar validity"] == len(faults)


def test_twin_scenarios_fail(real):
    twins = generators.scenarios(simulated_bars(4, 90, seed=seed) for seed in (1, 2, 3, 1))
    assert failed(evaluate(read_history(real), twins)) == {"scenario variety"}


def test_one_dead_symbol_in_one_scenario_fails(real):
    bars = generators.true_process(symbols=4, bars=90)
    bars.loc[(bars.scenario == 5) & (bars.symbol == "S02"), generators.PRICES] = 10.0
    evaluation = evaluate(read_history(real), bars)
    assert failed(evaluation) == {"stability"}
    assert "S02" in evaluation.scores.finding["stability"]
