"""One good generator of the simulated market, which is its own process, and bad ones made by spoiling it."""

import numpy as np
import pandas as pd

from tests.markets import simulated_bars

PRICES = ["open", "high", "low", "close"]


def scenarios(frames):
    return pd.concat([frame.assign(scenario=number) for number, frame in enumerate(frames)], ignore_index=True)


def true_process(count=8, seed=100, **market):
    return scenarios(simulated_bars(seed=seed + k, **market) for k in range(count))


def rebuilt(bars, change):
    """Apply `change` to each scenario's (symbols, bars, fields): log prices over the previous close, then volume."""
    frames = []
    for _, one in bars.groupby("scenario"):
        fields = one[[*PRICES, "volume"]].to_numpy().reshape(one.symbol.nunique(), -1, 5).copy()
        logs = np.log(fields[..., :4])
        fields[..., :4] = logs - np.concatenate([logs[:, :1, :1], logs[:, :-1, 3:]], 1)
        fields = change(fields)
        previous = np.cumsum(fields[..., 3:4], 1) - fields[..., 3:4]
        prices = (100 * np.exp(previous + fields[..., :4])).round(2).reshape(-1, 4)
        frames.append(one.assign(**dict(zip(PRICES, prices.T, strict=True)), volume=fields[..., 4].ravel()))
    return pd.concat(frames)


def shuffled_time(bars):
    rng = np.random.default_rng(0)
    return rebuilt(bars, lambda x: rng.permutation(x, axis=1))


def independent_symbols(bars):
    rng = np.random.default_rng(0)
    return rebuilt(bars, lambda x: np.array([np.roll(row, rng.integers(len(row)), 0) for row in x]))


def gaussian_noise(bars):
    """The right covariance, and bars from a walk of six normal steps."""
    rng = np.random.default_rng(0)

    def change(x):
        steps = rng.multivariate_normal(np.zeros(len(x)), np.cov(x[..., 3]) / 6, (x.shape[1], 6))
        walk = steps.transpose(2, 0, 1).cumsum(2)
        return np.stack([walk[..., 0], walk.max(2), walk.min(2), walk[..., -1], rng.permuted(x[..., 4], axis=1)], -1)

    return rebuilt(bars, change)


def copied_history(real, count=8, together=True):
    """History in blocks of 100 bars, reordered for all symbols together or for each, and slightly rescaled."""
    rng = np.random.default_rng(0)

    def change(x):
        blocks = x.reshape(len(x), -1, 100, 5)
        blocks = rng.permutation(blocks, axis=1) if together else np.array([rng.permutation(row) for row in blocks])
        return blocks.reshape(x.shape) * rng.uniform(0.9, 1.1, (*x.shape[:2], 1))

    return rebuilt(scenarios([real] * count), change)
