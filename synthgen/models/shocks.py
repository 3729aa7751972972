"""Learns the joint law of the surprises that the network leaves."""

import numpy as np
import torch

from synthgen.models import factors
from synthgen.models.quantiles import centred, fit_quantiles
from synthgen.models.seasons import mean_of, standardised
from synthgen.models.step import to_torch
from synthgen.models.surprise import combine, log_sizes
from synthgen.sampling.parameters import BODY, CASES, CHANNEL, KNOTS, OWN_ROW, WICKS, Shocks

MOST_COMMON_ROWS, MOST_OWN_ROWS, FEWEST_OWN_ROWS = 20_000, 4096, 200
SIZE_FACTORS = 4  # for wicks and channels, whose factors keep their signs


def fit_shocks(values: np.ndarray, share: np.ndarray, rng: np.random.Generator) -> Shocks:
    """From `values`, (bars, symbols, fields) with NaN for missing bars, and the log market share of each."""
    present = np.isfinite(values[..., BODY])
    bars, symbols, fields = values.shape
    rank = min(max(symbols // 2, 1), factors.MOST_FACTORS, max(bars // 10, 1))
    well_attended = np.flatnonzero(present.sum(1) >= np.median(present.sum(1)) / 2)
    common_rows = _thinned(well_attended, MOST_COMMON_ROWS)

    common, loadings = np.zeros((len(common_rows), fields, rank + 1)), np.zeros((symbols, fields, rank))
    partner, kinship = np.zeros((symbols, fields), np.int64), np.zeros((symbols, fields))
    links, unlinked, own = _chain(np.where(present[..., None], np.nan_to_num(values), np.nan))
    for f in range(fields):
        used, target = rank if f <= BODY else min(rank, SIZE_FACTORS), factors.correlation(own[..., f].clip(-8, 8))
        loadings[:, f, :used] = found = factors.find_loadings(target, used)
        partner[:, f], kinship[:, f] = factors.find_partners(target, found, bars)
        scores, rest = factors.factor_scores(own[..., f], found, np.exp(share * (f < CHANNEL)), rng)
        dispersion = _dispersion(standardised(rest))
        common[:, f, :used] = factors.whiten(scores[common_rows])
        common[:, f, rank] = dispersion[common_rows] / np.sqrt(np.mean(dispersion[common_rows] ** 2))
        own[..., f] = standardised(rest / dispersion[:, None])

    count = int(np.clip(min(bars, 2_000_000 // symbols), FEWEST_OWN_ROWS, MOST_OWN_ROWS))
    pools = _pools(present, rng)
    pool = np.stack([own[rows, columns][np.resize(rng.permutation(len(rows)), count)] for rows, columns in pools], 1)
    parts: tuple[np.ndarray, ...] = (
        _undated(common.reshape(len(common), -1)).reshape(common.shape),
        np.arange(symbols),
        _undated(standardised(pool).swapaxes(0, 1)),
        loadings,
        partner,
        kinship,
        links,
        unlinked,
    )
    parts += np.zeros((symbols, fields, CASES, KNOTS + 1)), np.zeros((symbols, BODY + 1))
    shocks = Shocks(*(np.ascontiguousarray(x, np.int64 if x.dtype.kind == "i" else np.float32) for x in parts))
    combined = sample(shocks, share, rng)
    fit_quantiles(shocks, values, combined)
    return centred(shocks, combined)[0]


def sample(shocks: Shocks, share: np.ndarray, rng: np.random.Generator) -> torch.Tensor:
    """Many combined shocks, before they take each symbol's own distribution."""
    symbols = len(shocks.own)
    count = int(np.clip(2_000_000 // symbols, 4096, 1 << 16))
    noise = rng.random((count, OWN_ROW + symbols), np.float32)
    shares = share[rng.integers(len(share), size=count)].astype(np.float32)
    return combine(to_torch(shocks), torch.from_numpy(shares), torch.from_numpy(noise))


def _undated(rows: np.ndarray) -> np.ndarray:
    """(..., rows, columns) sorted, so that a model does not give away history's path.

    Anyone who knows the seed could undo a shuffle.
    """
    return np.take_along_axis(rows, np.lexsort(np.moveaxis(rows, -1, 0))[..., None], -2)


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


def _chain(latent: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regress each field on those before it, leaning on all symbols where one has few bars."""
    _, symbols, fields = latent.shape
    latent[..., WICKS] = np.log(latent[..., WICKS] + 2)
    latent = standardised(latent).astype(np.float32)
    causes = np.concatenate([latent, log_sizes(*torch.from_numpy(latent[..., : BODY + 1]).unbind(-1)).numpy()], -1)
    means = mean_of(causes).astype(np.float32)
    causes = np.nan_to_num(causes - means).transpose(1, 2, 0)
    gram = (causes @ causes.swapaxes(1, 2)).astype(np.float64)
    gram += 30 * gram.sum(0) / np.isfinite(latent[..., 0]).sum() + 1e-3 * np.eye(fields + 3)

    links, unlinked = np.zeros((symbols, fields, fields + 3)), np.zeros((symbols, fields, 2))
    for f in range(fields):
        used = [*range(f), *range(fields, fields + 3)] if f > BODY else [*range(f)]
        links[:, f, used] = np.linalg.solve(gram[:, used][:, :, used], gram[:, used, f, None])[..., 0]
    latent -= (links.astype(np.float32) @ causes).transpose(2, 0, 1)
    unlinked[..., 0], unlinked[..., 1] = -(links @ means[..., None])[..., 0], np.sqrt(mean_of(latent**2))
    return links, unlinked, standardised(latent)


def _dispersion(rest: np.ndarray) -> np.ndarray:
    """How large all own shocks were on each bar, shrunk by the share of that which is chance."""
    sizes = np.log(np.abs(rest) + 0.4)
    sizes -= mean_of(sizes)
    count, mean = np.isfinite(sizes).sum(1), mean_of(sizes, 1)
    total = np.nanmean(sizes**2)
    shared = max((np.sum((mean * count) ** 2) - total * count.sum()) / max((count * (count - 1)).sum(), 1), 0)
    return np.exp(1.6 * mean * shared / (shared + max(total - shared, 1e-9) / np.maximum(count, 1)))


def _pools(present: np.ndarray, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """The bars and symbols whose shocks each symbol draws: its own, made up with others' where they are few."""
    everyone = np.flatnonzero(present)
    pools = []
    for i, column in enumerate(present.T):
        cells = np.flatnonzero(column) * present.shape[1] + i
        borrowed = rng.choice(everyone, max(FEWEST_OWN_ROWS - len(cells), 0))
        pools.append(np.divmod(np.concatenate([cells, borrowed]), present.shape[1]))
    return pools
