"""Strategies' results join the calibration."""

import numpy as np
import pytest

from synthgen.backtest.feedback import strategy_statistics
from synthgen.errors import SynthgenError
from synthgen.market import read_history
from synthgen.models.standard import Bars
from synthgen.models.training import fit_model
from synthgen.models.trials import Trials


def test_calibration_sees_the_same_results_as_a_backtest(daily_bars):
    from synthgen.api.backtesting import run_backtest

    def breakout(past, lookback=3):
        return (past.close[-1] >= past.high[-1 - lookback : -1].max(0)) / 4

    history = read_history(daily_bars)
    [sample] = Trials(history, Bars.of(history), 10**6).real()
    for strategy in "reversal", breakout:
        [statistic] = strategy_statistics(strategy, history)
        found = run_backtest(history[1:], strategy, cost_bps=0).summary.iloc[0]
        sizes = np.log(found[["volatility", "var_99", "turnover"]])
        np.testing.assert_allclose(statistic(sample), [found.sharpe, found.beta, *sizes], atol=0.02)


def test_what_cannot_be_fed_back_is_refused_before_training(daily_bars):
    history = read_history(daily_bars)
    with pytest.raises(SynthgenError, match="shorter lookback"):
        strategy_statistics("momentum", history)
    with pytest.raises(SynthgenError, match="ZeroDivisionError"):
        strategy_statistics(lambda past: 1 / 0, history)
    with pytest.raises(SynthgenError, match="not calibrated"):
        fit_model(history, "hawkes", further=strategy_statistics("reversal", history))
