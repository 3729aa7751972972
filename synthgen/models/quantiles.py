"""The maps that give combined shocks each symbol's own distribution, with its exact zeros."""

import numpy as np
import torch

from synthgen.models.seasons import mean_of
from synthgen.models.step import to_torch
from synthgen.models.surprise import BOUNDS, case_of, knot_place, reshape, reshape_field, squash
from synthgen.sampling.parameters import BODY, CASES, KNOTS, Shocks

FEWEST_VALUES = 24  # a case with fewer of a symbol's own is made up from all symbols'


def fit_quantiles(shocks: Shocks, observed: np.ndarray, combined: torch.Tensor) -> None:
    """Fill the shocks' maps, so that `combined` draws take the law of `observed`. Both are (rows, symbols, fields)."""
    real, drawn = list(torch.from_numpy(observed).nan_to_num().unbind(-1)), list[torch.Tensor]()
    twin = to_torch(shocks)
    for f, values in enumerate(observed.T):
        if f <= BODY:
            shocks.stillness[:, f] = mean_of(np.where(np.isnan(values), np.nan, values == 0), 1).clip(0, 0.5)
        known = np.isfinite(values)
        cases = np.where(known, case_of(real, f).expand(values.T.shape).numpy().T, -1)
        pooled = [_spread_of(values[cases == case], values[known]) for case in range(CASES)]
        cells = (case_of(drawn, f) * KNOTS + knot_place(squash(combined[..., f])).long()).numpy().T
        for i, cell in enumerate(cells):
            counts = np.bincount(cell, minlength=CASES * KNOTS).reshape(CASES, KNOTS)
            below = np.pad(counts + counts.sum(0) / len(cell), ((0, 0), (1, 0))).cumsum(1)
            for case in range(CASES):
                ordered = _made_up(values[i, cases[i] == case], pooled[case])
                ordered = _without_ties(ordered, f, shocks.stillness[i, min(f, BODY)])
                ranks = (np.arange(len(ordered)) + 0.5) / len(ordered)
                shocks.quantiles[i, f, case] = np.interp(below[case] / below[case, -1], ranks, ordered)
        drawn.append(reshape_field(twin, drawn, combined[..., f]))


def _spread_of(values: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    return np.sort(values if len(values) else fallback if len(fallback) else np.zeros(1))


def _made_up(own: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    missing = max(FEWEST_VALUES - len(own), 0)
    return np.sort(np.r_[own, pooled[((np.arange(missing) + 0.5) / max(missing, 1) * len(pooled)).astype(int)]])


def _without_ties(ordered: np.ndarray, field: int, stillness: float) -> np.ndarray:
    """Spread tied values over a stretch that sampling folds back, so that a map between knots keeps their share."""
    if field <= BODY:
        still = ordered == 0
        ordered = ordered + stillness * np.sign(ordered)
        ordered[still] = np.linspace(-stillness, stillness, still.sum() + 2)[1:-1]
    for bound, outward in zip(BOUNDS.get(field, ()), (-1, 1), strict=False):
        tied = ordered == bound
        ordered[tied] += np.sort(outward * 2 * (np.arange(tied.sum()) + 0.5) / len(ordered))
    return ordered


def centred(shocks: Shocks, combined: torch.Tensor) -> tuple[Shocks, np.ndarray]:
    """Stretch one side of the gap and the body so that neither drifts; also gives the share of bars that move.

    The combined shocks have mean zero exactly, so they take most of the noise out of the mean.
    """
    twin = to_torch(shocks)
    drawn, control = reshape(twin, combined[..., : BODY + 1]).numpy(), combined[..., : BODY + 1].numpy()
    slope = mean_of(drawn * control) / (mean_of(control**2) + 1e-12)
    tilt = (mean_of(drawn - slope * control) / (mean_of(np.abs(drawn)) + 1e-12)).clip(-0.9, 0.9)
    quantiles = shocks.quantiles.copy()
    beyond = np.abs(quantiles[:, : BODY + 1]) - shocks.stillness[..., None, None]
    quantiles[:, : BODY + 1] -= tilt[..., None, None] * beyond.clip(0)
    return shocks._replace(quantiles=quantiles), np.maximum(mean_of((drawn != 0).any(-1)), 0.01)
