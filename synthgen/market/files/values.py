"""Telling prices apart by how they behave. Each array is a column's sample, by symbol and then by time."""

from collections.abc import Mapping

import numpy as np

FEWEST_ROWS = 20  # that show a column to stay within others


def is_near(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.mean(np.abs(one - other) < 0.3 * np.abs(other)) > 0.9)


def is_between(low: np.ndarray, values: np.ndarray, high: np.ndarray) -> bool:
    return len(values) > FEWEST_ROWS and bool(np.mean((low <= values) & (values <= high)) > 0.98)


def is_turnover(money: np.ndarray, units: np.ndarray, close: np.ndarray) -> bool:
    """At a price near 1 the two cannot be told apart, and units that look like the price are one."""
    alike = is_near(units, close) or np.mean(np.abs(money - units) <= 0.3 * money) > 0.9
    return is_between(0.8 * units * close, money, 1.25 * units * close) and not alike


def gaps(opens: np.ndarray, closes: np.ndarray) -> float:
    """How far the opens lie from the closes before them."""
    return _distance(opens[1:], closes[:-1])


def bar_order(columns: list[np.ndarray], sure: bool) -> tuple[int, ...] | None:
    """The places of open, high, low and close, if these four columns behave as bars."""
    prices = np.array(columns)
    prices = prices[:, np.isfinite(prices).all(0)]
    if not prices.size or not is_near(prices.min(0), prices.max(0)):
        return None
    tops, bottoms = (prices == prices.max(0)).mean(1), (prices == prices.min(0)).mean(1)
    if min(tops[1], bottoms[2]) > 0.9:
        high, low = 1, 2
    else:
        high, low = int(tops.argmax()), int(bottoms.argmax())
    if high == low or min(tops[high], bottoms[low]) < 0.9:
        return None
    open_, close = (place for place in range(4) if place not in (high, low))
    if not sure and min(np.mean(prices[open_] < prices[close]), np.mean(prices[open_] > prices[close])) < 0.2:
        return None
    close_first = 1.5 * gaps(prices[close], prices[open_]) < gaps(prices[open_], prices[close])
    return (close, high, low, open_) if close_first else (open_, high, low, close)


def missing_prices(known: Mapping[str, np.ndarray], spare: Mapping[int, np.ndarray]) -> dict[str, int]:
    """The spare columns that behave as the high, low or open beside the known prices.

    A high stays above the close by about a bar's move, unlike a quote, a band or a price limit. An open lies within
    the range, nearer to the close before it than to its own, unlike a mean.
    """
    prices, found = dict(known), {}
    close, move = known["close"], gaps(known["close"], known["close"])
    for role, far in (("high", np.inf), ("low", -np.inf)):
        bounds = np.minimum(close, far), np.maximum(close, far)
        wicks = {c: _distance(cells, close) for c, cells in spare.items() if is_between(bounds[0], cells, bounds[1])}
        fitting = [c for c in wicks if 0.3 * move < wicks[c] < 2.5 * move and is_near(spare[c], close)]
        if role not in known and len(fitting) == 1:
            found[role], prices[role] = fitting[0], spare[fitting[0]]
    if not prices.keys() >= {"high", "low"}:
        return {}
    inside = [c for c in spare if c not in found.values() and is_between(prices["low"], spare[c], prices["high"])]
    if "open" not in known and (opens := [c for c in inside if gaps(spare[c], close) < _distance(spare[c], close)]):
        found["open"] = min(opens, key=lambda c: gaps(spare[c], close))
    return found


def _distance(one: np.ndarray, other: np.ndarray) -> float:
    """Capped in each row, so that the step from one symbol to the next counts for little."""
    return float(np.nansum(np.minimum(np.abs(one - other), 0.1 * np.abs(other))))
