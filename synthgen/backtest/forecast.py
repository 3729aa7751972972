"""Buy what a forecast says will rise, and sell what it says will fall."""

from collections.abc import Sequence

import numpy as np

from synthgen.backtest.past import Past
from synthgen.backtest.rules import recent_returns

SPANS = np.array([1, 5, 21, 63])  # bars over which past returns are summed, to make the features
MEMORY, HORIZON = int(SPANS[-1]), 5
RIDGE, WILDEST = 0.1, 4  # features and outcomes are in standard deviations


def buy_up_sell_down(forecasts: np.ndarray) -> np.ndarray:
    """Equal stakes in the direction of each forecast. NaN is no forecast."""
    return np.sign(np.nan_to_num(forecasts)) / max(np.isfinite(forecasts).sum(), 1)


def forecast(past: Past, lookback: int = 189, coefficients: Sequence[float] | None = None) -> np.ndarray:
    """One ridge regression for all symbols, of the next five bars' return on past returns.

    Without `coefficients`, it is trained anew on the last `lookback` bars.
    """
    fitted = solve(moments(past.returns[-lookback:])) if coefficients is None else np.asarray(coefficients)
    usable, returns = recent_returns(past, MEMORY)
    forecasts = np.full(len(usable), np.nan)
    if len(returns) == MEMORY:
        forecasts[usable] = _examples(returns, np.array([MEMORY]))[0, :, :-1] @ fitted
    return buy_up_sell_down(forecasts)


def moments(returns: np.ndarray) -> np.ndarray:
    """The mean products of the features and the outcome. A mean of these trains on several histories at once."""
    ends = np.arange(len(returns) - HORIZON, MEMORY - 1, -HORIZON)
    rows = _examples(np.nan_to_num(returns), ends)[np.isfinite(returns[ends - MEMORY])]
    return rows.T @ rows / max(len(rows), 1)


def solve(products: np.ndarray) -> np.ndarray:
    return np.linalg.solve(products[:-1, :-1] + RIDGE * np.eye(len(products) - 1), products[:-1, -1])


def _examples(returns: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(ends, symbols, 1 + features + outcome), where the features use the returns before each end."""
    totals, squares = (np.vstack([np.zeros(x.shape[1]), x.cumsum(0)]) for x in (returns, returns**2))
    volatility = np.sqrt((squares[ends] - squares[ends - MEMORY]) / MEMORY) + 1e-12
    features = [(totals[ends] - totals[ends - span]) / span**0.5 for span in SPANS]
    outcome = (totals[np.minimum(ends + HORIZON, len(returns))] - totals[ends]) / HORIZON**0.5
    return (np.stack([volatility, *features, outcome], -1) / volatility[..., None]).clip(-WILDEST, WILDEST)
