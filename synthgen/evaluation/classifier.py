"""Can gradient boosting tell a window of real bars from a synthetic one, in stretches of time that it has not seen?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from synthgen.evaluation.checks import Check, listed
from synthgen.evaluation.features import window_features
from synthgen.evaluation.tape import FIELDS, Tape

WINDOW = 32  # bars
FOLDS = 4
STRETCHES = 8  # of history; each fold is tested on two of them
SHORTEST = STRETCHES * (WINDOW + 8)
MOST_ROWS = 6000  # of each kind
MOST_WINDOWS = 1500
PASSES_AT = 0.35  # or lower, where a short history leaves the error that uncertain


@dataclass(frozen=True)
class Classification:
    """Errors are balanced: 0.5 is a guess, and 0 means that every synthetic window is spotted."""

    error: float  # on one symbol's window
    standard_error: float
    market_error: float  # when the symbols of a window vote
    giveaways: pd.DataFrame  # by feature, most telling first: importance, then each side's mean and deviation


def classify(history: Tape, scenarios: Sequence[Tape], seed: int = 0) -> Classification | None:
    """Cross-validate over stretches of history; None where there are too few bars."""
    bars = len(scenarios[0])
    if len(history) < SHORTEST or bars <= WINDOW or (bars < SHORTEST and len(scenarios) < FOLDS):
        return None
    rng = np.random.default_rng(seed)
    real, synthetic, stretch = _paired_windows(history, scenarios, rng)
    window, symbol = _chosen_rows(real, rng)
    if len(np.unique(stretch[window] % FOLDS)) < FOLDS:
        return None
    scale = np.nanmean(np.abs(history.returns), 0) + 1e-12
    sides = [window_features(side, scale) for side in (real, synthetic)]
    names = [name for name in sides[0] if name in sides[1]]
    shape = len(stretch), history.width
    x = np.array([[np.broadcast_to(side[name], shape)[window, symbol] for name in names] for side in sides])
    x = x.transpose(0, 2, 1)  # (real or synthetic, rows, features)

    odds, importance = np.empty(x.shape[:2]), np.zeros(len(names))
    with threadpool_limits(1):  # OpenMP crawls on a busy machine, and these fits are small
        for fold in range(FOLDS):
            tested = stretch[window] % FOLDS == fold
            model = _fit(x[:, ~tested], seed)
            guess = model.decision_function(np.concatenate(x[:, tested]))
            odds[:, tested] = (guess - np.median(guess)).reshape(2, -1)  # half are synthetic, and it may know that
            importance += _importance(model, x[:, tested], rng) / FOLDS

    wrong = _wrong(odds)
    votes = np.array([pd.Series(side).groupby(window).mean() for side in odds])
    tamed = x.clip(*np.quantile(x, (0.005, 0.995), axis=(0, 1)))
    mean, spread = tamed.mean(1), tamed.std(1)
    columns = {"importance": importance, "real": mean[0], "synthetic": mean[1]}
    columns |= {"real_spread": spread[0], "synthetic_spread": spread[1]}
    return Classification(
        error=float(wrong.mean()),
        standard_error=float(pd.Series(wrong).groupby(stretch[window]).mean().sem()),
        market_error=float(_wrong(votes).mean()),
        giveaways=pd.DataFrame(columns, index=names).sort_values("importance", ascending=False),
    )


def classifier_check(found: Classification | None) -> Check:
    error, limit, finding = np.nan, PASSES_AT, "Too few bars to judge by."
    if found:
        error, limit = found.error, float(np.clip(0.5 - 3 * found.standard_error, 0.2, PASSES_AT))
        finding = f"It errs on {error:.0%} of unseen {WINDOW}-bar windows, where guessing errs on 50%."
        if error < limit:
            finding += f" It goes most by {listed(found.giveaways.index[:3].tolist())}."
    return Check("the classifier test", "classifier", error, "error rate", limit, limit - 0.1, finding)


def _wrong(odds: np.ndarray) -> np.ndarray:
    """The share of mistakes in each pair of a real and a synthetic row. No opinion is half a mistake."""
    return 0.5 + (np.sign(odds[0]) - np.sign(odds[1])) / 4


def _paired_windows(
    history: Tape, scenarios: Sequence[Tape], rng: np.random.Generator
) -> tuple[Tape, Tape, np.ndarray]:
    """Real windows, each wholly inside one stretch, and as many synthetic ones that miss the same bars."""
    count = min(len(history) // 4, MOST_WINDOWS, max(400, MOST_ROWS // history.width))
    stretch, span = np.arange(count) * STRETCHES // count, len(history) // STRETCHES
    offsets = np.arange(WINDOW)
    starts = stretch * span + rng.integers(1, span - WINDOW + 1, count)
    real = history[starts[:, None] + offsets]

    # So that no synthetic bar is both learnt and tested, a fold has its own stretches, or else its own scenarios.
    bars = len(scenarios[0])
    if bars >= SHORTEST:
        span = bars // STRETCHES
        starts = stretch * span + rng.integers(1, span - WINDOW + 1, count)
        source = rng.integers(len(scenarios), size=count)
    else:
        starts = rng.integers(1, bars - WINDOW + 1, count)
        source = stretch % FOLDS + FOLDS * rng.integers(len(scenarios) // FOLDS, size=count)
    cuts = [scenarios[k][start : start + WINDOW] for k, start in zip(source, starts, strict=True)]
    synthetic = Tape(
        *(np.stack([getattr(cut, name) for cut in cuts]) for name in (*FIELDS, "overnight", "time_of_day"))
    )
    return real, synthetic.masked_like(real), stretch


def _chosen_rows(real: Tape, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    window, symbol = np.nonzero(np.isnan(real.body).mean(1) <= 0.5)
    kept = rng.permutation(len(window))[:MOST_ROWS]
    return window[kept], symbol[kept]


def _fit(x: np.ndarray, seed: int) -> HistGradientBoostingClassifier:
    model = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=60,
        max_leaf_nodes=12,
        min_samples_leaf=int(np.clip(x.shape[1] // 50, 10, 60)),
        max_features=0.5,
        max_bins=31,
        early_stopping=False,
        random_state=seed,
    )
    return model.fit(np.concatenate(x), np.repeat([0, 1], x.shape[1]))


def _importance(model: HistGradientBoostingClassifier, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How much the log-odds gap between unseen real and synthetic rows narrows when one feature is shuffled."""
    rows = np.concatenate(x[:, :120])
    features = np.arange(rows.shape[1])
    trials = np.repeat(rows[None], len(features) + 1, 0)  # the last is left whole
    trials[features, :, features] = rng.permutation(rows).T
    odds = model.decision_function(np.concatenate(trials)).reshape(len(trials), 2, -1).mean(2)
    gap = odds[:, 1] - odds[:, 0]
    return gap[-1] - gap[:-1]
