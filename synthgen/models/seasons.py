"""Time-of-day and weekday profiles, kept only as far as they stand out from their own noise."""

import numpy as np
from scipy import ndimage, sparse


def mean_of(x: np.ndarray, axis: int = 0, default: float | np.ndarray = 0.0) -> np.ndarray:
    """The mean over what is not NaN, or the default where everything is."""
    count = np.isfinite(x).sum(axis)
    return np.where(count > 0, np.nansum(x, axis, np.float64) / np.maximum(count, 1), default)


def local_mean(x: np.ndarray, bars: int) -> np.ndarray:
    total, count = (ndimage.uniform_filter1d(y, bars, 0) for y in (np.nan_to_num(x), np.isfinite(x).astype(x.dtype)))
    return total / np.maximum(count, 1e-6)


def _group_means(x: np.ndarray, groups: np.ndarray, count: int, ratios: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean (its log, for ratios) and that mean's variance, as (groups, columns)."""
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), (count, len(groups)))
    sizes = members @ np.isfinite(x)
    means = (members @ np.nan_to_num(x) + ratios) / (sizes + 1)
    if ratios:
        return np.log(means), mean_of((x / means[groups] - 1) ** 2) / (sizes + 0.01) + 1e-12
    return means, mean_of((x - means[groups]) ** 2) / (sizes + 0.01) + 1e-12


def _denoise(means: np.ndarray, noise: np.ndarray, width: float) -> np.ndarray:
    """A smooth curve and the spikes on it, each shrunk by the share of it that is noise."""
    curve, rest = np.zeros_like(means), means
    for scale in (width, 0) if width >= 1 else (0,):
        part, variance = rest, noise
        if scale:
            weights = ndimage.gaussian_filter1d(1 / noise, scale, 0)
            part, variance = ndimage.gaussian_filter1d(rest / noise, scale, 0) / weights, 0.3 / scale / weights
        score = part**2 / variance
        overall, spike = 1 - 1 / np.maximum(score.mean(0), 1), 1 - 6 / np.maximum(score, 6)
        curve = curve + part * np.maximum(np.minimum(overall, 1 - 1 / np.maximum(score, 1)), spike)
        rest = means - curve
    return curve


def log_profile(x: np.ndarray, groups: np.ndarray, count: int, ratios: bool) -> np.ndarray:
    """(groups, symbols): the market's profile, each symbol's strength of it, and what is that symbol's own.

    `x` is (bars, symbols), of ratios around 1 or of logs around 0.
    """
    if count == 1:
        return np.zeros((1, x.shape[1]))
    means, noise = _group_means(x, groups, count, ratios)
    market = _denoise(*_group_means(mean_of(x, 1, np.nan)[:, None], groups, count, ratios), count / 50)
    evidence = (market * (means - market) / noise).sum(0)
    shared = market * (1 + evidence / ((market**2 / noise).sum(0) + 1 / 0.3**2))
    return shared + _denoise(means - shared, noise, count / 25)
