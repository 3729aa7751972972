"""Draws each bar's stories and their tone: the compiled twin of the model in `coverage`, one series at a time."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numba
import numpy as np

from synthgen.knowledge.streams import bits, uniform
from synthgen.news.coverage import (
    CLIMATE,
    CROWDS,
    GRID,
    JUMP,
    JUMPS_FROM,
    LAGS,
    MOVE,
    QUIETEST,
    SIZE,
    SLOW,
    WILDEST,
    Coverage,
    changes,
)

MOST_STORIES = 1e8  # expected of one bar, which keeps a count inside int32
FEW = 16  # expected stories, up to which a count is an exact quantile
ATTENTION, MOOD, MOOD_ENDS = range(3)  # a series' spells: their values, and the bar at which its mood ends
POOL = 1 << 14
DRAWS = 16  # places in a series' stream for each bar


class Pools(NamedTuple):
    """Picking a variate is far quicker than drawing one."""

    attention: np.ndarray  # gamma, with a mean of 1
    normal: np.ndarray

    @classmethod
    def of(cls, model: Coverage) -> "Pools":
        gamma = np.random.default_rng(0).gamma(1 / model.attention[1], size=POOL)
        return cls(gamma / gamma.mean(), np.array([NormalDist().inv_cdf((k + 0.5) / POOL) for k in range(POOL)]))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def draw_stories(
    model: Coverage,
    pools: Pools,
    keys: np.ndarray,
    spells: np.ndarray,
    earlier: np.ndarray,
    close: np.ndarray,
    phase: np.ndarray,
    origin: int,
    first: int,
    stop: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For bars first..stop: the rows of each (scenario, symbol), and the bar, count and tone of each row.

    Prices are `earlier` and then `close`. They make one move for each of `phase`, from bar `origin` on.
    """
    bars, known, most = stop - first, earlier.shape[2], spells[..., 0].size * (stop - first)
    found, rows = np.zeros(spells.shape[:2], np.int64), 0
    at, counts, tones = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most)
    prices, calm, season = np.empty(len(phase) + 1), 1 / model.phase_scale[phase], model.season[phase[first - origin :]]
    x = np.zeros((4, SLOW + bars + 2 * LAGS), np.float32)  # from SLOW + LAGS bars before the first
    stir, lean = np.empty(bars, np.float32), np.empty(bars, np.float32)
    count_taps, tone_taps = np.argwhere(model.count_taps), np.argwhere(model.tone_taps)
    hazard, swing, mood_span = model.attention[0], math.sqrt(model.mood[1]), -1 / math.log1p(-model.mood[0])
    attentions, normals, quantiles, noise = pools.attention, pools.normal, model.quantiles, abs(model.noise[0])
    for s, i in np.ndindex(found.shape):
        for k in range(known):
            prices[k] = earlier[s, i, k]
        fresh, later = close[s, model.places[i]], prices[known:]
        for k in range(len(fresh)):
            later[k] = fresh[k]
        _fill_channels(x, SLOW + LAGS + origin - first, prices, calm, 1 / model.scale[i], model.centre[:, i])
        _filter(x, count_taps, model.count_taps, stir)
        _filter(x, tone_taps, model.tone_taps, lean)
        key, before, (attention, mood, mood_ends) = bits(keys[s], i), rows, spells[s, i]
        usual, gain, burst, level = model.rate[i], model.gain[i], model.burst[i], model.level[i]
        for k in range(bars):
            bar = first + k
            if uniform(key, DRAWS * bar) < hazard or not bar:
                attention = _pick(attentions, key, DRAWS * bar + 1)
            rate = usual * season[k] * attention * max(1 + gain * stir[k], QUIETEST)
            chance = uniform(key, DRAWS * bar + 2)
            if rate <= FEW:
                count = stories_at(chance, rate, burst)
            else:
                z = _pick(normals, key, DRAWS * bar + 3), _pick(normals, key, DRAWS * bar + 4)
                count = many_stories(chance, z[0], z[1], rate, burst)
            if count:
                if bar >= mood_ends:  # spells have no memory, so one that nobody saw need not be drawn
                    mood = swing * _pick(normals, key, DRAWS * bar + 5)
                    mood_ends = bar - mood_span * math.log(1 - uniform(key, DRAWS * bar + 6))
                latent = level + lean[k] + mood + noise * _pick(normals, key, DRAWS * bar + 7)
                point = min(max(round((latent - GRID[0]) / (GRID[1] - GRID[0])), 0), len(GRID) - 1)
                at[rows], counts[rows] = k, count
                tones[rows] = quantiles[(count >= CROWDS[0]) + (count >= CROWDS[1]), point]
                rows += 1
        spells[s, i, ATTENTION], spells[s, i, MOOD], spells[s, i, MOOD_ENDS] = attention, mood, mood_ends
        found[s, i] = rows - before
    return found, at[:rows], counts[:rows], tones[:rows]


@numba.njit(error_model="numpy")
def _fill_channels(
    x: np.ndarray, offset: int, prices: np.ndarray, calm: np.ndarray, unit: float, centre: np.ndarray
) -> None:
    """Bars outside the scenario stay at 0."""
    moves, sizes, jumps, after = x[MOVE, offset:], x[SIZE, offset:], x[JUMP, offset:], prices[1:]
    usual_move, usual_size, usual_jump = centre
    for k in range(len(calm)):
        move = min(max(changes(prices[k], after[k]) * unit * calm[k], -WILDEST), WILDEST)
        moves[k], sizes[k] = move - usual_move, abs(move) - usual_size
        jumps[k] = max(abs(move) - JUMPS_FROM, 0) - usual_jump
    total, climate = 0.0, x[CLIMATE, offset:]
    for k in range(len(sizes)):
        total += np.float64(sizes[k]) - (sizes[k - SLOW] if k >= SLOW else 0)
        climate[k] = total * (1 / SLOW)


@numba.njit
def _filter(x: np.ndarray, used: np.ndarray, taps: np.ndarray, total: np.ndarray) -> None:
    total[:] = 0
    for number in range(len(used)):
        channel, lag = used[number, 0], used[number, 1]
        tap, shifted = np.float32(taps[channel, lag]), x[channel, SLOW + lag :]
        for k in range(len(total)):
            total[k] += tap * shifted[k]


@numba.njit(inline="always")
def _pick(pool: np.ndarray, key: np.uint64, place: int) -> float:
    return pool[bits(key, place) % np.uint64(POOL)]


@numba.njit(cache=True, error_model="numpy")
def stories_at(uniform: float, rate: float, burst: float) -> int:
    """The negative binomial's quantile."""
    if uniform < 1 - rate:  # the chance of no story is at least this, so most bars need no logarithm
        return 0
    chance, step, count = math.exp(-math.log(1 + burst * rate) / burst), rate / (1 + burst * rate), 0
    while uniform >= chance > 1e-15:  # rounding may leave more of the uniform than the whole tail
        uniform -= chance
        chance *= step * (1 + burst * count) / (count + 1)
        count += 1
    return count


@numba.njit(cache=True, error_model="numpy")
def many_stories(uniform: float, normal: float, other_normal: float, rate: float, burst: float) -> int:
    """Nearly a negative binomial: a gamma by Wilson and Hilferty's cube, then a Poisson by Cornish and Fisher."""
    ninth = burst / (9 + 9 * burst)
    gamma = (1 + burst) * max(1 - ninth + normal * math.sqrt(ninth), 0) ** 3 * uniform**burst
    mean = min(rate * gamma, MOST_STORIES)
    return max(round(mean + math.sqrt(mean) * other_normal + min(mean, 1) * (other_normal**2 - 1) / 6), 0)
