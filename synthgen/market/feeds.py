"""Finds the end of a history that was topped up from a feed which sees only a sliver of the volume."""

import numpy as np
import pandas as pd

SESSIONS = 60  # looked at; the first half sets the usual volume
FEWEST_SYMBOLS = 5  # fewer can fall quiet together by chance, as futures do before a roll
SAMPLE = 16  # symbols, at most, that stand for the market
THINNEST_HOLIDAY = 1 / 8  # of the usual volume


def restore_thin_volume(volume: np.ndarray, slots: int) -> int:
    """Scale such an end of (symbols, bars) volumes back to each symbol's usual. Returns its length in bars, or 0."""
    tail = volume[:, -SESSIONS * slots :]
    logs = _over_usual(tail[:: len(tail) // SAMPLE + 1])
    market = logs.median(axis=1).where(logs.count(axis=1) >= FEWEST_SYMBOLS).fillna(0).to_numpy()
    bars = int(np.cumsum(np.log(2 * THINNEST_HOLIDAY) - market[::-1]).argmax()) + 1
    if not max(slots, 2) < bars <= len(logs) // 2 or np.median(market[-bars:]) > np.log(THINNEST_HOLIDAY):
        return 0
    factors = (
        np.exp(-_over_usual(tail)[-bars:].median().fillna(0).to_numpy()).round().clip(1)
    )  # whole, so that counts stay whole
    tail[:, -bars:] *= factors[:, None]
    return bars


def _over_usual(volume: np.ndarray) -> pd.DataFrame:
    logs = pd.DataFrame(np.log(np.where(volume > 0, volume, np.nan)).T)
    return logs - logs[: len(logs) // 2].median()
