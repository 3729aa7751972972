"""Which days a market trades on, from the number of bars on each."""

import numpy as np
import pandas as pd

from synthgen.market.days import weekday_of
from synthgen.market.tally import Tally


def open_weekdays(days: Tally) -> np.ndarray:
    """Seven flags. A weekday that the history is too short to show is open, unless it is the usual weekend."""
    chances = np.bincount(weekday_of(np.arange(days.times[0], days.times[-1] + 1)), minlength=7)
    bars = np.bincount(weekday_of(days.times), days.counts, 7) / np.maximum(chances, 1)
    traded = bars > 0.3 * bars.max()
    usual = (np.arange(7) < 5) | traded[5:].all() | (traded[5] & (chances[6] == 0))
    return traded | (usual & ((chances == 0) | ((chances == 1) & ~traded[5:].any())))


def thin_weekends(days: Tally) -> np.ndarray:
    """Flags the Saturdays or Sundays, if these are for only some of the symbols, as for coins beside shares.

    Without them a coin's weekend is its Monday gap, and each symbol moves as far in a year as it really does.
    """
    weekdays, counts = weekday_of(days.times), pd.Series(days.counts)
    shares = (counts / counts.rolling(7, center=True, min_periods=1).max()).groupby(weekdays).transform("median")
    return (weekdays >= 5) & (shares.to_numpy() < 0.8)


def busy_days(days: Tally) -> np.ndarray:
    """The days on which most of the market traded."""
    usual = pd.Series(days.counts).rolling(21, center=True, min_periods=1).median().to_numpy()
    return days.times[days.counts > 0.4 * usual]
