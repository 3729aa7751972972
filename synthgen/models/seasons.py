"""Daily, weekly, monthly and yearly profiles, kept only as far as they stand out from their own noise."""

import numpy as np
from scipy import ndimage, sparse

FEWEST_CYCLES = 3  # days, weeks, months or years


def mean_of(x: np.ndarray, axis: int = 0, default: float | np.ndarray = 0.0) -> np.ndarray:
    """The mean over what is not NaN, or the default where everything is."""
    count = np.isfinite(x).sum(axis)
    return np.where(count > 0, np.nansum(x, axis, np.float64) / np.maximum(count, 1), default)


def standardised(x: np.ndarray) -> np.ndarray:
    x = x - mean_of(x)
    return x / np.sqrt(mean_of(x**2) + 1e-12)


def local_mean(x: np.ndarray, bars: int) -> np.ndarray:
    total, count = (ndimage.uniform_filter1d(y, bars, 0) for y in (np.nan_to_num(x), np.isfinite(x).astype(x.dtype)))
    return total / np.maximum(count, 1e-6)


def _halves(x: np.ndarray, groups: np.ndarray, count: int, ratios: bool) -> np.ndarray:
    """(2, groups, columns): each group's mean (its log, for ratios) over the odd cycles and over the even ones."""
    cells = np.cumsum(np.diff(groups, prepend=0) < -count / 2) % 2 * count + groups
    members = sparse.csr_array((np.ones(len(cells)), (cells, np.arange(len(cells)))), (2 * count, len(cells)))
    means = (members @ np.nan_to_num(x) + 0.2 * ratios) / (members @ np.isfinite(x) + 0.2)
    return (np.log(means) if ratios else means).reshape(2, count, -1)


def _denoise(halves: np.ndarray, width: float) -> np.ndarray:
    """A smooth curve and the detail on it, each shrunk by how far the two halves disagree."""
    smooth = ndimage.gaussian_filter1d(halves, width, 1) if width >= 1 else 0 * halves
    profile = np.zeros(halves.shape[1:])
    for odd, even in smooth, halves - smooth:
        mean, noise = (odd + even) / 2, ((odd - even) / 2) ** 2 + 1e-12
        overall = 1 - 1.3 * noise.sum(0) / np.maximum(np.square(mean).sum(0), 1.3 * noise.sum(0))
        score = mean**2 / np.maximum(noise, noise.mean(0))
        profile += mean * np.maximum(overall, 1 - 8 / np.maximum(score, 8))  # a clear spike stands on its own
    return profile


def log_profile(x: np.ndarray, groups: np.ndarray, count: int, ratios: bool) -> np.ndarray:
    """(groups, symbols): the market's profile, each symbol's strength of it, and what is that symbol's own.

    `x` is (bars, symbols), of ratios around 1 or of logs around 0.
    """
    if np.sum(np.diff(groups) < -count / 2) < FEWEST_CYCLES:
        return np.zeros((count, x.shape[1]))
    market = _denoise(_halves(mean_of(x, 1, np.nan)[:, None], groups, count, ratios), count / 70)
    rest = _halves(x, groups, count, ratios) - market
    rest -= rest.mean(1, keepdims=True)
    noise = np.mean(((rest[0] - rest[1]) / 2) ** 2, 0) + 1e-12
    extra = market * (market * rest.mean(0)).sum(0) / (np.square(market).sum() + noise / 0.3**2)
    return market + extra + _denoise(rest - extra, count / 50)
