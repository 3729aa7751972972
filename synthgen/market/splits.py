"""Adjusting one symbol for splits and dividends, in place, so that its last prices stay the traded ones."""

import numba
import numpy as np

from synthgen.market.options import PRICES

Series = dict[str, np.ndarray]

_WHOLE = np.array([2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100, 200, 1000])
RATIOS = np.concatenate([[5 / 4, 4 / 3, 3 / 2], _WHOLE, 1 / _WHOLE])  # new shares for each old one
SMALLEST_JUMP = 1.22
DEEP = 1 / 8  # reverse splits beyond this come in any whole number
THIN_VOLUME = 1000  # less than this in a usual bar says nothing about a surge
CONTEXT = 20  # sessions that show what is usual before a jump


def apply_adjusted_close(series: Series) -> bool | None:
    """Whether that changed anything; None where the symbol has no usable adjusted close."""
    if "adj_close" not in series or not _is_usable(series["adj_close"], series["close"]):
        return None
    return _scale(*(series[name] for name in (*PRICES, "volume", "adj_close")))


@numba.njit(cache=True, nogil=True)
def _is_usable(adjusted: np.ndarray, close: np.ndarray) -> bool:
    bars = known = negative = 0
    for bar in range(len(close)):
        bars += not np.isnan(close[bar])
        known += (close[bar] > 0) & (adjusted[bar] > 0)
        negative += (close[bar] > 0) & (adjusted[bar] < 0)
    return 2 * known > bars and not negative


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _scale(
    open_: np.ndarray, high: np.ndarray, low: np.ndarray, close: np.ndarray, volume: np.ndarray, adjusted: np.ndarray
) -> bool:
    """A bar with no adjusted close takes the factor of the last bar that has one, or else of the first."""
    factors, factor = np.empty(len(close)), np.nan
    for bar in range(len(close)):
        if close[bar] > 0 and adjusted[bar] > 0:
            if np.isnan(factor):
                factors[:bar] = adjusted[bar] / close[bar]
            factor = adjusted[bar] / close[bar]
        factors[bar] = factor
    changed = False
    for bar in range(len(close)):
        factors[bar] /= factor
        changed |= abs(factors[bar] - 1) >= 1e-6
    if not changed:
        return False
    for bar in range(1, len(close)):
        if max(factors[bar], factors[bar - 1]) > SMALLEST_JUMP * min(factors[bar], factors[bar - 1]):
            jump = factors[bar] / factors[bar - 1]
            ratio, error = _nearest_ratio(jump)
            if error < 0.015 or jump < DEEP:  # anything else is a payout, which leaves the number of shares alone
                for earlier in range(bar):
                    volume[earlier] *= ratio if error < 0.015 else jump
    for prices in (open_, high, low, close):
        for bar in range(len(close)):
            prices[bar] *= factors[bar]
    return True


def find_jumps(series: Series, openings: np.ndarray) -> list[tuple[int, int]]:
    """The first bars of sessions that open far from the close before them, each with that close's bar."""
    return _jumps(series["open"], series["close"], openings)


@numba.njit(cache=True, nogil=True)
def _jumps(open_: np.ndarray, close: np.ndarray, openings: np.ndarray) -> list[tuple[int, int]]:
    jumps, last, reopened = [], -1, False
    for bar in range(len(close)):
        price, reopened = close[bar], reopened | openings[bar]
        if not np.isnan(price):
            if reopened and last >= 0:
                first = open_[bar] if open_[bar] > 0 and open_[bar] != close[last] else price
                if max(first, close[last]) > SMALLEST_JUMP * min(first, close[last]):
                    jumps.append((bar, last))
            last, reopened = bar, False
    return jumps


def split_ratio(
    series: Series, openings: np.ndarray, bar: int, before: int, market: float, unit: str | None
) -> float | None:
    """The split that explains a jump, or None if it is a real move.

    `openings` are the bars that begin sessions, and `market` is the other symbols' move as a ratio. `unit` is
    "week" or "month" for bars longer than a day.
    A split is close to a round ratio, stays, and leaves the market calm. A crash comes with a wide range, a surge of
    volume and rough days after it. The less of that the data can show, the stricter the test.
    """
    open_, high, low, close, volume = (series[name] for name in (*PRICES, "volume"))
    has_open = open_[bar] > 0 and open_[bar] != close[before]
    if unit == "month" and not has_open:  # a month from close to close holds real moves of any size
        return None
    jump = close[before] / (open_[bar] if has_open else close[bar])
    ratio, error = min(_nearest_ratio(jump), _nearest_ratio(jump * market), key=lambda fit: fit[1])
    if jump < DEEP and error > 0.08:
        ratio, error = 1 / round(1 / jump), 0
    size = abs(np.log(ratio))
    at = int(np.searchsorted(openings, bar))
    past, later = openings[max(at - 3 * CONTEXT, 0) : at], np.union1d(openings[at : at + CONTEXT], [bar])
    past, later = past[~np.isnan(close[past])][-CONTEXT:], later[~np.isnan(close[later])][:6]
    usual_move, later_move = (_median(np.abs(np.diff(np.log(close[bars])))) for bars in (past, later))
    last_move = abs(np.log(close[before] / close[max(before - 1, 0)]))
    stays = abs(np.log(close[before] / ratio / _median(close[later]))) < 0.1 + size / 4
    if not (stays and usual_move < size / 8) or len(past) > 5 * len(np.unique(close[past])):
        return None
    widening = np.log(high[bar] / low[bar]) / (_median(np.log(high[past] / low[past])) or np.nan)
    usual_volume = _median(volume[past])
    surge = volume[bar] / max(ratio, 1) / usual_volume if usual_volume >= THIN_VOLUME else np.nan
    if size > 1.3:  # beyond nearly every crash
        is_split = error < 0.12 and not (surge > 5 and widening > 4)
    elif unit and (last_move > size / 3.5 or later_move > size / 7):
        is_split = False  # a long bar blurs a crash's range and volume, but not the wild bars around it
    elif ratio < 1 and surge < 1:  # no share doubles on less than its usual volume
        is_split = error < 0.15
    elif size < 0.35:
        is_split = error < 0.015 and surge < 1.6 and widening < 2 and has_open
    elif has_open and np.isfinite(surge * widening):
        is_split = error < size / 14 and surge < 4 and widening < 5 and surge * widening < 7
    else:
        rough = surge > 2.5 or widening > 3 or abs(market - 1) > 0.04 or later_move > max(3 * usual_move, 0.03)
        rough |= np.isnan(surge) and size < 0.5 and usual_move > 0.012  # a volatile share does lose a third
        is_split = error < size / (12 if np.isfinite(surge) else 18) and not rough
    return ratio if is_split else None


def apply_split(series: Series, bar: int, before: int, ratio: float) -> None:
    if series["open"][bar] == series["close"][before]:  # a vendor's stand-in for the open, and the wick drawn to it
        for name in PRICES[:3]:
            series[name][bar] = np.nan
    for name in PRICES:
        series[name][:bar] /= ratio
    series["volume"][:bar] *= ratio


@numba.njit(cache=True, nogil=True)
def _nearest_ratio(jump: float) -> tuple[float, float]:
    nearest, least = RATIOS[0], abs(np.log(jump / RATIOS[0]))
    for ratio in RATIOS:
        error = abs(np.log(jump / ratio))
        if error < least:
            nearest, least = ratio, error
    return nearest, least


def _median(values: np.ndarray) -> float:
    values = values[np.isfinite(values)]
    return float(np.median(values)) if len(values) else np.nan
