"""Mending one symbol's bars in place. Each kernel returns a count for every line of its notes."""

import numba
import numpy as np

WILD = 8  # a price this many times its neighbours, or this fraction of them, is a misprint
MASK_NOTES = (
    "Bars with a close of zero, left out",
    "Lone closes that are misprints or placeholders, left out",
    "Flat bars with no volume through a suspension, left out",
)
MEND_NOTES = (
    "Missing opens set to the previous close",
    "Missing highs or lows set to the open or close",
    "Misprinted opens, highs or lows, replaced",
    "Bars with high below low, swapped",
    "Ranges widened to hold the open and close",
)
CHANNEL_NOTES = {
    "volume": "Missing or negative volumes set to zero",
    "open_interest": "Missing open interest carried forward",
}


def mask_false_bars(
    high: np.ndarray, low: np.ndarray, close: np.ndarray, volume: np.ndarray, signed: bool, longest_rest: int
) -> tuple[int, int, int]:
    """Removes the closes that stand for no trading. Zero is a real price only where prices are `signed`."""
    if _is_plain(high, low, close, volume, longest_rest):  # then the slow kernel is not even compiled
        return 0, 0, 0
    return _mask(high, low, close, volume, signed, longest_rest)


@numba.njit(cache=True, nogil=True)
def _mask(
    high: np.ndarray, low: np.ndarray, close: np.ndarray, volume: np.ndarray, signed: bool, longest_rest: int
) -> tuple[int, int, int]:
    zeros = spikes = 0
    bars, size = np.empty(len(close), np.int32), 0
    for bar, price in enumerate(close):
        if price == 0 and not signed:
            close[bar], zeros = np.nan, zeros + 1
        elif not np.isnan(price):
            if size > 1:
                last = bars[size - 1]
                if _is_spike(close[bars[size - 2]], close[last], price, high[last], low[last]):
                    close[last], size, spikes = np.nan, size - 1, spikes + 1
            bars[size], size = bar, size + 1
    rests, run = [], 0
    for place in range(1, size + 1):
        bar = bars[min(place, size - 1)]
        if place < size and not (volume[bar] > 0 or high[bar] > low[bar]) and close[bar] == close[bars[place - 1]]:
            run += 1
        elif run:
            if run > longest_rest:
                rests.append((place - run, place))
            run = 0
    flat = sum([stop - start for start, stop in rests])
    if flat >= size - 2:  # a constant price is for the model to refuse
        return zeros, spikes, 0
    for start, stop in rests:
        close[bars[start:stop]] = np.nan
    return zeros, spikes, flat


@numba.njit(cache=True, nogil=True)
def _is_plain(high: np.ndarray, low: np.ndarray, close: np.ndarray, volume: np.ndarray, longest_rest: int) -> bool:
    """A quick look that clears most symbols: no close at or below zero, no wild step and no long rest."""
    previous, run = np.nan, 0
    for bar in range(len(close)):
        price = close[bar]
        if not np.isnan(price):
            run = 0 if volume[bar] > 0 or high[bar] > low[bar] else (run + 1) * (price == previous)
            if price <= 0 or price > WILD * previous or WILD * price < previous or run > longest_rest:
                return False
            previous = price
    return True


@numba.njit(cache=True, nogil=True)
def _is_spike(before: float, close: float, after: float, high: float, low: float) -> bool:
    """A close far from two neighbours that agree. Below zero it must also lie outside its range, or be as -999 is."""
    if not abs(after - before) < 0.25 * before:
        return False
    if close < 0:
        return low > 0 or (close % 1 == 0 and not high > low)
    return _is_wild(close, before, after)


@numba.njit(cache=True, nogil=True)
def mend_prices(
    open_: np.ndarray, high: np.ndarray, low: np.ndarray, close: np.ndarray, signed: bool
) -> tuple[int, int, int, int, int]:
    """Gives every bar four prices in order, and every other time none."""
    opens = wicks = misprints = swapped = widened = 0
    previous = np.nan
    for bar in range(len(close)):
        first, top, bottom, price = open_[bar], high[bar], low[bar], close[bar]
        if bottom <= first <= top and bottom <= price <= top and top < WILD * bottom:  # nearly every bar
            previous = price
            continue
        if np.isnan(price):
            open_[bar] = high[bar] = low[bar] = np.nan
            continue
        previous = price if np.isnan(previous) else previous
        if np.isnan(first):
            first, opens = min(max(previous, bottom), top) if 0 < bottom <= top else previous, opens + 1
        elif not signed and _is_wild(first, price, previous):
            first, misprints = previous, misprints + 1
        if not signed and (_is_wild(top, first, price) or _is_wild(bottom, first, price)):
            top = max(first, price) if _is_wild(top, first, price) else top
            bottom = min(first, price) if _is_wild(bottom, first, price) else bottom
            misprints += 1
        if np.isnan(top) or np.isnan(bottom):
            top = max(first, price) if np.isnan(top) else top
            bottom = min(first, price) if np.isnan(bottom) else bottom
            wicks += 1
        if top < bottom:
            top, bottom, swapped = bottom, top, swapped + 1
        widened += top < max(first, price) or bottom > min(first, price)
        open_[bar], high[bar], low[bar] = first, max(top, first, price), min(bottom, first, price)
        previous = price
    return opens, wicks, misprints, swapped, widened


@numba.njit(cache=True, nogil=True)
def _is_wild(price: float, one: float, other: float) -> bool:
    return price > WILD * max(one, other) or WILD * price < min(one, other)


@numba.njit(cache=True, nogil=True)
def mend_channel(values: np.ndarray, close: np.ndarray, carry: bool) -> tuple[int, bool]:
    """Gives every bar a value of zero or more. Returns the number mended, and whether any is above zero."""
    mended, last, filled = 0, 0.0, False
    for bar in range(len(values)):
        value = values[bar]
        if np.isnan(close[bar]):
            values[bar] = np.nan
        elif value >= 0:
            last, filled = value, filled | (value > 0)
        else:
            values[bar], mended = last * carry, mended + 1
    return mended, filled
