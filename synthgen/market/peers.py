"""All that one symbol's cleaning takes from the others, so that a market can be cleaned a few symbols at a time."""

from copy import copy

import numpy as np

from synthgen.market import feeds
from synthgen.market.panel import Panel

MOST_MOVERS = 200  # symbols whose median move stands for the market's


class Peers:
    """It learns from the first panel cleaned with it, and then holds for any other panel of the same market.

    That first panel has the symbols numbered `rows` among all `count`. Unless these include all of
    `Peers.chosen(count)`, it must be `joined` with those that learned from the rest.
    """

    def __init__(self, count: int, rows: np.ndarray | None = None) -> None:
        rows = np.arange(count) if rows is None else rows
        self._movers, self._traders = (np.isin(rows, _sample(count, most)) for most in (MOST_MOVERS, feeds.SAMPLE))
        self._sessions: np.ndarray | None = None
        self._opens = self._closes = np.empty((0, 0))
        self._tail: np.ndarray | None = None
        self._slots = self._thin_bars = 0

    @staticmethod
    def chosen(count: int) -> np.ndarray:
        return np.union1d(_sample(count, MOST_MOVERS), _sample(count, feeds.SAMPLE))

    @staticmethod
    def joined(parts: "list[Peers]") -> "Peers":
        """From parts that have learned, in the order of their symbols."""
        whole = copy(parts[0])
        if whole._sessions is not None:
            whole._opens = np.concatenate([part._opens for part in parts])
            whole._closes = np.concatenate([part._closes for part in parts])
        whole._watch_volume(np.concatenate([part._tail for part in parts]), whole._slots)
        return whole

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
        if self._tail is None:
            self._watch_volume(feeds.tail_of(volume, slots)[self._traders], slots)
        return self._thin_bars

    def _watch_volume(self, tail: np.ndarray, slots: int) -> None:
        self._tail, self._slots = tail, slots
        self._thin_bars = feeds.thin_end(tail, slots) if len(tail) else 0


def _sample(count: int, most: int) -> np.ndarray:
    return np.arange(0, count, count // most + 1)
