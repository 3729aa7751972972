"""Each bar's surprises, measured against the symbol's own past and the time of day."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numba
import numpy as np
import pandas as pd

from synthgen.market.history import History
from synthgen.market.moves import Moves, to_moves

HALF_LIFE = 60  # bars over which the usual size of a move is remembered
WARM_UP = 20  # bars that a symbol must have shown before any is judged
PROFILE_PRIOR = 2  # ordinary bars assumed at each time of day before the first is seen
LARGEST = 8.0  # surprises are cut off here, so that no single bar decides anything
MEAN_SIZE = np.sqrt(2 / np.pi)  # of a standard normal


@dataclass(frozen=True)
class Signals:
    """Each field is (symbols, bars) float32, and NaN where there is nothing to judge."""

    move: np.ndarray  # close-to-close return, in usual standard deviations
    spread: np.ndarray  # log of the high-low range over the usual one
    volume: np.ndarray  # log of the volume over the usual one

    def __getitem__(self, cells: Any) -> "Signals":
        return Signals(self.move[cells], self.spread[cells], self.volume[cells])


@dataclass(frozen=True)
class Measured:
    """All that a graph is learnt from. Groups of symbols can be measured apart, and then cut by time."""

    returns: np.ndarray  # over the symbol's mean size: unlike the signals, they keep a steady loading on a factor
    signals: Signals

    def __getitem__(self, cells: Any) -> "Measured":
        return Measured(self.returns[cells], self.signals[cells])


def measure(history: History) -> Measured:
    moves = to_moves(history)
    return Measured(over_mean_size((moves.gap + moves.body).T), _signals(history, moves))


def measure_signals(history: History) -> Signals:
    """A bar's signals depend on no later bar and on no other symbol, so any group of symbols can be measured apart."""
    return _signals(history, to_moves(history))


def _signals(history: History, moves: Moves) -> Signals:
    slots = history.calendar.positions(history.times).slot
    volume = np.where(history.present, history.channels["volume"], np.nan)
    # The floor keeps flat bars and bars without trades from looking like huge surprises.
    spread, volume = (np.log(0.1 + 0.9 * over_usual(sizes.T, slots)) for sizes in (moves.range, volume))
    return Signals(standard_moves((moves.gap + moves.body).T, slots), spread, volume)


def standard_moves(returns: np.ndarray, slots: np.ndarray) -> np.ndarray:
    return np.copysign(
        np.minimum(MEAN_SIZE * over_usual(np.abs(returns), slots), LARGEST), returns, dtype=np.float32, order="C"
    )


def over_usual(sizes: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Non-negative (symbols, bars) sizes over what earlier bars lead one to expect at that time of day."""
    frame = pd.DataFrame(sizes.T)
    if slots.any():
        ratios = _over_recent(frame).clip(upper=5 * LARGEST)
        total, seen = (x.groupby(slots).cumsum() - x for x in (ratios.fillna(0), ratios.notna().astype(float)))
        frame = frame * (seen + PROFILE_PRIOR) / (total + PROFILE_PRIOR)
    return np.ascontiguousarray(_over_recent(frame).T, np.float32)


def _over_recent(sizes: pd.DataFrame) -> pd.DataFrame:
    recent = sizes.ewm(halflife=HALF_LIFE, min_periods=WARM_UP, ignore_na=True).mean().shift()
    return sizes / recent.where(recent > 0)


def over_mean_size(field: np.ndarray) -> np.ndarray:
    size = np.nansum(np.abs(field), axis=1) / np.maximum(np.isfinite(field).sum(axis=1), 1)
    return np.ascontiguousarray(np.clip(field / (size[:, None] + 1e-12), -30, 30), np.float32)


def remember(series: np.ndarray, persistence: float) -> np.ndarray:
    """The exponential average of all bars before each one, along the last axis."""
    rows = np.ascontiguousarray(series + 1e-12, float)  # the offset keeps denormals away
    _smooth(rows.reshape(prod(series.shape[:-1]), series.shape[-1]), persistence)
    return rows


@numba.njit(cache=True, nogil=True)
def _smooth(rows: np.ndarray, persistence: float) -> None:
    """In place. Rows go in fours, whose sums the processor overlaps: scipy's lfilter takes several times as long."""
    for first in range(0, len(rows), 4):
        some = rows[first : first + 4]
        levels = np.zeros(len(some))
        for bar in range(rows.shape[1]):
            for row in range(len(some)):
                some[row, bar], levels[row] = (
                    levels[row],
                    (1 - persistence) * some[row, bar] + persistence * levels[row],
                )
