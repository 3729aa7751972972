"""Strategies' results join the calibration."""

import numpy as np
import pytest

import synthgen
from synthgen.backtest.feedback import strategy_statistics
from synthgen.errors import SynthgenError
from synthgen.market import read_history
from synthgen.models.calibration import Calibration
from synthgen.models.standard import Bars
from synthgen.models.trials import Trials


def test_calibration_sees_the_same_results_as_a_backtest(daily_bars):
    def breakout(past, lookback=3):
        return (past.close[-1] >= past.high[-1 - lookback : -1].max(0)) / 4

    history = read_history(daily_bars)
    [sample] = Trials(history, Bars.of(history), 10**6).real()
    for strategy in "reversal", breakout:
        [statistic] = strategy_statistics(strategy, history)
        found = synthgen.run_backtest(history[1:], strategy, cost_bps=0).summary.iloc[0]
        sizes = np.log(found[["volatility", "var_99", "turnover"]])
        np.testing.assert_allclose(statistic(sample), [found.sharpe, found.beta, *sizes], atol=0.02)


def test_a_strategy_adds_one_group_of_errors_and_changes_no_other(daily_bars, daily_model):
    history, errors = read_history(daily_bars), []
    for further in [], strategy_statistics("reversal", history):
        calibration = Calibration(daily_model.fitted.dynamics, history, Bars.of(history), None, further)
        seen = calibration.trials.block(calibration.dynamics, calibration.look, 0)
        errors.append(calibration.misfit.by_group(calibration.misfit.errors(seen)))
    plain, fed = errors
    np.testing.assert_array_equal(np.delete(fed, -2), plain)
    assert 0 < fed[-2] < 5


def test_what_cannot_be_fed_back_is_refused_before_training(daily_bars):
    history = read_history(daily_bars)
    with pytest.raises(SynthgenError, match="shorter lookback"):
        strategy_statistics("momentum", history)
    with pytest.raises(SynthgenError, match="ZeroDivisionError"):
        strategy_statistics(lambda past: 1 / 0, history)
    with pytest.raises(SynthgenError, match="not calibrated"):
        synthgen.fit(history, "hawkes", strategies=["reversal"])
