"""Each built-in rule does what its name says, and a user's answers are read rightly or refused."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from synthgen.backtest import rules
from synthgen.backtest.catalogue import BUILT_IN, choose
from synthgen.backtest.forecast import moments
from synthgen.backtest.metrics import METRICS, measure
from synthgen.backtest.past import reveal
from synthgen.backtest.publications import Publications
from synthgen.backtest.runner import Bench, joined
from synthgen.backtest.simulator import Trading, simulate
from synthgen.backtest.strategy import Strategy
from synthgen.errors import SynthgenError
from tests.backtest.markets import market_of, random_prices


def at_the_end(market):
    return next(reveal(market, [len(market) - 1]))


def result(name, market, metric, **parameters):
    [strategy] = choose(name, parameters)
    return measure(simulate(strategy, market, Trading(0), strategy.warm_up), market)[list(METRICS).index(metric)]


def test_momentum_buys_winners_and_reversal_losers():
    past = at_the_end(market_of([[10, 10, -10, np.nan], [12, 9, -5, 50], [12, 9, -5, 99]]))
    assert rules.momentum(past, 2, 0).tolist() == [0, 0, 1, 0]
    assert rules.reversal(past, 2).tolist() == [0, 0.5, -0.5, 0]


def test_volatility_is_brought_to_its_target():
    assert 0.04 < result("volatility-target", market_of(random_prices(600, 4)), "volatility", target=0.045) < 0.05


@pytest.mark.parametrize("memory", [0.6, -0.6])
def test_the_forecast_learns_whichever_way_returns_lean(memory):
    returns = np.random.default_rng(0).normal(0, 0.01, (900, 10))
    for bar in range(5, len(returns)):
        returns[bar] += memory * returns[bar - 5]
    assert result("forecast", market_of(np.exp(returns.cumsum(0))), "sharpe") > 3


@pytest.mark.parametrize(
    ("rule", "aim"), [(rules.minimum_variance, "MINIMIZE_RISK"), (rules.markowitz, "MAXIMIZE_RATIO")]
)
def test_skfolio_finds_the_same_portfolio(rule, aim):
    from skfolio.moments import ShrunkCovariance
    from skfolio.optimization import MeanRisk, ObjectiveFunction
    from skfolio.prior import EmpiricalPrior

    past = at_the_end(market_of(random_prices(127, 20, seed=1)))
    prior = EmpiricalPrior(covariance_estimator=ShrunkCovariance(shrinkage=0.3))
    theirs = MeanRisk(ObjectiveFunction[aim], prior_estimator=prior).fit(past.returns[1:].copy()).weights_
    assert 1 < (theirs > 0.01).sum() < 20
    np.testing.assert_allclose(rule(past), theirs, atol=2e-3)


def test_the_tilt_favours_low_risk_and_is_neutral_to_the_unrated():
    rows = pd.DataFrame({"symbol": ["A", "B"], "timestamp": pd.Timestamp("2021-01-01"), "total_score": [10, 30]})
    weights = rules.esg_tilt(at_the_end(market_of(np.ones((2, 3)), {"esg": Publications.of("esg", rows, "ABC", None)})))
    np.testing.assert_allclose(weights / weights[2], np.exp([0.5, -0.5, 0]))
    assert weights.sum() == pytest.approx(1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "esg-tilt"])
@pytest.mark.parametrize("symbols", [1, 5])
def test_ragged_scenarios_fare_together_as_each_does_alone_and_bar_by_bar(name, symbols, monkeypatch):
    monkeypatch.setattr("synthgen.backtest.strategy.VALUES_AT_ONCE", 4000)
    close = np.stack([random_prices(420, symbols, seed) for seed in range(3)])
    close[0, :200, 0] = close[0, 300:330] = np.nan
    close[0, 350:353, 0] = -3, 0, 0
    if symbols > 1:
        close[:2, :, 1], close[1:, 280:, 2] = 50, np.nan
    [strategy], markets = choose(name), replace(market_of(close[0]), fields={"close": close}, scenarios=range(3))
    together = Bench.of([strategy], Trading(), 0, 420).run(markets)
    alone = joined([Bench.of([replace(strategy, windowed=False)], Trading(), 0, 420).run(market_of(x)) for x in close])
    assert np.isfinite(together.metrics).all()
    for ours, theirs in zip(together, alone, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("rule", [rules.minimum_variance, rules.markowitz])
def test_a_large_optimum_is_found_from_a_few_symbols(rule, monkeypatch):
    past = at_the_end(market_of(random_prices(127, 300)))
    monkeypatch.setattr(rules, "FIRST_TRIED", 300)
    at_once = rule(past)
    monkeypatch.setattr(rules, "FIRST_TRIED", 4)
    assert np.count_nonzero(at_once) > 8
    np.testing.assert_allclose(rule(past), at_once, atol=1e-9)


def test_a_symbol_that_has_stopped_teaches_the_forecast_nothing():
    returns = market_of(random_prices(200, 3)).series["returns"]
    np.testing.assert_allclose(moments(np.c_[returns, np.zeros(200)]), moments(returns))


@pytest.mark.parametrize("answer", [[0, 0.5], {"B": 0.5}, pd.Series({"B": 0.5, "A": 0}), [np.nan, 0.5]])
def test_weights_may_come_by_place_or_by_name(answer):
    _, weights = Strategy(lambda past: answer, "mine").decide(market_of([[np.nan, 1], [1, 1]]), 0)
    assert weights.tolist() == [[0, 0.5]]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda past: [1], "not 2 numbers"),
        (lambda past: "buy", "not 2 numbers"),
        (lambda past: {"Z": 1}, "'Z', which is not in the market"),
        (lambda past: [np.nan, 1], "gave A a weight of nan at 2021-01-04"),
        (lambda past: past.close[5], r"failed at 2021-01-04.*IndexError.*line \d+, in <lambda>"),
        (lambda past: past.table("esg"), "Give --esg"),
    ],
)
def test_a_faulty_answer_is_refused(rule, message):
    with pytest.raises(SynthgenError, match=message):
        Strategy(rule, "mine").decide(market_of(np.ones((3, 2))), 0)


def test_a_setting_reaches_only_the_strategies_that_take_it():
    chosen = choose(["buy-and-hold", "momentum"], {"lookback": [10, 30], "every": 2})
    assert [(x.name, x.every, x.warm_up) for x in chosen] == [
        ("buy-and-hold", 0, 0),
        ("momentum(lookback=10, every=2)", 2, 10),
        ("momentum(lookback=30, every=2)", 2, 30),
    ]
