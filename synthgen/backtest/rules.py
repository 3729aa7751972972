"""The built-in rules. They count time in bars, and take one Past or, but for esg_tilt, many windows at once."""

import numpy as np

from synthgen.backtest.past import Past
from synthgen.errors import SynthgenError

FIRST_TRIED = 64  # symbols that an optimum starts from, and that may join it in one round


def buy_and_hold(past: Past) -> np.ndarray:
    return _shares(past.live)


def momentum(past: Past, lookback: int = 126, skip: int = 5, share: float = 0.3) -> np.ndarray:
    """Long the share of symbols that rose most over `lookback` bars, less the last `skip`."""
    if skip >= lookback:
        raise SynthgenError(f"Momentum cannot skip {skip} of {lookback} bars. Set skip from 0 to below lookback.")
    rank, ranked = _ranks(past, lookback, skip)
    return _shares((rank < ranked) & (rank >= ranked - np.rint(share * ranked).clip(1)))


def reversal(past: Past, lookback: int = 5, share: float = 0.3) -> np.ndarray:
    """Half long the share of symbols that fell most, and half short those that rose most."""
    rank, ranked = _ranks(past, lookback, 0)
    count = np.minimum(np.rint(share * ranked).clip(1), ranked // 2)
    return (_shares(rank < count) - _shares((rank < ranked) & (rank >= ranked - count))) / 2


def volatility_target(past: Past, lookback: int = 21, target: float = 0.1, leverage: float = 1.0) -> np.ndarray:
    """Equal weights, scaled so that their recent yearly volatility would have been `target`, up to `leverage`."""
    usable, returns = _recent_returns(past, lookback)
    equal = _shares(usable)
    volatility = np.sqrt(np.square(np.vecdot(returns, equal)).mean(0) * past.bars_per_year)
    return equal * np.minimum(target / (volatility + 1e-12), leverage)[..., None]


def minimum_variance(past: Past, lookback: int = 126, shrinkage: float = 0.3) -> np.ndarray:
    """The long-only portfolio of least variance."""
    return _efficient(past, lookback, shrinkage, by_mean=False)


def markowitz(past: Past, lookback: int = 126, shrinkage: float = 0.3) -> np.ndarray:
    """The long-only portfolio of highest Sharpe ratio, or cash where every mean is below zero."""
    return _efficient(past, lookback, shrinkage, by_mean=True)


def esg_tilt(past: Past, column: str = "total_score", tilt: float = -0.5) -> np.ndarray:
    """Equal weights times exp(tilt × the latest score, in standard deviations). Scores are risks: lower is better."""
    scores = past.latest("esg", column)
    rated, standard = past.live & np.isfinite(scores), np.zeros(len(scores))
    if rated.any():
        standard[rated] = (scores[rated] - scores[rated].mean()) / (scores[rated].std() + 1e-12)
    return _shares(past.live * np.exp(tilt * standard.clip(-3, 3)))


def _recent_returns(past: Past, bars: int) -> tuple[np.ndarray, np.ndarray]:
    """Which symbols are live and have that many returns, and those returns: 0 for the others."""
    returns = past.returns[-bars:]
    usable = past.live & np.isfinite(returns[0])
    return usable, np.where(usable, returns, 0)


def _shares(sizes: np.ndarray) -> np.ndarray:
    total = sizes.sum(-1, keepdims=True)
    return sizes / np.where(total, total, 1)


def _ranks(past: Past, lookback: int, skip: int) -> tuple[np.ndarray, np.ndarray]:
    """Each symbol's place from the worst return up, and how many have one. The dead and the young come last."""
    before, after = past.close[-1 - lookback], past.close[-1 - skip]
    usable = past.live & (np.abs(before) > 0)
    gains = np.divide(after - before, np.abs(before), out=np.full(before.shape, np.inf), where=usable)
    return gains.argsort(kind="stable").argsort(), usable.sum(-1, keepdims=True)


def _efficient(past: Past, lookback: int, shrinkage: float, by_mean: bool) -> np.ndarray:
    """The covariance is shrunk towards the mean variance. A stale price is not a safe one, and is left out."""
    returns, shrinkage = 100 * np.moveaxis(_recent_returns(past, lookback)[1], 0, -1), max(shrinkage, 1e-6)
    moving, means = np.ptp(returns, axis=-1) > 0, returns.mean(-1)
    factors = (returns - means[..., None]) / (lookback - 1) ** 0.5
    ridges = shrinkage * np.vecdot(np.vecdot(factors, factors), _shares(moving))
    factors *= (1 - shrinkage) ** 0.5
    gains, weights = moving * (means if by_mean else 1.0), np.zeros(moving.shape)
    for at in map(tuple, np.argwhere((gains > 0).any(-1))):
        weights[at] = _long_only(factors[at], ridges[at], gains[at])
    return _shares(weights)


def _long_only(factors: np.ndarray, ridge: float, gains: np.ndarray) -> np.ndarray:
    """Minimises w'Σw / 2 − gains'w over w ≥ 0, for Σ = factors factors' + ridge. Scaled to 1, that is the portfolio.

    NNLS takes cubic time, so it is given some symbols, and then those that would improve its answer, until none would.
    """
    from scipy.linalg.lapack import dpotrf, dtrtrs
    from scipy.optimize import nnls

    weights, slopes, tolerance = np.zeros(len(gains)), gains, 1e-9 * gains.max()
    tried = np.argsort(-slopes)[:FIRST_TRIED]
    while True:
        root, _ = dpotrf(factors[tried] @ factors[tried].T + ridge * np.eye(len(tried)))
        weights[tried] = nnls(root, dtrtrs(root, gains[tried], trans=1)[0])[0]
        slopes = gains - factors @ (weights @ factors)
        slopes[tried] = 0
        if not (better := np.count_nonzero(slopes > tolerance)):
            return weights
        held, tolerance = np.flatnonzero(weights), 2 * tolerance  # so that rounding cannot keep it going
        tried = np.r_[held, np.argsort(-slopes)[: min(better, max(len(held), FIRST_TRIED))]]
