"""All that one symbol's cleaning takes from the others, so that a market can be cleaned a few symbols at a time."""

import numpy as np

from synthgen.market import feeds
from synthgen.market.panel import Panel

MOST_MOVERS = 200  # symbols whose median move stands for the market's


class Peers:
    """It learns from the first panel cleaned with it, and then holds for any other panel of the same market.

    That first panel has the symbols numbered `rows` among all `count`: every one, or at least `Peers.chosen(count)`.
    """

    def __init__(self, count: int, rows: np.ndarray | None = None) -> None:
        rows = np.arange(count) if rows is None else rows
        self._movers, self._traders = (np.searchsorted(rows, _sample(count, n)) for n in (MOST_MOVERS, feeds.SAMPLE))
        self._sessions: np.ndarray | None = None
        self._thin_bars: int | None = None

    @staticmethod
    def chosen(count: int) -> np.ndarray:
        return np.union1d(_sample(count, MOST_MOVERS), _sample(count, feeds.SAMPLE))

    def watch_sessions(self, panel: Panel, opening_bars: np.ndarray) -> None:
        """Keeps the prices on both sides of each opening."""
        if self._sessions is None:
            open_, close = panel.fields["open"], panel.fields["close"]
            first, before = np.ix_(self._movers, opening_bars), np.ix_(self._movers, opening_bars - 1)
            self._opens, self._closes = np.where(open_[first] > 0, open_[first], close[first]), close[before]
            self._sessions = opening_bars

    def market_move(self, bar: int, before: int) -> float:
        """As a ratio, from the end of the session that holds `before` to the opening of the one that holds `bar`."""
        assert self._sessions is not None
        ended, opened = np.searchsorted(self._sessions, [before, bar], "right")
        moves = self._opens[:, opened - 1] / self._closes[:, ended]
        moves = moves[(moves > 0.7) & (moves < 1.3)]
        return float(np.median(moves)) if len(moves) > 2 else 1.0

    def thin_bars(self, volume: np.ndarray, slots: int) -> int:
        if self._thin_bars is None:
            self._thin_bars = feeds.thin_end(feeds.tail_of(volume, slots)[self._traders], slots)
        return self._thin_bars


def _sample(count: int, most: int) -> np.ndarray:
    return np.arange(0, count, count // most + 1)
