"""The account against sums done by hand, and against bt."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan

from synthgen.backtest.catalogue import choose
from synthgen.backtest.metrics import METRICS, measure
from synthgen.backtest.simulator import Trading, simulate
from synthgen.backtest.strategy import Strategy
from tests.backtest.markets import market_of, random_prices

FREE = Trading(0)


def planned(plan):
    """Weights by the bar at which they are set."""
    return Strategy(lambda past: plan.get(len(past) - 1), "planned")


@pytest.mark.parametrize(
    ("close", "plan", "equity"),
    [
        pytest.param([[10, 10], [20, 10], [10, 10]], {0: [0.5, 0.5]}, [1, 1.5, 1], id="weights drift"),
        pytest.param([[10, 10], [20, 10], [10, 10]], {0: [0.5, 0.5], 1: [0.5, 0.5]}, [1, 1.5, 1.125], id="rebalanced"),
        pytest.param([10, 8, 12], {0: [-1]}, [1, 1.2, 0.8], id="short"),
        pytest.param([10, nan, 12], {0: [1]}, [1, 1, 1.2], id="a gap keeps the last value"),
        pytest.param([10, nan, 5, 50], {0: [1], 1: [0]}, [1, 1, 0.5, 0.5], id="no escape during a halt"),
        pytest.param([nan, nan, 10, 15], {0: [1]}, [1, 1, 1, 1.5], id="an order waits for the listing"),
        pytest.param(
            [[10, 10], [5, 10], [nan, 10], [nan, 20]], {0: [1, 0], 2: [0, 1]}, [1, 0.5, 0.5, 1], id="delisted"
        ),
        pytest.param([20, -20, 0, 30], {0: [0.25]}, [1, 0.5, 0.75, 1.125], id="through zero"),
        pytest.param([-20, -10], {0: [1]}, [1, 1.5], id="long below zero"),
        pytest.param([0, 10, 20], {0: [1]}, [1, 1, 2], id="no fill at zero"),
        pytest.param([10, 25, 1, 1], {0: [-1], 2: [1]}, [1, 0, 0, 0], id="ruin is final"),
    ],
)
def test_equity(close, plan, equity):
    account = simulate(planned(plan), market_of(close), FREE)
    np.testing.assert_allclose(account.equity, equity)
    np.testing.assert_allclose(np.cumprod(1 + account.returns), equity[1:])


def test_costs_slippage_and_delay():
    market = market_of([100, 110, 121], high=[102, 110, 121], low=[98, 110, 121])
    round_trip = planned({0: [1], 1: [0]})
    account = simulate(round_trip, market, Trading(100))
    assert account.equity[-1] == pytest.approx(1 / 1.01 * 1.1 * 0.99)
    assert account.turnover == pytest.approx(1 / 1.01 + 1)
    assert simulate(round_trip, market, Trading(0, slippage=0.5)).equity[-1] == pytest.approx(1.1 / 1.02)
    np.testing.assert_allclose(simulate(round_trip, market, Trading(0, delay=1)).equity, [1, 1, 1.1])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.floats(1e-3, 1e3))
def test_units_and_order_change_nothing_and_costs_only_hurt(seed, unit):
    rng, close = np.random.default_rng(seed), random_prices(40, 3, seed)
    close[rng.random(close.shape) < 0.2] = nan
    plan = {bar: rng.uniform(-0.5, 1, 3) for bar in range(0, 40, 3)}
    equity = simulate(planned(plan), market_of(close), Trading(20)).equity
    turned = planned({bar: weights[::-1] for bar, weights in plan.items()})
    np.testing.assert_allclose(simulate(turned, market_of(unit * close[:, ::-1]), Trading(20)).equity, equity)
    assert equity[-1] < simulate(planned(plan), market_of(close), FREE).equity[-1]


def test_rounding_is_not_taken_for_risk():
    market = market_of(100 * 1.1 ** np.arange(9))
    found = dict(zip(METRICS, measure(simulate(planned({0: [1]}), market, FREE), market), strict=True))
    assert found["sharpe"] == found["beta"] == 0


def test_alpha_and_beta_are_a_regression_on_equal_weights():
    market = market_of(random_prices(300, 4))
    account = simulate(planned({0: [1, 0, 0, 0]}), market, FREE)
    found, returns = dict(zip(METRICS, measure(account, market), strict=True)), market.series["returns"][1:]
    beta, alpha = np.polyfit(returns.mean(1), returns[:, 0], 1)
    assert (found["beta"], found["alpha"]) == pytest.approx((beta, 252 * alpha))
    assert np.mean(returns[:, 0] < -found["var_99"]) == pytest.approx(0.01, abs=0.002)
    assert found["turnover"] == pytest.approx(252 / 299)


@pytest.mark.parametrize(
    ("name", "cost_bps", "tolerance"),
    [("buy-and-hold", 0, 1e-9), ("reversal", 0, 1e-9), ("volatility-target", 0, 1e-9), ("momentum", 25, 1e-4)],
)
def test_bt_agrees(name, cost_bps, tolerance):
    """bt pays a fee out of the order, where we size the order after it, so costs agree to first order only."""
    import bt

    market, [strategy] = market_of(random_prices(260, 6)), choose(name)
    bars, weights = strategy.decide(market, strategy.warm_up)
    prices = pd.DataFrame(market.fields["close"], market.times, market.symbols)[strategy.warm_up :]
    steps = [bt.algos.WeighTarget(pd.DataFrame(weights, market.times[bars], market.symbols)), bt.algos.Rebalance()]
    fee = lambda units, price: abs(units) * price * cost_bps / 1e4  # noqa: E731
    theirs = bt.Backtest(bt.Strategy(name, steps), prices, commissions=fee, integer_positions=False, progress_bar=False)
    theirs.run()
    account = simulate(strategy, market, Trading(cost_bps), strategy.warm_up)
    np.testing.assert_allclose(account.equity[1:], theirs.strategy.prices.iloc[2:] / 100, tolerance)
    found = dict(zip(METRICS, measure(account, market), strict=True))
    assert found["max_drawdown"] == pytest.approx(-theirs.stats.max_drawdown, abs=tolerance)
