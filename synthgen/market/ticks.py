"""Each symbol's price step, from its recent traded prices."""

import numba
import numpy as np

from synthgen.market.threads import in_threads

CENT = 0.01
_DECIMAL = [float(f"{lead}e{power}") for power in range(-12, 4) for lead in (1, 2, 2.5, 5)]
_STEPS = np.array(sorted({*_DECIMAL, *(2.0**-power for power in range(3, 9))}, reverse=True))


def find_ticks(open_: np.ndarray, high: np.ndarray, low: np.ndarray, close: np.ndarray, bars: int) -> np.ndarray:
    """From each symbol's last `bars` bars among these (symbols, times) prices. Each has at least one."""
    closes = np.full((len(close), bars), np.nan)

    def step_seen(symbol: int) -> float:
        recent = _last_bars(open_[symbol], high[symbol], low[symbol], close[symbol], bars)
        closes[symbol, -len(recent) :] = recent[:, 3]
        # The last few bars of adjusted history are still the traded ones.
        return max(_coarsest_step(recent.ravel(), 0.75, 4), _coarsest_step(recent[-20:].ravel(), 0.95, 12))

    ticks = np.array(in_threads(step_seen, range(len(closes))))
    fine = np.flatnonzero(ticks < CENT)
    seen, level, move = ticks[fine], _medians(np.abs(closes[fine, -20:])), np.abs(np.diff(closes[fine]))
    level[level == 0] = 1
    traded = (seen > 5e-7 * level) | ((seen == 1e-8) & (level < 1))  # anything finer is an adjusted price's rounding
    most = np.fmin(_medians(np.where(move > 0, move, np.nan)), np.where(level < 1, level / 1000, CENT))
    ticks[fine] = np.where(traded, seen, [10.0**power for power in np.floor(np.log10(most)).clip(max=-2).tolist()])
    return ticks


def _medians(rows: np.ndarray) -> np.ndarray:
    """Of each row without its NaN. numpy's own is ten times slower here, and takes seconds to compile in a kernel."""
    counts = np.isfinite(rows).sum(1, keepdims=True)
    return np.take_along_axis(np.sort(rows), np.hstack([(counts - 1) // 2, counts // 2]), 1).mean(1)


@numba.njit(cache=True, nogil=True)
def _last_bars(open_: np.ndarray, high: np.ndarray, low: np.ndarray, close: np.ndarray, bars: int) -> np.ndarray:
    rows, first = np.empty((bars, 4)), bars
    for bar in range(len(close) - 1, -1, -1):
        if not np.isnan(close[bar]):
            first -= 1
            rows[first, 0], rows[first, 1], rows[first, 2], rows[first, 3] = open_[bar], high[bar], low[bar], close[bar]
            if not first:
                break
    return rows[first:]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _coarsest_step(prices: np.ndarray, share: float, fewest: int) -> float:
    """The largest step that this share of the prices lie on, or zero. Too few distinct prices show none."""
    sizes, distinct = np.empty(len(prices)), np.empty(fewest)
    count, kinds, least, most = 0, 0, np.inf, 0.0
    for price in prices:
        size = abs(price)
        if size > 0:
            sizes[count], count, least, most = size, count + 1, min(least, size), max(most, size)
            if kinds < fewest:
                distinct[kinds] = size
                first = 0
                while distinct[first] != size:
                    first += 1
                kinds += first == kinds
    if kinds < fewest:
        return 0.0
    for step in _STEPS:
        if step <= (most - least) * 1.001:
            misses = below = 0
            for place in range(count):
                size = sizes[place]
                noise = 1.3e-7 * size + 5.1e-7 * (size > CENT)  # of float32, printed with six decimals
                misses += abs(size - step * np.rint(size / step)) > min(noise, step / 8)
                below += size * 1.001 < step
            if misses <= (1 - share) * count and 2 * below < count:
                return step
    return 0.0
