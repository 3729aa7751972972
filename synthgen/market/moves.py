"""Bars as relative moves: the form in which they are modelled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthgen.market.history import History


@dataclass(frozen=True)
class Moves:
    """The log parts of each bar, (bars, symbols), NaN where a symbol has no bar.

    Logs are of `lift(price, softness)`, which is the price itself unless a symbol's prices reach zero or below.
    """

    gap: np.ndarray  # previous close to open; also NaN on a symbol's first bar and after a long absence
    body: np.ndarray  # open to close
    upper: np.ndarray  # from the top of the body to the high
    lower: np.ndarray  # from the low to the bottom of the body
    softness: np.ndarray  # (symbols,)

    @property
    def range(self) -> np.ndarray:
        return np.abs(self.body) + self.upper + self.lower


ADJUSTMENT_NOISE = 2e-6  # a gap this small, and far below a tick, is the rounding of an adjusted close
LONGEST_ABSENCE = 3  # bars; a longer one makes the next gap the sum of many moves rather than one


def lift(price: np.ndarray, softness: np.ndarray) -> np.ndarray:
    """The positive y with price = y - softness**2 / y. Its log is that of a price well above `softness`,
    and linear in a price around zero."""
    return (price + np.sqrt(price**2 + 4 * softness**2)) / 2 if softness.any() else price


def softness_of(history: History) -> np.ndarray:
    """Small for a price that dipped below zero once; as large as the dips for a spread that lives there."""
    softness = np.zeros(len(history.symbols))
    for i in np.flatnonzero((history.low <= 0).any(0)):
        low, high = history.low[:, i], history.high[:, i]
        softness[i] = max(0.025 * np.nanmean(np.abs(low) + np.abs(high)) / 2, -np.nanquantile(low, 0.02))
    return softness


def to_moves(history: History, softness: np.ndarray | None = None) -> Moves:
    if softness is None:
        softness = softness_of(history)
    prices = history.open, history.high, history.low, history.close
    open_, high, low, close = (np.log(lift(price, softness)) for price in prices)
    previous = pd.DataFrame(close).ffill(limit=LONGEST_ABSENCE).shift().to_numpy()
    top, bottom = np.maximum(open_, close), np.minimum(open_, close)
    gap = open_ - previous
    gap[np.abs(gap) < np.minimum(ADJUSTMENT_NOISE, 0.3 * history.ticks / (np.abs(history.open) + 1e-300))] = 0
    parts = gap, close - open_, high - top, bottom - low
    for i in np.flatnonzero(softness):  # a passage through zero is a very large move, but not a boundless one
        largest = np.nanquantile(sum(np.abs(part[:, i]) for part in parts), 0.998)
        for part in parts:
            part[:, i] = part[:, i].clip(-largest, largest)
    return Moves(*parts, softness)
