"""Draws ESG scores: at the first bar, and then at the start of each quarter."""

import math
from typing import TYPE_CHECKING

import numba
import numpy as np
import pyarrow as pa

from synthgen.knowledge.parameters import SCORES, Ratings
from synthgen.knowledge.rows import Closes, month_of, schema_of, start_of, to_batch
from synthgen.knowledge.streams import Draws
from synthgen.sampling.tables import Tile

if TYPE_CHECKING:
    from synthgen.models.fitted import FittedModel

LEVEL, PRICE = -2, -1  # a company's state, after its scores' deviations


class Esg:
    def __init__(self, model: "FittedModel", drift: np.ndarray, ratings: Ratings) -> None:
        self.model, self.drift, self.ratings = model, drift, ratings
        scores = [SCORES[score] for score in ratings.score] + [SCORES[-1]] * bool(ratings.summed[0])
        columns = {"timestamp": model.schema.field("timestamp").type, **dict.fromkeys(scores, pa.float64())}
        self.schema = schema_of(model, columns | {"controversy": pa.int32()})

    def start(self, block: range, seed: int) -> "_Rating":
        return _Rating(self, block, seed)


class _Rating:
    def __init__(self, table: Esg, block: range, seed: int) -> None:
        model, ratings = table.model, table.ratings
        self.table, self.draws, self.closes = table, Draws(block, seed, "esg"), Closes(model, len(block))
        self.drift = table.drift[ratings.symbol] / 4
        state = np.column_stack([ratings.last, ratings.level, np.log(model.quotes.close[ratings.symbol])])
        self.state = np.tile(state, (len(block), 1, 1))
        self.quarter = 0  # the next to be rated, counted from 1970

    def __call__(self, tile: Tile) -> pa.RecordBatch:
        ratings, stamps, opening = self.table.ratings, tile.stamps, tile.first_bar == 0
        first, self.quarter = month_of(stamps[0]) // 3 if opening else self.quarter, int(month_of(stamps[-1])) // 3 + 1
        times = stamps[np.searchsorted(stamps, start_of(3 * np.arange(first, self.quarter)))]
        shape = len(tile.scenarios), len(ratings.symbol), len(times)
        symbols, every = ratings.symbol.repeat(len(times)), np.tile(times, shape[1])
        prices = self.closes.before(tile, symbols, every).reshape(shape)
        scores = np.empty((len(self.table.schema) - 3, *shape))
        _rate(ratings, self.drift, self.state, opening, prices, self.draws.take(shape[2], shape[1], 2), scores)
        *values, level = scores.reshape(len(scores), shape[0], -1)
        columns: list[np.ndarray] = [*values, level.astype(np.int32)]
        if (times[1:] == times[:-1]).any():  # a bar longer than a quarter shows its last rating
            kept = np.tile(np.r_[times[1:] != times[:-1], True], shape[1])
            symbols, every, columns = symbols[kept], every[kept], [column[:, kept] for column in columns]
        return to_batch(self.table.schema, tile, symbols, [every], columns)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _rate(
    ratings: Ratings,
    drift: np.ndarray,
    states: np.ndarray,
    opening: bool,
    prices: np.ndarray,
    draws: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Each angle returns slowly to its sector's. A controversy adds to it for as long as it lasts."""
    count, highest = len(ratings.score), ratings.rise.shape[1] - 1
    for s, i, quarter in np.ndindex(prices.shape):
        state = states[s, i]
        if quarter or not opening:
            drawn, chance = int(draws[s, quarter, i, 0] * len(ratings.surprises)), draws[s, quarter, i, 1]
            level = int(state[LEVEL])
            level += int(chance < ratings.rise[i, level]) - int(1 - chance < ratings.fall[i, level])
            pull = ratings.response[0] * (prices[s, i, quarter] - state[PRICE] - drift[i]) / 2
            state[LEVEL], state[PRICE] = min(max(level, 0), highest), prices[s, i, quarter]
            for p in range(count):
                surprise = ratings.surprises[drawn, p] * ratings.scale[i, p]
                state[p] = ratings.persistence[p] * state[p] + pull * ratings.usual[i, p] + surprise
        total = 0.0
        for p in range(count):
            angle = ratings.usual[i, p] + state[p] + ratings.penalty[p] * state[LEVEL]
            hundredths = np.rint(100 * (ratings.floor[p] + ratings.span[p] * math.sin(angle) ** 2))
            scores[p, s, i, quarter], total = hundredths / 100, total + hundredths
        if ratings.summed[0]:
            scores[count, s, i, quarter] = total / 100
        scores[-1, s, i, quarter] = state[LEVEL]
