"""The built-in rules. They see the same Past as a user's, and count time in bars."""

import numpy as np

from synthgen.backtest.past import Past
from synthgen.errors import SynthgenError


def buy_and_hold(past: Past) -> np.ndarray:
    return _shares(past.live)


def momentum(past: Past, lookback: int = 126, skip: int = 5, share: float = 0.3) -> np.ndarray:
    """Long the share of symbols that rose most over `lookback` bars, less the last `skip`."""
    if not 0 <= skip < lookback:
        raise SynthgenError(f"Momentum cannot skip {skip} of {lookback} bars. Set skip from 0 to below lookback.")
    order = _ranked(past, lookback, skip)
    weights, count = np.zeros(len(past.symbols)), max(round(share * len(order)), 1)
    weights[order[-count:]] = 1 / count
    return weights


def reversal(past: Past, lookback: int = 5, share: float = 0.3) -> np.ndarray:
    """Half long the share of symbols that fell most, and half short those that rose most."""
    order = _ranked(past, lookback, 0)
    weights, count = np.zeros(len(past.symbols)), min(max(round(share * len(order)), 1), len(order) // 2)
    if count:
        weights[order[:count]], weights[order[-count:]] = 0.5 / count, -0.5 / count
    return weights


def volatility_target(past: Past, lookback: int = 21, target: float = 0.1, leverage: float = 1.0) -> np.ndarray:
    """Equal weights, scaled so that their recent yearly volatility would have been `target`, up to `leverage`."""
    usable, returns = recent_returns(past, lookback)
    market = returns.sum(1) / max(returns.shape[1], 1)
    volatility = (market @ market / lookback * past.bars_per_year) ** 0.5
    return _shares(usable) * min(target / (volatility + 1e-12), leverage)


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


def recent_returns(past: Past, bars: int) -> tuple[np.ndarray, np.ndarray]:
    """Which symbols are live and have that many returns, and those returns."""
    returns = past.returns[-bars:]
    usable = past.live & np.isfinite(returns[0])
    return usable, returns[:, usable]


def _shares(sizes: np.ndarray) -> np.ndarray:
    return sizes / (sizes.sum() or 1)


def _ranked(past: Past, lookback: int, skip: int) -> np.ndarray:
    """The live symbols that were there `lookback` bars ago, from the worst return to the best."""
    close = past.close
    before, after = close[-1 - lookback], close[-1 - skip]
    usable = (past.live & (np.abs(before) > 0)).nonzero()[0]
    return usable[((after - before)[usable] / np.abs(before[usable])).argsort(kind="stable")]


def _efficient(past: Past, lookback: int, shrinkage: float, by_mean: bool) -> np.ndarray:
    """Minimises w'Σw / 2 − g'w over w ≥ 0, for g the means or ones: scaled to sum to 1, that is the portfolio."""
    from scipy.linalg import cholesky, solve_triangular
    from scipy.optimize import nnls
    from sklearn.covariance import shrunk_covariance

    usable, returns = recent_returns(past, lookback)
    moving = np.ptp(returns, axis=0) > 0  # a stale price is not a safe one
    weights, returns = np.zeros(len(usable)), 100 * returns[:, moving]
    if moving.any():
        root = cholesky(shrunk_covariance(np.atleast_2d(np.cov(returns.T)), max(shrinkage, 1e-6)))
        gains = returns.mean(0) if by_mean else np.ones(len(root))
        weights[usable.nonzero()[0][moving]] = nnls(root, solve_triangular(root, gains, trans="T"))[0]
    return _shares(weights)
