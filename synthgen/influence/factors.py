"""What symbols share (the market, their sector, series that the user supplies), and what is left without it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from synthgen.errors import SynthgenError
from synthgen.influence.signals import LARGEST, MEAN_SIZE, Signals, measure_signals, remember, standard_moves
from synthgen.market.history import History
from synthgen.market.moves import to_moves

SMALLEST_GROUP = 4  # in a smaller one, the mean of the other members cannot be told from a single leader
SECTOR_CORRELATION = 0.1  # mean correlation, net of the market, that makes symbols a sector


class Shared:
    """For one (symbols, bars) field: its mean over the rest of the market, and over the rest of a symbol's sector."""

    def __init__(self, field: np.ndarray, sectors: np.ndarray, supplied: np.ndarray) -> None:
        self.field, self.supplied = field, np.nan_to_num(supplied)
        self.groups = [np.arange(len(field)), *(np.flatnonzero(sectors == k) for k in range(sectors.max() + 1))]
        self.memberships = [[0, sector + 1] if sector >= 0 else [0] for sector in sectors]
        self.totals = np.array([np.nansum(field[members], axis=0) for members in self.groups])
        self.counts = np.array([np.isfinite(field[members]).sum(axis=0) for members in self.groups], np.float32)

    def means(self, symbol: int) -> np.ndarray:
        groups = [group for group in self.memberships[symbol] if len(self.groups[group]) >= SMALLEST_GROUP]
        own = self.field[symbol]
        return (self.totals[groups] - np.nan_to_num(own)) / np.maximum(self.counts[groups] - np.isfinite(own), 1)

    def factors(self, symbol: int) -> np.ndarray:
        return np.vstack([self.means(symbol), self.supplied])

    def removed(self) -> np.ndarray:
        """The field, less each symbol's regression on its factors."""
        rest = self.field.copy()
        for symbol, row in enumerate(rest):
            factors, seen = self.factors(symbol), np.isfinite(row)
            row -= np.linalg.lstsq(factors[:, seen].T, row[seen], rcond=1e-4)[0] @ factors
        return rest


@dataclass(frozen=True)
class NetMarket:
    own: Signals  # net of the factors
    shared: tuple[Shared, ...]  # of move, size of the own move, spread and volume

    def background(self, symbol: int) -> np.ndarray:
        """The (series, bars) that a test of the edges into this symbol must allow for."""
        moves, *others = (field.factors(symbol) for field in self.shared)
        return np.vstack([moves, np.abs(moves), *others])


def remove_factors(
    history: History, sectors: Mapping[str, str] | None = None, series: History | None = None
) -> NetMarket:
    """Sectors are found from correlations unless given. `series` are further factors, such as an index or a rate."""
    raw, returns = measure_signals(history), _scaled_returns(history)
    supplied_returns, supplied = _align(series, history)
    if sectors is None:
        labels = find_sectors(Shared(raw.move, np.full(len(returns), -1), supplied.move).removed())
    else:
        labels = pd.factorize(pd.Series(history.symbols).map(dict(sectors)))[0]

    slots = history.calendar.positions(history.times).slot
    move = standard_moves(Shared(returns, labels, supplied_returns).removed(), slots)
    size = Shared(np.abs(move) / np.float32(MEAN_SIZE) - 1, labels, supplied.move[:0])
    for symbol, row in enumerate(move):  # shared volatility multiplies, so it is divided out
        if len(means := size.means(symbol)):
            row /= np.maximum(1 + remember(means.mean(axis=0), 0.8), 0.25)
    spread, volume = Shared(raw.spread, labels, supplied.spread), Shared(raw.volume, labels, supplied.volume)
    own = Signals(move.clip(-LARGEST, LARGEST), spread.removed(), volume.removed())
    return NetMarket(own, (Shared(raw.move, labels, supplied.move), size, spread, volume))


def find_sectors(moves: np.ndarray) -> np.ndarray:
    """Label the groups of symbols whose moves, already net of the market, go together."""
    if len(moves) < 2 * SMALLEST_GROUP:
        return np.full(len(moves), -1)
    units = np.nan_to_num(moves)
    units /= np.linalg.norm(units, axis=1, keepdims=True) + 1e-9
    tree = linkage(squareform(1 - units @ units.T, checks=False).clip(0), "average")
    return fcluster(tree, 1 - max(SECTOR_CORRELATION, 3 / np.sqrt(moves.shape[1])), "distance") - 1


def _scaled_returns(history: History) -> np.ndarray:
    """Each symbol's returns over their mean size: unlike the signals, they keep a steady loading on a factor."""
    moves = to_moves(history)
    returns = pd.DataFrame(moves.gap + moves.body)
    return np.ascontiguousarray((returns / returns.abs().mean()).clip(-30, 30).T, np.float32)


def _align(series: History | None, history: History) -> tuple[np.ndarray, Signals]:
    """The supplied series' returns and signals on the history's bars."""
    if series is None:
        none = np.empty((0, len(history.times)), np.float32)
        return none, Signals(none, none, none)
    if both := sorted(set(series.symbols) & set(history.symbols)):
        raise SynthgenError(f"{both[0]} is both in the market and a control series. Leave it out of one of them.")
    bars = pd.Index(series.times).get_indexer(history.times)
    if np.mean(bars >= 0) < 0.5:
        raise SynthgenError(
            f"The control series have only {np.sum(bars >= 0)} of the market's {len(bars)} timestamps. "
            "Give series with the same bars and time zone that cover at least half of them."
        )
    signals = measure_signals(series)
    fields = _scaled_returns(series), signals.move, signals.spread, signals.volume
    returns, *rest = (np.where(bars >= 0, field[:, bars], np.nan) for field in fields)
    return returns, Signals(*rest)
