"""A symbol's price step, from its recent traded prices."""

import numba
import numpy as np

CENT = 0.01
_DECIMAL = [float(f"{lead}e{power}") for power in range(-12, 4) for lead in (1, 2, 2.5, 5)]
_STEPS = np.array(sorted({*_DECIMAL, *(2.0**-power for power in range(3, 9))}, reverse=True))


@numba.njit(cache=True, nogil=True)
def find_tick(open_: np.ndarray, high: np.ndarray, low: np.ndarray, close: np.ndarray, bars: int) -> float:
    """From this many of the last bars that have a close; NaN if none has."""
    prices, first = np.empty(4 * bars), 4 * bars
    for bar in range(len(close) - 1, -1, -1):
        if not np.isnan(close[bar]):
            first -= 4
            prices[first], prices[first + 1], prices[first + 2] = open_[bar], high[bar], low[bar]
            prices[first + 3] = close[bar]
            if not first:
                break
    prices, closes = prices[first:], prices[first + 3 :: 4].copy()
    if not len(closes):
        return np.nan
    # The last few bars of adjusted history are still the traded ones.
    seen = max(_coarsest_step(prices, 0.75, 4), _coarsest_step(prices[-80:], 0.95, 12))
    level = np.median(np.abs(closes[-20:])) or 1.0
    if seen >= CENT or seen > 5e-7 * level or (seen == 1e-8 and level < 1):
        return seen  # anything finer is the rounding of adjusted prices
    moves = _sizes(closes[1:] - closes[:-1])
    usual_move = np.median(moves) if len(moves) else np.inf
    return 10.0 ** min(-2.0, np.floor(np.log10(min(usual_move, level / 1000 if level < 1 else CENT))))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _coarsest_step(prices: np.ndarray, share: float, fewest: int) -> float:
    """The largest step that this share of the prices lie on, or zero. Too few distinct prices show none."""
    values = _sizes(prices)
    if not _has_distinct(values, fewest):
        return 0.0
    span = values.max() - values.min()
    for step in _STEPS:
        if step <= span * 1.001:
            misses = 0
            for place in range(len(values)):
                value = values[place]
                noise = 1.3e-7 * value + 5.1e-7 * (value > CENT)  # of float32, printed with six decimals
                misses += abs(value - step * np.rint(value / step)) > min(noise, step / 8)
            if misses <= (1 - share) * len(values) and step <= np.median(values) * 1.001:
                return step
    return 0.0


@numba.njit(cache=True, nogil=True)
def _sizes(values: np.ndarray) -> np.ndarray:
    """Absolute values, without zeros and NaN."""
    sizes, count = np.empty(len(values)), 0
    for value in values:
        sizes[count] = abs(value)
        count += abs(value) > 0
    return sizes[:count]


@numba.njit(cache=True, nogil=True)
def _has_distinct(values: np.ndarray, wanted: int) -> bool:
    seen = [0.0][:0]
    for value in values:
        if value not in seen:
            seen.append(value)
            if len(seen) == wanted:
                return True
    return False
