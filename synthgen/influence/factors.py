"""What symbols share (the market, their sector, series that the user supplies), and what is left without it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from synthgen.errors import SynthgenError
from synthgen.influence.channels import RANGE, RETURN, VOLUME, past, to_channels
from synthgen.influence.signals import Measured, Signals, measure, over_mean_size, remember, standard_moves
from synthgen.market.history import History

SMALLEST_GROUP = 4  # in a smaller one, the mean of the other members cannot be told from a single leader
SECTOR_CORRELATION = 0.1  # mean correlation, net of the market, that makes symbols a sector
LEAK_LAGS = 5


@dataclass(frozen=True)
class Shared:
    """For one (symbols, bars) field: its mean over the rest of the market, and over the rest of a symbol's sector.

    The market has a second mean, which favours the symbols that stray least. Those measure what is shared better
    than the plain mean does, and without it they would seem to lead everyone.
    """

    field: np.ndarray
    supplied: np.ndarray  # (series, bars)
    weights: np.ndarray  # (means, symbols)
    totals: np.ndarray  # (means, bars)
    masses: np.ndarray  # (means, bars)

    @classmethod
    def of(cls, field: np.ndarray, sectors: np.ndarray, supplied: np.ndarray) -> "Shared":
        values, seen = np.nan_to_num(field), np.isfinite(field)
        strays = remember(seen * (values - values.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)), 0.8)
        noise = strays.var(axis=1) / np.maximum(seen.mean(axis=1), 1e-6) + 1e-6
        quietness = np.minimum(np.median(noise) / noise, 1.5) ** 3
        members = sectors == np.arange(sectors.max() + 1)[:, None]
        weights = np.vstack([np.ones(len(field)), quietness, members], dtype=np.float32)
        weights = weights[np.count_nonzero(weights, axis=1) >= SMALLEST_GROUP]
        return cls(field, np.nan_to_num(supplied), weights, weights @ values, weights @ seen)

    def means(self, symbol: int) -> np.ndarray:
        groups = np.flatnonzero(self.weights[:, symbol])
        own, weights = self.field[symbol], self.weights[groups, symbol, None]
        masses = np.maximum(self.masses[groups] - weights * np.isfinite(own), 0.01)
        return (self.totals[groups] - weights * np.nan_to_num(own)) / masses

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
    """One window of time."""

    channels: np.ndarray  # (channels, symbols, bars), net of the factors
    shared: tuple[Shared, ...] = ()  # one for each channel, unless the factors were left in

    def background(self, symbol: int) -> np.ndarray:
        """The (series, bars) that a test of the edges into this symbol must allow for."""
        if not self.shared:
            return self.channels[:0, symbol]
        moves, *others = (field.factors(symbol) for field in self.shared)
        return np.vstack([moves, np.abs(moves), *others])


def remove_factors(
    window: Measured, slots: np.ndarray, sectors: np.ndarray | None, supplied: Measured
) -> tuple[NetMarket, Signals]:
    """The market and its signals, net of the factors. Sectors are found from correlations unless given.

    `supplied` are further factors, such as an index or a rate. Symbols that the window lacks have no say.
    """
    listed = np.isfinite(window.returns).any(axis=1)
    if listed.all() or not listed.any():
        return _remove_factors(window, slots, sectors, supplied)

    def widen(values: np.ndarray, axis: int, fill: float = np.nan) -> np.ndarray:
        gaps = np.cumsum(listed)[~listed]
        return np.insert(values, gaps, fill, axis)

    net, signals = _remove_factors(window[listed], slots, None if sectors is None else sectors[listed], supplied)
    shared = (replace(part, field=widen(part.field, 0), weights=widen(part.weights, 1, 0)) for part in net.shared)
    fields = (widen(field, 0) for field in vars(signals).values())
    return NetMarket(widen(net.channels, 1), tuple(shared)), Signals(*fields)


def _remove_factors(
    window: Measured, slots: np.ndarray, labels: np.ndarray | None, supplied: Measured
) -> tuple[NetMarket, Signals]:
    returns, raw = window.returns, window.signals
    if labels is None:
        labels = find_sectors(Shared.of(raw.move, np.full(len(raw.move), -1), supplied.signals.move).removed())
    own = Shared.of(returns, labels, supplied.returns).removed()
    volatility = _shared_volatility(own, labels)
    move = standard_moves(own / volatility, slots)
    move -= _leak(move)

    channels = to_channels(move, replace(raw, move=standard_moves(returns / volatility, slots)))
    outside = to_channels(supplied.signals.move, supplied.signals)
    shared = [Shared.of(field, labels, given) for field, given in zip([raw.move, *channels[1:]], outside, strict=True)]
    net = np.stack([channels[RETURN], *(field.removed() for field in shared[1:])])
    return NetMarket(net, tuple(shared)), Signals(move, net[RANGE], net[VOLUME])


def label_sectors(sectors: Mapping[str, str] | None, symbols: Sequence[str]) -> np.ndarray | None:
    if sectors is None:
        return None
    labels = pd.factorize(pd.Series(symbols).map(dict(sectors)))[0]
    if labels.max() < 0:
        raise SynthgenError(f"The sectors name none of the market's symbols. Spell them as in {symbols[0]}.")
    return labels


def find_sectors(moves: np.ndarray) -> np.ndarray:
    """Label the groups of symbols whose moves, already net of the market, go together."""
    if len(moves) < 2 * SMALLEST_GROUP:
        return np.full(len(moves), -1)
    units = np.nan_to_num(moves)
    units /= np.linalg.norm(units, axis=1, keepdims=True) + 1e-9
    tree = linkage(squareform(1 - units @ units.T, checks=False).clip(0), "average")
    return fcluster(tree, 1 - max(SECTOR_CORRELATION, 3 / np.sqrt(moves.shape[1])), "distance") - 1


def _shared_volatility(returns: np.ndarray, sectors: np.ndarray) -> np.ndarray:
    """The recent size of the other symbols' moves. It multiplies a symbol's own, so it is divided out."""
    sizes = Shared.of(over_mean_size(np.abs(returns)) - 1, sectors, returns[:0])
    if len(returns) < SMALLEST_GROUP:
        return np.ones_like(returns)
    means = np.array([sizes.means(symbol).mean(axis=0) for symbol in range(len(returns))])
    return np.maximum(1 + past(means, 0.8), 0.1)


def _leak(moves: np.ndarray) -> np.ndarray:
    """What removing the market wrongly takes from every symbol.

    The market's mean holds a leader's followers, so all other symbols seem to oppose that leader. Since most symbols
    do not follow it, the median of its effects is that illusion.
    """
    moves, leak = np.nan_to_num(moves), np.zeros(moves.shape[1], np.float32)
    for lag in range(1, LEAK_LAGS + 1) if len(moves) >= SMALLEST_GROUP else ():
        earlier = moves[:, :-lag]
        effects = np.median(earlier @ moves[:, lag:].T, axis=1) / (np.sum(earlier**2, axis=1) + 1)
        leak[lag:] += effects @ earlier
    return leak


def align(series: History | None, symbols: Sequence[str], times: np.ndarray) -> Measured:
    """The supplied series, on a market's bars."""
    if series is None:
        none = np.empty((0, len(times)), np.float32)
        return Measured(none, Signals(none, none, none))
    if both := sorted(set(series.symbols) & set(symbols)):
        raise SynthgenError(f"{both[0]} is both in the market and a control series. Leave it out of one of them.")
    bars = pd.Index(series.times).get_indexer(times)
    if np.mean(bars >= 0) < 0.5:
        raise SynthgenError(
            f"The control series have only {np.sum(bars >= 0)} of the market's {len(bars)} timestamps. "
            "Give series with the same bars and time zone that cover at least half of them."
        )
    measured = measure(series)
    fields = measured.returns, *vars(measured.signals).values()
    returns, *rest = (np.where(bars >= 0, field[:, bars], np.nan) for field in fields)
    return Measured(returns, Signals(*rest))
