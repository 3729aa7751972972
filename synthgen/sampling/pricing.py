"""From log moves to prices on the tick grid, where the quality rules hold by construction."""

import math
from typing import NamedTuple

import numpy as np

from synthgen.market.memory import pooled
from synthgen.sampling.functions import compiled, inlined
from synthgen.sampling.parameters import BODY, CHANNEL, GAP, LOWER, UPPER

WALL = 1e100  # a price this many times above or below 1 turns back, so that float64 can always hold it
TILE = 64  # bars priced for one scenario before the next, so that the block's moves stay in cache
SMALL_MOVE = 0.06
PREVIOUS, NUMERATOR, DENOMINATOR, PATH_ROWS = range(CHANNEL, CHANNEL + 4)  # of a tile's path, after its four fields
LEAST_TICK = 0.2  # of a tick: a gap or wick any larger is at least a whole one


class Quotes(NamedTuple):
    """How each symbol is quoted where a run starts, in float64."""

    close: np.ndarray  # (N,): lifted, as in `market.moves`
    softness: np.ndarray  # (N,)
    tick: np.ndarray  # (N, 2): a whole numerator and a power of ten, whose ratio is the tick
    span: np.ndarray  # (N, 2): the fewest and most ticks in a price before the tick scales by ten
    level: np.ndarray  # (N, C): each channel's usual level
    decimals: np.ndarray  # (N, C): the power of ten that makes a channel whole


@inlined
def _grow(moves: np.ndarray, sign: float, growth: np.ndarray) -> None:
    """exp(sign * move), exactly 1 at 0. The series is within 1e-10 where it is used."""
    large = 0
    for t in range(len(moves)):
        growth[t] = sign * moves[t]
    for t in range(len(moves)):
        x = growth[t]
        growth[t] = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
        large += abs(x) > SMALL_MOVE
    for t in range(len(moves) if large else 0):
        if abs(moves[t]) > SMALL_MOVE:
            growth[t] = math.exp(sign * moves[t])


@inlined
def _moved(price: float, growth: float) -> float:
    turns = (price > WALL and growth > 1) or (price < 1 / WALL and growth < 1)
    return price / growth if turns else price * growth


@inlined
def _follow(quotes: Quotes, i: int, cursor: np.ndarray, path: np.ndarray, bars: int) -> None:
    """Gap and body become open and close. These carry on unrounded, so a price far below a tick a bar still moves."""
    price, numerator, denominator = cursor[0], cursor[1], cursor[2]
    per_tick, square = denominator / numerator, quotes.softness[i] ** 2
    fewest, most = quotes.span[i, 0], quotes.span[i, 1]
    for t in range(bars):
        if square == 0:
            while price * per_tick < fewest and denominator < 1e300:
                denominator, per_tick = denominator * 10, denominator * 10 / numerator
        while (price + square / price if square else price) * per_tick > most:
            numerator, denominator = (numerator, denominator / 10) if denominator > 1 else (numerator * 10, 1.0)
            per_tick = denominator / numerator
        path[PREVIOUS, t], path[NUMERATOR, t], path[DENOMINATOR, t] = price, numerator, denominator
        path[GAP, t] = price = _moved(price, path[GAP, t])
        path[BODY, t] = price = _moved(price, path[BODY, t])
    cursor[0], cursor[1], cursor[2] = price, numerator, denominator


@inlined
def _in_ticks(distance: float) -> float:
    """History's zeros are drawn as exact zeros. Rounding to the nearest tick would add more of them."""
    return math.copysign(np.rint(max(abs(distance), 1.0)) if abs(distance) > LEAST_TICK else 0.0, distance)


@inlined
def _round(path: np.ndarray, bars: int, square: float) -> None:
    """The path's first four rows become open, high, low and close, in ticks."""
    for t in range(bars):
        previous, open_, close = path[PREVIOUS, t], path[GAP, t], path[BODY, t]
        top, bottom, still, least = max(open_, close), min(open_, close), open_ == close, 1.0
        high, low, per_tick = top * path[UPPER, t], bottom * path[LOWER, t], path[DENOMINATOR, t] / path[NUMERATOR, t]
        if square:
            previous, open_, close = previous - square / previous, open_ - square / open_, close - square / close
            top, bottom, least = max(open_, close), min(open_, close), -np.inf
            high, low = high - square / high, low - square / low
        # Gaps and wicks are rounded as distances, which keeps one of a single tick from turning into none or two.
        last = max(np.rint(close * per_tick), least)
        first = last if still else max(np.rint(previous * per_tick) + _in_ticks((open_ - previous) * per_tick), least)
        highest = max(first, last) + _in_ticks((high - top) * per_tick)
        lowest = max(min(first, last) - _in_ticks((bottom - low) * per_tick), least)
        path[0, t], path[1, t], path[2, t], path[3, t] = first, highest, lowest, last


@inlined
def _price_tile(
    quotes: Quotes, i: int, cursor: np.ndarray, moves: np.ndarray, path: np.ndarray, columns: np.ndarray, row: int
) -> None:
    """One scenario's (bars, fields) moves, in passes. All but `_follow` are loops that compile to SIMD."""
    bars, in_ticks = len(moves), len(columns) > moves.shape[1]
    for f in range(CHANNEL):
        _grow(moves[:, f], -1.0 if f == LOWER else 1.0, path[f])
    _follow(quotes, i, cursor, path, bars)
    _round(path, bars, quotes.softness[i] ** 2)
    for f in range(CHANNEL):
        prices = columns[f, row:]
        for t in range(bars):
            prices[t] = path[f, t] if in_ticks else path[f, t] * path[NUMERATOR, t] / path[DENOMINATOR, t]
    for c in range(quotes.level.shape[1]):
        amounts, level, decimals = columns[CHANNEL + c, row:], quotes.level[i, c], quotes.decimals[i, c]
        for t in range(bars):
            amounts[t] = np.rint(moves[t, CHANNEL + c] * (level * decimals)) / decimals
    ticks = columns[len(columns) - 1, row:]
    for t in range(bars if in_ticks else 0):
        ticks[t] = path[NUMERATOR, t] / path[DENOMINATOR, t]


@compiled
def _price(quotes: Quotes, cursors: np.ndarray, moves: np.ndarray, path: np.ndarray, columns: np.ndarray) -> None:
    groups, symbols, bars, _, lanes = moves.shape
    for group in range(groups):
        for i in range(symbols):
            for t in range(0, bars, TILE):
                for scenario in range(group * lanes, min((group + 1) * lanes, len(cursors))):
                    tile = moves[group, i, t : min(t + TILE, bars), :, scenario - group * lanes]
                    row = (scenario * symbols + i) * bars + t
                    _price_tile(quotes, i, cursors[scenario, i], tile, path, columns, row)


class Pricer:
    """Follows the prices of one block of scenarios."""

    def __init__(self, quotes: Quotes, scenarios: int) -> None:
        self.quotes = quotes
        self.cursors = np.tile(np.column_stack([quotes.close, quotes.tick]), (scenarios, 1, 1))

    def price(self, moves: np.ndarray, in_ticks: bool = False) -> np.ndarray:
        """Open, high, low, close and each channel, as (columns, scenarios, symbols, bars).

        `in_ticks` gives prices as counts of ticks, and adds the tick as a last column.
        """
        _, symbols, bars, fields, _ = moves.shape
        columns = pooled((fields + in_ticks, len(self.cursors), symbols, bars), np.float64)
        _price(self.quotes, self.cursors, moves, np.empty((PATH_ROWS, TILE)), columns.reshape(len(columns), -1))
        return columns
