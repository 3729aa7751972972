"""The comparisons find what was planted."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from synthgen.backtest import compare


def overfitting(returns):
    return compare.overfitting_in_history(np.array([compare.block_moments(x) for x in returns]))


def test_a_search_among_noise_overfits_half_the_time_and_true_skill_never():
    noise = np.random.default_rng(0).normal(0, 0.01, (20, 10, 800))
    assert 0.4 < np.mean([overfitting(returns) for returns in noise]) < 0.6
    noise[0, 3] += 0.004
    assert overfitting(noise[0]) == 0
    assert overfitting(noise[1] - noise[1].mean(1, keepdims=True)) == 1  # what one half gains, the other must lose
    assert overfitting(np.zeros((3, 100))) == 0.5


def test_the_best_on_history_is_ranked_in_each_scenario():
    scenarios = np.array([[3, 2, 1], [1, 2, 3], [1, 3, 2], [2, 1, 3]])
    assert compare.overfitting_in_scenarios(np.array([9, 0, 0]), scenarios) == (0 + 1 + 1 + 0.5) / 4


def test_percentiles_average_the_stretches_and_split_ties():
    synthetic = np.array([[1, 7], [2, 7], [3, 7], [4, 7]])
    assert compare.percentiles(np.array([[0, 7], [3.5, 7 + 1e-14]]), synthetic).tolist() == [0.375, 0.5]


def test_agreement_is_spearmans():
    rng = np.random.default_rng(0)
    real, synthetic = np.arange(8) + rng.normal(0, 3, 8), np.arange(8) + rng.normal(0, 1, (200, 8))
    found = compare.agreement(real, synthetic)
    assert found.real == pytest.approx(spearmanr(real, np.median(synthetic, 0)).statistic)
    assert 0.7 < found.low < found.high <= 1 + 1e-9
