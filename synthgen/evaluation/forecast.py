"""Train on synthetic, test on real: does a volatility forecaster taught on scenarios work on history?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from synthgen.evaluation.checks import Check
from synthgen.evaluation.sample import Sample
from synthgen.evaluation.tape import Tape

AHEAD = 5  # bars
HALF_LIVES = (1, 5, 20)
FOLDS = 4
MOST_ROWS = 60_000  # on each side
LEAST_SKILL = 0.03  # below this R², history teaches too little for the scenarios to fall short of it


@dataclass(frozen=True)
class Forecast:
    """R² on real bars of the log size of the next few returns."""

    trained_on_real: float  # on other stretches of history than the one tested
    trained_on_synthetic: float

    @property
    def check(self) -> Check:
        real, synthetic = self.trained_on_real, self.trained_on_synthetic
        finding = (
            f"A volatility forecast scores R² {synthetic:.3f} on history when trained on scenarios, and {real:.3f} "
            "when trained on other stretches of history."
        )
        kept = synthetic / real if real >= LEAST_SKILL else np.nan
        if real < LEAST_SKILL:
            finding += " That is too little skill to compare with."
        return Check("forecasting skill", "usefulness", kept, "share of R² kept", 0.75, 0.5, finding)


def transfer_forecast(sample: Sample) -> Forecast:
    x, y, bar = _examples(sample.history, sample.scale, MOST_ROWS)
    lessons = [_examples(tape, sample.scale, MOST_ROWS // len(sample.scenarios))[:2] for tape in sample.scenarios]
    synthetic_x, synthetic_y = map(np.concatenate, zip(*lessons, strict=True))
    if min(len(y), len(synthetic_y)) < 50:
        return Forecast(np.nan, np.nan)
    guess = np.empty_like(y)
    for tested in np.array_split(np.arange(len(y)), FOLDS):
        learnt = (bar < bar[tested[0]] - AHEAD) | (bar > bar[tested[-1]] + AHEAD)
        guess[tested] = Ridge().fit(x[learnt], y[learnt]).predict(x[tested]) if learnt.any() else np.nan
    guesses = guess, Ridge().fit(synthetic_x, synthetic_y).predict(x)
    return Forecast(*(float(1 - np.mean((y - guess) ** 2) / y.var()) for guess in guesses))


def _examples(tape: Tape, scale: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Recent move sizes, ranges, returns and the market's move sizes; the target; each row's bar, in order."""
    returns = tape.returns / scale
    size = np.abs(returns)
    market = np.broadcast_to(np.nanmean(size, 1, keepdims=True), size.shape)
    recent = pd.DataFrame(np.hstack([size, tape.range / scale, market, returns]))
    averages = np.stack([recent.ewm(halflife=life, min_periods=10).mean().to_numpy() for life in HALF_LIVES], -1)
    *sizes, trend = np.split(averages, 4, axis=1)
    target = pd.DataFrame(size).rolling(AHEAD, min_periods=3).mean().shift(-AHEAD).to_numpy()
    cells = np.flatnonzero(np.isfinite(target + size + trend[..., 0]))
    cells = np.sort(np.random.default_rng(0).permutation(cells)[:most])
    bar, symbol = np.divmod(cells, tape.width)
    x = np.hstack([*(np.log(part[bar, symbol] + 0.05) for part in sizes), np.tanh(trend[bar, symbol])])
    return x, np.log(target[bar, symbol] + 0.05), bar
