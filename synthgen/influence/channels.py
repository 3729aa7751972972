"""The ways in which one symbol may move another, and after how many bars."""

from collections.abc import Iterator

import numpy as np

from synthgen.influence.signals import Signals, remember

CHANNELS = ("return", "volatility", "jump", "large move", "range", "volume")
RETURN, VOLATILITY, JUMP, LARGE_MOVE, RANGE, VOLUME = range(len(CHANNELS))

# For each channel of a source: the channels of the target that it may move, and the pasts through which it may.
PATHS: dict[int, tuple[tuple[int, ...], tuple[float, ...]]] = {
    RETURN: ((RETURN,), (1, 2, 3, 4, 5, 0.6, 0.9)),
    VOLATILITY: ((VOLATILITY, RANGE), (1, 2, 3, 4, 5, 0.6, 0.8, 0.93)),
    JUMP: ((VOLATILITY, JUMP), (1, 2, 3, 0.6, 0.85)),
    LARGE_MOVE: ((VOLATILITY, RANGE), (1, 2, 3, 0.6, 0.85)),
    VOLUME: ((VOLUME,), (1, 2, 0.6)),
}


def _shares() -> np.ndarray:
    """(predictors, channels): how a pair's chance of a false alarm is split between its tests.

    The next bar and the averages, where most influence shows, get more than single later bars.
    """
    rows = [
        np.isin(range(len(CHANNELS)), moved) / max(shape, 1) ** 2 for moved, pasts in PATHS.values() for shape in pasts
    ]
    return np.array(rows) / np.sum(rows)


SHARES = _shares()


def to_channels(own_move: np.ndarray, signals: Signals) -> np.ndarray:
    """(channels, symbols, bars), centred. `own_move` is the part of each move that is the symbol's own."""
    size = np.abs(own_move)
    jump, large_move = np.clip(size - 2, 0, 2), np.clip(np.abs(signals.move) - 1, 0, 2.5)
    fields = np.stack(
        [own_move.clip(-5, 5), size.clip(0, 4.5) ** 1.5, jump, large_move, signals.spread, signals.volume]
    )
    for field in fields:
        field -= (np.nansum(field, axis=1) / np.maximum(np.isfinite(field).sum(axis=1), 1))[:, None]
    return fields


def past(series: np.ndarray, shape: float) -> np.ndarray:
    """A whole `shape` is that lag; a fraction is the persistence of an exponential average of earlier bars."""
    if shape < 1:
        return remember(series, shape).astype(np.float32)
    lagged = np.zeros_like(series)
    lagged[..., int(shape) :] = series[..., : -int(shape)]
    return lagged


def predictors_of(channels: np.ndarray) -> Iterator[np.ndarray]:
    """One (symbols, bars) array for each row of SHARES."""
    return (past(channels[channel], shape) for channel, (_, pasts) in PATHS.items() for shape in pasts)
