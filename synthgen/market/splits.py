"""Adjusting one symbol for splits and dividends, in place, so that its last prices stay the traded ones."""

from collections.abc import Callable

import numba
import numpy as np

from synthgen.market.options import PRICES

Series = dict[str, np.ndarray]

_WHOLE = np.array([2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100, 200, 1000])
RATIOS = np.concatenate([[5 / 4, 4 / 3, 3 / 2], _WHOLE, 1 / _WHOLE])  # new shares for each old one
SMALLEST_JUMP = 1.22
CONTEXT = 20  # sessions that show what is usual before a jump


def apply_adjusted_close(series: Series) -> bool | None:
    """Whether that changed anything; None where the symbol has no usable adjusted close."""
    close, adjusted = series["close"], series.get("adj_close")
    if adjusted is None:
        return None
    known = np.flatnonzero((adjusted > 0) & (close > 0))
    if 2 * len(known) <= np.count_nonzero(~np.isnan(close)) or (adjusted[close > 0] < 0).any():
        return None
    factor = adjusted[known] / close[known]
    factor /= factor[-1]
    if np.abs(factor - 1).max() < 1e-6:
        return False
    steps = factor[1:] / factor[:-1]
    for place in np.flatnonzero(np.maximum(steps, 1 / steps) > SMALLEST_JUMP):
        ratio, error = _nearest_ratio(steps[place])
        if error < 0.015:  # anything else is a payout, which leaves the number of shares alone
            series["volume"][: known[place + 1]] *= ratio
    factor = factor[np.maximum(np.searchsorted(known, np.arange(len(close)), "right") - 1, 0)]
    for name in PRICES:
        series[name] *= factor
    return True


def find_jumps(series: Series, openings: np.ndarray) -> list[tuple[int, int]]:
    """The first bars of sessions that open far from the close before them, each with that close's bar."""
    return _jumps(series["open"], series["close"], openings)


@numba.njit(cache=True, nogil=True)
def _jumps(open_: np.ndarray, close: np.ndarray, openings: np.ndarray) -> list[tuple[int, int]]:
    jumps, last, reopened = [], -1, False
    for bar, price in enumerate(close):
        reopened |= openings[bar]
        if not np.isnan(price):
            if reopened and last >= 0:
                first = open_[bar] if open_[bar] > 0 and open_[bar] != close[last] else price
                if max(first, close[last]) > SMALLEST_JUMP * min(first, close[last]):
                    jumps.append((bar, last))
            last, reopened = bar, False
    return jumps


def split_ratio(
    series: Series, openings: np.ndarray, bar: int, before: int, market: Callable[[], float]
) -> float | None:
    """The split that explains a jump, or None if it is a real move.

    A split is close to a round ratio, stays, and leaves the bar itself calm. A crash comes with a wide range and a
    surge of volume.
    """
    open_, high, low, close, volume = (series[name] for name in (*PRICES, "volume"))
    has_open = open_[bar] > 0 and open_[bar] != close[before]
    jump = close[before] / (open_[bar] if has_open else close[bar])
    past = np.flatnonzero(openings[:bar])[-3 * CONTEXT :]
    past = past[~np.isnan(close[past])][-CONTEXT:]
    usual_move = _median(np.abs(np.diff(np.log(close[past]))))
    ratio, error = min(_nearest_ratio(jump), _nearest_ratio(jump * market()), key=lambda fit: fit[1])
    size = abs(np.log(ratio))
    later = close[bar : bar + 100]
    stays = abs(np.log(close[before] / ratio / _median(later[~np.isnan(later)][:5]))) < 0.1 + size / 4
    if not stays or usual_move > size / 8 or (close[past] > 0).sum() > 5 * len(np.unique(close[past])):
        return None
    widening = (
        np.log(high[bar] / low[bar]) / (_median(np.log(high[past] / low[past])) or np.nan) if has_open else np.nan
    )
    surge = volume[bar] / max(ratio, 1) / (_median(volume[past]) or np.nan)
    if size > 1.3:  # beyond nearly every crash
        return ratio if error < 0.12 and not (surge > 5 and widening > 4) else None
    if size < 0.35:
        return ratio if error < 0.015 and surge < 1.6 and widening < 2 else None
    if np.isnan(surge) and np.isnan(widening):
        return ratio if error < (0.035 if size > 0.5 else 0.01) else None
    limit = (0.05 if size > 0.5 else 0.025) * (1 if has_open else 1.5)
    return ratio if error < limit and not (surge > 4 or widening > 5 or surge * widening > 7) else None


def apply_split(series: Series, bar: int, before: int, ratio: float) -> None:
    if series["open"][bar] == series["close"][before]:  # a vendor's stand-in for the open, and the wick drawn to it
        for name in PRICES[:3]:
            series[name][bar] = np.nan
    for name in PRICES:
        series[name][:bar] /= ratio
    series["volume"][:bar] *= ratio


def _nearest_ratio(jump: float) -> tuple[float, float]:
    errors = np.abs(np.log(jump / RATIOS))
    return float(RATIOS[errors.argmin()]), float(errors.min())


def _median(values: np.ndarray) -> float:
    values = values[np.isfinite(values)]
    return float(np.median(values)) if len(values) else np.nan
