"""Draws how many stories each bar has, and the noise in their tone."""

import math

import numba
import numpy as np

from synthgen.news.coverage import Coverage

MOST_STORIES = 1e8  # expected of one bar, which keeps a count inside int32
FEW = 16  # expected stories, up to which one uniform number picks the count
ATTENTION, MOOD, MOOD_LEFT = range(3)  # a symbol's spells: their values, and the bars that its mood has left
POOL = 1 << 14


def attention_pool(model: Coverage) -> np.ndarray:
    """Gamma variates with a mean of 1. Picking one is far quicker than drawing one."""
    values = np.random.default_rng(0).gamma(1 / model.attention[1], size=POOL)
    return values / values.mean()


def first_spells(model: Coverage, pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    spells = np.zeros((len(model.places), 3))
    spells[:, ATTENTION] = pool[rng.integers(POOL, size=len(spells))]
    return spells


@numba.njit(cache=True, nogil=True, error_model="numpy")
def draw_stories(
    model: Coverage,
    pool: np.ndarray,
    rng: np.random.Generator,
    spells: np.ndarray,
    season: np.ndarray,
    stir: np.ndarray,
    lean: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The symbol, bar, count and latent tone of each bar with news, by symbol and then time.

    `stir` and `lean` are the returns' parts in rate and tone, as (bars, symbols).
    Numbers are drawn in time order, so how the bars are cut into calls changes nothing.
    """
    bars, symbols = stir.shape
    found, counts, tones = np.zeros(symbols, np.int64), np.empty(stir.size, np.int32), np.empty(stir.size)
    at = np.empty(stir.size, np.int32)
    rates, bursts, levels, noise = model.rate, model.burst, model.level, abs(model.noise[0])
    hazard, swing, mood_span = model.attention[0], math.sqrt(model.mood[1]), -1 / math.log1p(-model.mood[0])
    for bar in range(bars):
        for i in range(symbols):
            pick = rng.random() / hazard
            if pick < 1:
                spells[i, ATTENTION] = pool[int(pick * len(pool))]
            rate, burst = rates[i] * season[bar] * spells[i, ATTENTION] * stir[bar, i], bursts[i]
            if rate <= FEW:
                count = stories_at(rng.random(), rate, burst)
            else:
                count = rng.poisson(min(rng.gamma(1 / burst, burst * rate), MOST_STORIES))
            if count:
                if spells[i, MOOD_LEFT] <= 0:  # spells have no memory, so one that nobody saw need not be drawn
                    spells[i, MOOD] = swing * rng.standard_normal()
                    spells[i, MOOD_LEFT] = mood_span * rng.standard_exponential()
                row = i * bars + found[i]
                at[row], counts[row], found[i] = bar, count, found[i] + 1
                tones[row] = levels[i] + lean[bar, i] + spells[i, MOOD] + noise * rng.standard_normal()
            spells[i, MOOD_LEFT] -= 1
    symbol, rows = np.empty(found.sum(), np.int32), 0
    for i in range(symbols):
        for row in range(i * bars, i * bars + found[i]):
            symbol[rows], at[rows], counts[rows], tones[rows] = i, at[row], counts[row], tones[row]
            rows += 1
    return symbol, at[:rows], counts[:rows], tones[:rows]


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
