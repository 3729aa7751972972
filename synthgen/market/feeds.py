"""Finds the end of a history that was topped up from a feed which sees only a sliver of the volume."""

import numpy as np
import pandas as pd

SESSIONS = 60  # looked at; the first half sets the usual volume
FEWEST_SYMBOLS = 5  # fewer can fall quiet together by chance, as futures do before a roll
SAMPLE = 16  # symbols, at most, that stand for the market
THINNEST_HOLIDAY = 1 / 8  # of the usual volume


def tail_of(volume: np.ndarray, slots: int) -> np.ndarray:
    """The part of (symbols, bars) volumes that is looked at."""
    return volume[:, -SESSIONS * slots :]


def thin_end(tail: np.ndarray, slots: int) -> int:
    """The length of such an end in bars, or 0."""
    logs = _over_usual(tail)
    market = logs.median(axis=1).where(logs.count(axis=1) >= FEWEST_SYMBOLS).fillna(0).to_numpy()
    bars = int(np.cumsum(np.log(2 * THINNEST_HOLIDAY) - market[::-1]).argmax()) + 1
    if not max(slots, 2) < bars <= len(logs) // 2 or np.median(market[-bars:]) > np.log(THINNEST_HOLIDAY):
        return 0
    return bars


def restore_volume(tail: np.ndarray, bars: int) -> None:
    """Scales the last bars back to each symbol's usual, by a whole factor so that counts stay whole."""
    factors = np.exp(-_over_usual(tail)[-bars:].median().fillna(0).to_numpy()).round().clip(1)
    tail[:, -bars:] *= factors[:, None]


def _over_usual(volume: np.ndarray) -> pd.DataFrame:
    logs = pd.DataFrame(np.log(np.where(volume > 0, volume, np.nan)).T)
    return logs - logs[: len(logs) // 2].median()
