"""Small statistics of (bars, symbols) arrays in which NaN marks a missing bar. Each is NaN if nothing is left."""

from collections.abc import Sequence

import numpy as np


def standardised(x: np.ndarray) -> np.ndarray:
    """Each column with mean 0 and variance 1; NaN where it is constant."""
    centred = x - np.nanmean(x, 0)
    deviation = np.sqrt(np.nanmean(centred * centred, 0))
    return centred / np.where(deviation > 1e-12, deviation, np.nan)


def quantiles(x: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """Over all symbols together; NaN for a level so far out that no value lies beyond it."""
    x, tail = x[np.isfinite(x)], 0.5 - np.abs(np.subtract(levels, 0.5))
    return np.where(len(x) * tail >= 1, np.quantile(x, levels) if len(x) else np.nan, np.nan)


def lagged_products(x: np.ndarray, y: np.ndarray, lags: Sequence[int]) -> np.ndarray:
    """The mean of x now times y some bars later. Lags beyond a third of the bars are NaN."""
    known_x, known_y = np.isfinite(x), np.isfinite(y)
    x, y = np.where(known_x, x, 0), np.where(known_y, y, 0)
    means = np.full(len(lags), np.nan)
    for k, lag in enumerate(lags):
        now, later = slice(max(-lag, 0), len(x) - max(lag, 0)), slice(max(lag, 0), len(x) + min(lag, 0))
        if 3 * abs(lag) <= len(x):
            means[k] = np.einsum("ij,ij->", x[now], y[later]) / np.count_nonzero(known_x[now] & known_y[later])
    return means


def lagged_correlations(x: np.ndarray, y: np.ndarray, lags: Sequence[int]) -> np.ndarray:
    return lagged_products(standardised(x), standardised(y), lags)


def others(x: np.ndarray) -> np.ndarray:
    """For each symbol, the mean of the rest at the same bar."""
    known = np.isfinite(x)
    count = known.sum(1, keepdims=True) - known
    x = np.where(known, x, 0)
    return (x.sum(1, keepdims=True) - x) / np.where(count > 0, count, np.nan)


def cross_correlations(x: np.ndarray, lags: Sequence[int]) -> np.ndarray:
    """Of one symbol now with another some bars later, averaged over pairs."""
    x = standardised(x)
    return lagged_products(x, others(x), lags)


def correlation_matrix(x: np.ndarray, fewest: int = 20) -> np.ndarray:
    """Each pair over the bars that it shares, if there are `fewest`."""
    known, x = np.isfinite(x).astype(float), np.nan_to_num(x)
    count = known.T @ known
    count[count < fewest] = np.nan
    mean = x.T @ known / count
    variance = (x * x).T @ known / count - mean * mean
    return (x.T @ x / count - mean * mean.T) / np.sqrt(variance * variance.T)


def rolling_sums(x: np.ndarray, bars: int) -> np.ndarray:
    """Over each run of `bars` bars that is at least half there, scaled up for those that are not."""
    total, count = (np.cumsum(np.insert(y, 0, 0, axis=0), 0) for y in (np.nan_to_num(x), np.isfinite(x) * 1.0))
    total, count = total[bars:] - total[:-bars], count[bars:] - count[:-bars]
    return total * np.sqrt(bars / np.where(2 * count >= bars, count, np.nan))
