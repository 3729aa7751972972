"""A market's cleaned history, aligned on one clock."""

from dataclasses import dataclass, replace

import numpy as np

from synthgen.market.calendar import Calendar


@dataclass(frozen=True)
class History:
    """Adjusted bars. Each field is (bars, symbols) float64, and NaN where a symbol has no bar.

    A bar has all four prices or none, and low <= open, close <= high. Prices may be negative.
    Memory is column-major: each symbol is contiguous.
    """

    symbols: tuple[str, ...]
    times: np.ndarray  # increasing datetime64[us]: UTC where the calendar has a zone, else as written
    open: np.ndarray
    high: np.ndarray
    low: np.ndarray
    close: np.ndarray
    channels: dict[str, np.ndarray]  # "volume" first (zeros where the input has none), then "open_interest" if given
    ticks: np.ndarray  # each symbol's price step
    calendar: Calendar
    notes: tuple[str, ...] = ()  # what was repaired, assumed or left out

    @property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.close)

    def __getitem__(self, bars: slice) -> "History":
        prices = {name: getattr(self, name)[bars] for name in ("open", "high", "low", "close")}
        channels = {name: values[bars] for name, values in self.channels.items()}
        return replace(self, times=self.times[bars], channels=channels, **prices)
