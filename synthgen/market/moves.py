"""Bars as relative moves: the form in which they are modelled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthgen.market.history import History


@dataclass(frozen=True)
class Moves:
    """The log parts of each bar, (bars, symbols), NaN where a symbol has no bar.

    Logs are of price + shift. The shift is zero unless a symbol's prices reach zero or below.
    """

    gap: np.ndarray  # previous close to open; also NaN on a symbol's first bar and after a long absence
    body: np.ndarray  # open to close
    upper: np.ndarray  # from the top of the body to the high
    lower: np.ndarray  # from the low to the bottom of the body
    shift: np.ndarray  # (symbols,)

    @property
    def range(self) -> np.ndarray:
        return np.abs(self.body) + self.upper + self.lower


LONGEST_ABSENCE = 3  # bars; a longer one makes the next gap the sum of many moves rather than one


def to_moves(history: History, shift: np.ndarray | None = None) -> Moves:
    if shift is None:
        lowest, highest = np.nanmin(history.low, 0), np.nanmax(history.high, 0)
        shift = np.where(lowest > 0, 0.0, 0.5 * (highest - lowest) - lowest)
    open_, high, low, close = (np.log(x + shift) for x in (history.open, history.high, history.low, history.close))
    previous = pd.DataFrame(close).ffill(limit=LONGEST_ABSENCE).shift().to_numpy()
    top, bottom = np.maximum(open_, close), np.minimum(open_, close)
    return Moves(open_ - previous, close - open_, high - top, bottom - low, shift)
