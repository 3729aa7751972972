"""The few sources that are worth testing for each target."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from synthgen.influence.channels import RETURN, SHARES, past, predictors_of
from synthgen.influence.factors import NetMarket
from synthgen.influence.granger import unit
from synthgen.influence.pieces import Spread, cut

TARGETS_AT_ONCE = 1024
MOST_WINDOWS = 32  # evenly spaced; the screen compares every pair


def screen(markets: Sequence[NetMarket], symbols: int, count: int, spread: Spread) -> list[np.ndarray]:
    """For each target, the `count` other symbols whose past is most correlated with it on any path."""
    blocks = spread(partial(_likeliest, markets, count), cut(symbols, TARGETS_AT_ONCE))
    return [sources for block in blocks for sources in block]


def _likeliest(markets: Sequence[NetMarket], count: int, targets: slice) -> np.ndarray:
    totals: Iterable[np.ndarray] = ()
    listed: list[np.ndarray] = []
    for window in np.unique(np.linspace(0, len(markets) - 1, MOST_WINDOWS).round().astype(int)):
        channels = markets[window].channels
        latest = _correlations(channels, targets)  # lazily, so that a lone window holds one matrix at a time
        totals = [np.add(one, other, out=one) for one, other in zip(totals, latest, strict=True)] if listed else latest
        listed.append(np.isfinite(channels[RETURN]).any(axis=1))
    presence = np.array(listed, np.float32)
    together = presence[:, targets].T @ presence
    best = np.zeros_like(together)
    for total, channel in zip(totals, np.nonzero(SHARES)[1], strict=True):
        np.maximum(best, np.abs(total) if channel == RETURN else total, out=best)
    best /= np.sqrt(np.maximum(together, 1))
    np.fill_diagonal(best[:, targets], -1)
    return np.argpartition(-best, count - 1, axis=1)[:, :count]


def _correlations(channels: np.ndarray, targets: slice) -> Iterator[np.ndarray]:
    """One (targets, symbols) matrix for each test that SHARES allows."""
    fields = np.nan_to_num(channels)
    responses, memory = fields[:, targets], unit(past(fields[:, targets], 0.8))
    responses = unit(responses - memory * np.einsum("cst,cst->cs", responses, memory)[..., None])
    for predictor, moved in zip(map(unit, predictors_of(fields)), SHARES, strict=True):
        for channel in np.flatnonzero(moved):
            yield responses[channel] @ predictor.T
