"""The statistics agree with scipy's, pandas's and known values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from synthgen.evaluation.distances import measure_distances
from synthgen.evaluation.features import window_features
from synthgen.evaluation.risk import kupiec_p, measure_risk
from synthgen.evaluation.sample import draw_sample
from synthgen.evaluation.scenarios import FrameSource
from synthgen.evaluation.statistics import correlation_matrix, lagged_products
from synthgen.evaluation.tape import Tape
from synthgen.market import read_history
from tests.evaluation.generators import PRICES, gaussian_noise, true_process
from tests.markets import simulated_bars

pytestmark = pytest.mark.filterwarnings("ignore:Mean of empty slice")  # the first bar has no return
quick = settings(max_examples=15, derandomize=True, deadline=None)


def holed(seed, missing):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((80, 4)) + rng.standard_normal((80, 1))
    return pd.DataFrame(values).mask(rng.random(values.shape) < missing)


@quick
@given(st.integers(0, 999), st.floats(0, 0.6))
def test_correlations_use_the_bars_that_each_pair_shares(seed, missing):
    frame = holed(seed, missing)
    np.testing.assert_allclose(correlation_matrix(frame.to_numpy()), frame.corr(min_periods=20))


@quick
@given(st.integers(0, 999), st.floats(0, 0.6), st.integers(-20, 20))
def test_lagged_products_skip_missing_bars(seed, missing, lag):
    x, y = holed(seed, missing), holed(seed + 1, missing)
    assert lagged_products(x.to_numpy(), y.to_numpy(), [lag]) == pytest.approx(np.nanmean(x * y.shift(-lag)))


def test_the_classifier_sees_no_level_of_price_or_volume_and_no_date():
    def features(bars):
        windows = Tape.of(read_history(bars))[np.arange(1, 97).reshape(3, 32)]
        return window_features(windows, np.full(3, 0.01))

    bars = simulated_bars(3, 100)
    moved = bars.assign(timestamp=bars.timestamp + pd.Timedelta(weeks=520))
    moved[[*PRICES, "volume"]] *= 1000
    before, after = features(bars), features(moved)
    for name in before:
        np.testing.assert_allclose(after[name], before[name], atol=1e-4, err_msg=name)


@pytest.fixture(scope="module")
def market():
    real, synthetic = simulated_bars(2, 800), gaussian_noise(true_process(4, symbols=2, bars=800))
    closes = [
        bars.pivot(index="timestamp", columns=columns, values="close")
        for bars, columns in ((real, "symbol"), (synthetic, ["scenario", "symbol"]))
    ]
    return draw_sample(read_history(real), FrameSource(synthetic)), *closes


def test_binned_distances_match_exact_ones(market):
    sample, *closes = market
    real, synthetic = (np.diff(np.log(x), axis=0) for x in closes)
    real, synthetic = (real / real.std(0)).ravel(), (synthetic / np.tile(real.std(0), 4)).ravel()
    ks, wasserstein, *_ = measure_distances(sample).distances
    assert ks.value == pytest.approx(stats.ks_2samp(real, synthetic).statistic, abs=0.003)
    assert wasserstein.value == pytest.approx(stats.wasserstein_distance(real, synthetic), abs=0.003)


def test_risk_is_that_of_the_equal_weight_portfolio(market):
    sample, real, synthetic = market
    real_losses = -real.pct_change().mean(axis=1).dropna()
    losses = -synthetic.pct_change().T.groupby("scenario").mean().T.dropna().to_numpy().ravel()
    risk, var = measure_risk(sample)[0], np.quantile(losses, 0.95)
    assert (risk.horizon, risk.level, risk.breaches) == (1, 0.95, (real_losses > var).sum())
    assert (risk.real_var, risk.synthetic_var) == pytest.approx((real_losses.quantile(0.95), var))
    assert risk.synthetic_shortfall == pytest.approx(losses[losses > var].mean(), rel=1e-3)


@pytest.mark.parametrize("breaches", [0, 4, 10, 25])
def test_kupiec_is_the_likelihood_ratio_test(breaches):
    expected = stats.power_divergence([breaches + 1e-12, 1000 - breaches], [10, 990], lambda_="log-likelihood")
    assert kupiec_p(breaches, 1000, 0.01) == pytest.approx(expected.pvalue, rel=1e-4)
