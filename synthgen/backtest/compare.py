"""Sets real results beside synthetic ones, and asks whether a search found anything but luck."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

BLOCKS = 16  # of history, which give 12,870 ways to train on one half and test on the other
TIE = 1e-9  # results that differ by less differ by rounding, as the turnover of buy-and-hold does


class Agreement(NamedTuple):
    """Spearman's correlation of the strategies' Sharpe ratios with their medians over the scenarios."""

    real: float
    low: float  # single scenarios reach low to high nine times in ten, so history can be asked for no more
    high: float


def percentiles(real: np.ndarray, synthetic: np.ndarray) -> np.ndarray:
    """The share of scenarios below history, ties counting half; the mean of it over history's stretches."""
    shares = np.empty(real.shape[1:])
    for at in np.ndindex(shares.shape):
        ordered, values = np.sort(synthetic[:, *at]), real[:, *at]
        shares[at] = np.mean([ordered.searchsorted(values - TIE), ordered.searchsorted(values + TIE, "right")])
    return shares / len(synthetic)


def agreement(real: np.ndarray, synthetic: np.ndarray) -> Agreement:
    """`real` is (strategies,) and `synthetic` is (scenarios, strategies)."""
    ranks = _ranks(np.vstack([np.median(synthetic, 0), real, synthetic]))
    ranks -= ranks.mean(1, keepdims=True)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-300
    correlations = ranks @ ranks[0]
    return Agreement(float(correlations[1]), *np.quantile(correlations[2:], (0.05, 0.95)).tolist())


def block_moments(returns: np.ndarray) -> np.ndarray:
    """(BLOCKS, 3): the count, sum and sum of squares of each block's returns."""
    return np.array([(len(x), x.sum(), x @ x) for x in np.array_split(returns, BLOCKS)])


def overfitting_in_history(moments: np.ndarray) -> float:
    """The probability of backtest overfitting, by combinatorially symmetric cross-validation.

    `moments` is (settings, BLOCKS, 3). The setting with the best Sharpe ratio on half the blocks is ranked on the rest.
    """
    halves = np.array([np.bincount(half, minlength=BLOCKS) for half in combinations(range(BLOCKS), BLOCKS // 2)])

    def sharpe(blocks: np.ndarray) -> np.ndarray:
        count, total, squares = blocks @ moments.T
        mean = total / count
        return mean / np.sqrt(np.maximum(squares / count - mean**2, 1e-30))

    return _below_median(sharpe(1 - halves), sharpe(halves).argmax(1))


def overfitting_in_scenarios(real: np.ndarray, synthetic: np.ndarray) -> float:
    """The share of scenarios in which history's best setting ranks below the median one."""
    return _below_median(synthetic, np.full(len(synthetic), real.argmax()))


def _below_median(scores: np.ndarray, chosen: np.ndarray) -> float:
    """The median itself counts half, so that a search among equals gives 0.5."""
    own = np.take_along_axis(scores, chosen[:, None], 1)
    return float(np.mean(1 + np.sign((scores > own).sum(1) - (scores < own).sum(1))) / 2)


def _ranks(scores: np.ndarray) -> np.ndarray:
    from scipy.stats import rankdata

    return rankdata(scores, axis=1)
