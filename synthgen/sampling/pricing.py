"""From log moves to prices on the tick grid, where the quality rules hold by construction."""

import math
from typing import NamedTuple

import numpy as np

from synthgen.sampling.functions import compiled, inlined
from synthgen.sampling.memory import pooled
from synthgen.sampling.parameters import BODY, CHANNEL, GAP, LOWER, UPPER

WALL = 1e100  # a price this many times above or below 1 turns back, so that float64 can always hold it
TILE = 64  # bars priced for one scenario before the next, so that the block's moves stay in cache


class Quotes(NamedTuple):
    """How each symbol is quoted where a run starts, in float64."""

    close: np.ndarray  # (N,): lifted, as in `market.moves`
    softness: np.ndarray  # (N,)
    tick: np.ndarray  # (N, 2): a whole numerator and a power of ten, whose ratio is the tick
    span: np.ndarray  # (N, 2): the fewest and most ticks in a price before the tick scales by ten
    level: np.ndarray  # (N, C): each channel's usual level
    decimals: np.ndarray  # (N, C): the power of ten that makes a channel whole


@inlined
def _growth(move: float) -> float:
    """exp(move), exactly 1 at 0. The series is within 1e-10 where it is used."""
    x = np.float64(move)
    if abs(x) > 0.06:
        return math.exp(x)
    return 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))


@inlined
def _moved(price: float, move: float) -> float:
    return price * _growth(-abs(move) if price > WALL else abs(move) if price < 1 / WALL else move)


@inlined
def _price_tile(quotes: Quotes, i: int, cursor: np.ndarray, moves: np.ndarray, lane: int, out: np.ndarray) -> None:
    """The unrounded price carries on underneath, so a price far below one tick a bar still moves."""
    price, numerator, denominator = cursor[0], cursor[1], cursor[2]
    per_tick, square = denominator / numerator, quotes.softness[i] ** 2
    in_ticks = len(out) > moves.shape[1]
    for t in range(len(moves)):
        if square == 0:
            while price * per_tick < quotes.span[i, 0] and denominator < 1e300:
                denominator, per_tick = denominator * 10, denominator * 10 / numerator
        while (price + square / price if square else price) * per_tick > quotes.span[i, 1]:
            numerator, denominator = (numerator, denominator / 10) if denominator > 1 else (numerator * 10, 1.0)
            per_tick = denominator / numerator
        previous, body = price, moves[t, BODY, lane]
        open_ = _moved(price, moves[t, GAP, lane])
        price = _moved(open_, body)
        close, top, bottom = price, max(open_, price), min(open_, price)
        high, low = top * _growth(moves[t, UPPER, lane]), bottom * _growth(-moves[t, LOWER, lane])
        least = 1.0
        if square:
            previous, open_, close = previous - square / previous, open_ - square / open_, close - square / close
            top, bottom, least = max(open_, close), min(open_, close), -np.inf
            high, low = high - square / high, low - square / low
        # Gaps and wicks are rounded as distances, which keeps one of a single tick from turning into none or two.
        last = max(np.rint(close * per_tick), least)
        first = max(np.rint(previous * per_tick) + np.rint((open_ - previous) * per_tick), least) if body else last
        highest = max(first, last) + np.rint((high - top) * per_tick)
        lowest = max(min(first, last) - np.rint((bottom - low) * per_tick), least)
        if in_ticks:
            out[0, t], out[1, t], out[2, t], out[3, t] = first, highest, lowest, last
            out[len(out) - 1, t] = numerator / denominator
        else:
            out[0, t], out[1, t] = first * numerator / denominator, highest * numerator / denominator
            out[2, t], out[3, t] = lowest * numerator / denominator, last * numerator / denominator
    cursor[0], cursor[1], cursor[2] = price, numerator, denominator
    for c in range(quotes.level.shape[1]):
        decimals = quotes.decimals[i, c]
        for t in range(len(moves)):
            out[CHANNEL + c, t] = np.rint(moves[t, CHANNEL + c, lane] * (quotes.level[i, c] * decimals)) / decimals


@compiled
def _price(quotes: Quotes, cursors: np.ndarray, moves: np.ndarray, columns: np.ndarray) -> None:
    _, scenarios, symbols, bars = columns.shape
    lanes = moves.shape[4]
    for group in range(len(moves)):
        for i in range(symbols):
            for t in range(0, bars, TILE):
                tile = moves[group, i, t : min(t + TILE, bars)]
                for scenario in range(group * lanes, min((group + 1) * lanes, scenarios)):
                    _price_tile(
                        quotes, i, cursors[scenario, i], tile, scenario - group * lanes, columns[:, scenario, i, t:]
                    )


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
        _price(self.quotes, self.cursors, moves, columns)
        return columns
