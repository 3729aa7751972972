"""Each control has the effect that was asked for, on every kind of model."""

import numpy as np
import pytest

from synthgen.errors import SynthgenError
from synthgen.sampling.controls import Controls, Shock
from tests.models.runs import assert_valid, mean_correlation, run


@pytest.mark.parametrize("multiple", [0.5, 3])
def test_volatility_multiple(model, multiple):
    stressed = run(model, 16, 1000, volatility=multiple)
    assert_valid(stressed)
    assert stressed.returns.std() / run(model, 16, 1000).returns.std() == pytest.approx(multiple, rel=0.05)


@pytest.mark.parametrize("multiple", [0, 0.5, 1.5])
def test_correlation_multiple(model, multiple):
    plain, stressed = (run(model, 32, 1000, correlation=m).returns for m in (1, multiple))
    assert mean_correlation(stressed) == pytest.approx(multiple * mean_correlation(plain), abs=0.025)
    assert stressed.std() == pytest.approx(plain.std(), rel=0.1)


@pytest.mark.parametrize(("drift", "volatility"), [(0, 1), (0.3, 1), (-0.2, 1), (0, 2)])
def test_drift_is_the_yearly_growth_of_the_expected_price(model, drift, volatility):
    growth = np.expm1(run(model, 128, 5000, drift=drift, volatility=volatility).returns).mean()
    assert (1 + growth) ** model.calendar.bars_per_year - 1 == pytest.approx(drift, abs=0.02 * volatility)


def test_the_default_drift_is_historys(model, history):
    yearly = 252 * (run(model, 128, 5000).returns.mean((0, 2)) - np.diff(np.log(history.close), axis=0).mean(0))
    assert np.abs(yearly).max() < 0.03


def test_a_shock_lands_on_its_bar_and_spreads_along_the_graph(model):
    plain, shocked = (run(model, 64, 30, shocks=shocks) for shocks in ((), (Shock(model.symbols[0], 10, -0.3),)))
    assert_valid(shocked)
    np.testing.assert_array_equal(shocked.close[..., :10], plain.close[..., :10])
    effect = np.log(shocked.close / plain.close).mean(0)
    np.testing.assert_allclose(effect[:, 10], [np.log(0.7), 0, 0, 0], atol=1e-3)
    np.testing.assert_allclose(effect[1:, 11], np.log(0.7) * np.array([0.5, 0, 0]), atol=0.02)
    np.testing.assert_allclose(effect[2:, 12], np.log(0.7) * np.array([0.2, 0]), atol=0.02)
    assert shocked.returns[:, 0, 10:20].std() > plain.returns[:, 0, 10:20].std()


def test_a_run_starts_from_the_state_at_a_date_or_from_the_long_run(model, history):
    """A start after history's wildest week is wild, unless the long-run state is asked for."""
    heat = np.convolve(np.log(history.high / history.low).mean(1), np.ones(5))[100:1400]
    day = 100 + heat.argmin()
    calm, wild = (model.started_from(history, str(history.times[t])[:10]) for t in (day, 100 + heat.argmax()))
    assert len({model.digest, calm.digest, wild.digest}) == 3

    first = run(calm, 256, 6)
    assert first.timestamp[0, 0, 0] == history.times[day + 1]
    np.testing.assert_allclose(np.median(first.open[..., 0], 0), history.close[day], rtol=0.01)
    assert run(wild, 256, 6).returns.std() > (1 if model.kind == "hawkes" else 1.5) * first.returns.std()
    settled = [run(start, 256, 6, long_run=True).returns.std() for start in (calm, wild)]
    assert settled[0] == pytest.approx(settled[1], rel=0.03)


def test_a_start_sees_nothing_after_its_date(model, history):
    date = str(history.times[700])[:10]
    assert model.started_from(history, date).digest == model.started_from(history[:701]).digest


@pytest.mark.parametrize(
    ("date", "message"), [("1980-01-01", "outside"), ("2999-01-01", "outside"), ("x", "Cannot read")]
)
def test_a_bad_start_is_refused(daily_model, history, date, message):
    with pytest.raises(SynthgenError, match=message):
        daily_model.fitted.started_from(history, date)


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({"volatility": 0}, "volatility"),
        ({"correlation": float("nan")}, "correlation"),
        ({"drift": -1}, "drift"),
        ({"shocks": (Shock("nobody", 0, 0.1),)}, "nobody"),
        ({"shocks": (Shock("A", 10, 0.1),)}, "bar of the shock"),
        ({"shocks": (Shock("A", 0, -20),)}, "fall of 20%"),
    ],
)
def test_bad_controls_are_refused(controls, message):
    with pytest.raises(SynthgenError, match=message):
        Controls(**controls).check(["A"], 10)
