"""Are the scenarios new? Look for stretches of them that match history better than history matches itself."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from synthgen.evaluation.checks import Check
from synthgen.evaluation.sample import Sample
from synthgen.evaluation.scenarios import spread

VALUES = 24  # returns in a stretch
QUERIES = 1000
SYMBOLS_ALONE = 4
CLOSEST = 0.98  # a better match is a copy, even where history repeats itself


@dataclass(frozen=True)
class Copies:
    """For sampled stretches, the best rank correlation with any other stretch of history."""

    kind: str
    real: np.ndarray
    synthetic: np.ndarray

    @property
    def threshold(self) -> float:
        """A fifth of the way from history's own 99th percentile to a perfect match."""
        return min(0.2 + 0.8 * float(np.quantile(self.real, 0.99)), CLOSEST)

    @property
    def share(self) -> float:
        return float(np.mean(self.synthetic > self.threshold))


def find_copies(sample: Sample) -> Copies | None:
    """The worse of two searches: the whole market over a few bars, and single symbols over more."""
    rng, width = np.random.default_rng(0), sample.history.width
    history, scenarios = _ranks(sample.history.returns), [_ranks(tape.returns) for tape in sample.matched]
    fullest = np.argsort(np.isnan(history).sum(0), kind="stable")
    searches = {
        "one symbol": [fullest[[k]] for k in spread(width, SYMBOLS_ALONE)],
        "the market": [fullest[: max(np.count_nonzero(np.isnan(history).mean(0) < 0.5), 1)]],
    }
    found = []
    for kind, groups in searches.items():
        matches = [_match(history[:, g], [x[:, g] for x in scenarios], QUERIES // len(groups), rng) for g in groups]
        real, synthetic = map(np.concatenate, zip(*matches, strict=True))
        if len(real) >= 50 and len(synthetic):
            found.append(Copies(kind, real, synthetic))
    return max(found, key=lambda copies: copies.share, default=None)


def copies_check(copies: Copies | None) -> Check:
    share, finding = np.nan, "Too few bars to judge by."
    if copies:
        share = copies.share
        finding = (
            f"{share:.1%} of sampled stretches of {copies.kind} match history clearly better than it matches itself."
        )
    return Check("originality", "soundness", share, "share copied", 0.02, 0.05, finding)


def _ranks(returns: np.ndarray) -> np.ndarray:
    """Centred, so that one great move cannot make a match. A bar with no move says as little as a missing one."""
    return (pd.DataFrame(np.where(returns == 0, np.nan, returns)).rank(pct=True) - 0.5).to_numpy(np.float32)


def _stretches(ranks: np.ndarray, bars: int) -> tuple[np.ndarray, np.ndarray]:
    """Where those that are at least half there start, and each as a unit vector."""
    if len(ranks) < bars:
        return np.empty(0, int), np.empty((0, bars * ranks.shape[1]), np.float32)
    windows = sliding_window_view(ranks, bars, 0).reshape(len(ranks) - bars + 1, -1)
    starts = np.flatnonzero(np.isnan(windows).mean(1) <= 0.5)
    windows = np.nan_to_num(windows[starts] - np.nanmean(windows[starts], 1, keepdims=True))
    return starts, windows / (np.linalg.norm(windows, axis=1, keepdims=True) + 1e-9)


def _match(
    history: np.ndarray, scenarios: list[np.ndarray], queries: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    bars = max(-(-VALUES // history.shape[1]), 2)
    starts, known = _stretches(history, bars)
    if len(starts) <= 2 * bars:
        return np.empty(0), np.empty(0)
    own = rng.permutation(len(starts))[:queries]
    real = [np.max((known @ known[k])[np.abs(starts - starts[k]) >= bars]) for k in own]
    each = -(-queries // len(scenarios))
    asked = np.concatenate([rng.permutation(_stretches(ranks, bars)[1])[:each] for ranks in scenarios])
    return np.array(real), np.array([np.max(known @ stretch) for stretch in asked])
