"""Correlation between symbols as a few factors and at most one edge a symbol."""

import numpy as np
from scipy import linalg

from synthgen.models.neural import bounded

MOST_FACTORS = 12
THRIFT = 0.04  # a cost on loadings, so that no factor is spent on one symbol's own shocks


def correlation(x: np.ndarray) -> np.ndarray:
    """Of the columns of x, each pair over the rows that it shares. Columns have mean zero."""
    present, x = np.isfinite(x).astype(np.float32), np.nan_to_num(x).astype(np.float32)
    squares = np.square(x).T @ present
    shared = present.T @ present
    return x.T @ x / np.sqrt(squares * squares.T + 1e-12) * shared / (shared + 2)


def find_loadings(target: np.ndarray, rank: int) -> np.ndarray:
    """(symbols, rank) loadings whose products match the correlations off the diagonal, the market's first."""
    count = len(target)
    reduced = target - np.diag(np.diag(target))
    values, vectors = linalg.eigh(reduced + np.diag(np.abs(reduced).max(1)), subset_by_index=(count - rank, count - 1))
    loadings = refine(vectors * np.sqrt(values.clip(1e-6)), reduced, THRIFT)
    left, strengths, _ = np.linalg.svd(loadings, full_matrices=False)
    return bounded(left * strengths * np.where(left.sum(0) < 0, -1, 1))


def refine(loadings: np.ndarray, target: np.ndarray, thrift: float = 0) -> np.ndarray:
    """Damped least squares toward `target`, which keeps the factors' identity."""
    for _ in range(30):
        missing = target - loadings @ loadings.T
        np.fill_diagonal(missing, 0)
        gram = loadings.T @ loadings + 0.1 * np.eye(loadings.shape[1])
        loadings = bounded(loadings + 0.5 * (missing @ loadings - thrift * loadings) @ np.linalg.inv(gram))
    return loadings


def find_partners(target: np.ndarray, loadings: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """For each symbol, the earlier one that the factors leave it most correlated with, where that is no accident."""
    own = np.sqrt(1 - np.square(loadings).sum(1))
    left = np.tril(target - loadings @ loadings.T, -1) / np.outer(own, own)
    partner = np.abs(left).argmax(1)
    kinship = left[np.arange(len(left)), partner].clip(-0.98, 0.98)
    return partner, np.where(np.abs(kinship) > max(5 / rows**0.5, 0.15), kinship, 0)


def factor_scores(
    x: np.ndarray, loadings: np.ndarray, market: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Split rows of x into factors and what is left. NaN marks a missing symbol.

    `market`, (rows, symbols), multiplies the first loading.
    """
    own = 1 - np.square(loadings).sum(1)
    x = x * np.sqrt(1 + (market**2 - 1) * loadings[:, 0] ** 2)
    weights, rank = np.isfinite(x) / own, loadings.shape[1]
    precision = (weights @ (loadings[:, :, None] * loadings[:, None]).reshape(len(own), -1)).reshape(-1, rank, rank)
    precision[:, 0, 1:] = precision[:, 1:, 0] = (weights * market) @ (loadings[:, :1] * loadings[:, 1:])
    precision[:, 0, 0] = (weights * market**2) @ loadings[:, 0] ** 2
    evidence = (weights * np.nan_to_num(x)) @ loadings
    evidence[:, 0] = (weights * market * np.nan_to_num(x)) @ loadings[:, 0]
    doubt = np.linalg.inv(precision + np.eye(rank))
    scores = (doubt @ evidence[..., None])[..., 0]
    explained = scores[:, :1] * market * loadings[:, 0] + scores[:, 1:] @ loadings[:, 1:].T
    # A factor whose symbols were not trading did not stand still: draw the part of it that their absence hides.
    hidden = (np.einsum("tkk->tk", doubt) - np.quantile(np.einsum("tkk->tk", doubt), 0.1, 0)).clip(0)
    unseen = np.sqrt(hidden * np.isnan(x).any(1, keepdims=True)) * rng.standard_normal(scores.shape)
    return scores + unseen, x - explained


def whiten(x: np.ndarray) -> np.ndarray:
    """Mean zero and unit covariance, changing the first column least."""
    x = x - x.mean(0)
    covariance = x.T @ x / len(x)
    root = np.linalg.cholesky(covariance + np.diag(1e-6 * np.diag(covariance) + 1e-20))
    return linalg.solve_triangular(root, x.T, lower=True).T
