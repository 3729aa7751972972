"""Buy what a forecast says will rise, and sell what it says will fall."""

from collections.abc import Sequence

import numba
import numpy as np

from synthgen.backtest.market import stacked
from synthgen.backtest.past import Past

SPANS = (1, 5, 21, 63)  # bars over which past returns are summed, to make the features
MEMORY, HORIZON = SPANS[-1], 5
RIDGE, WILDEST = 0.1, 4  # features and outcomes are in standard deviations


def buy_up_sell_down(forecasts: np.ndarray) -> np.ndarray:
    """Equal stakes in the direction of each forecast. NaN is no forecast."""
    made = np.isfinite(forecasts)
    return np.where(made, np.sign(forecasts), 0) / np.maximum(made.sum(-1, keepdims=True), 1)


def forecast(past: Past, lookback: int = 189, coefficients: Sequence[float] | None = None) -> np.ndarray:
    """One ridge regression for all symbols, of the next five bars' return on past returns.

    Without `coefficients`, it is trained anew on the last `lookback` bars.
    """
    returns = np.moveaxis(past.returns[-lookback:], 0, -2)
    fitted = solve(moments(returns)) if coefficients is None else np.asarray(coefficients)
    features = _examples(returns[..., -MEMORY:, :], np.array([MEMORY]))[..., :-1, :]
    forecasts = np.vecdot(features.mT, fitted[..., None, :])
    return buy_up_sell_down(np.where(past.live & (features[..., 0, :] > 0), forecasts, np.nan))


def moments(returns: np.ndarray) -> np.ndarray:
    """The mean products of the features and the outcome. A mean of these trains on several histories at once."""
    examples = _examples(returns, np.arange(returns.shape[-2] - HORIZON, MEMORY - 1, -HORIZON))
    products = examples @ examples.mT
    return products / products[..., :1, :1].clip(1)


def solve(products: np.ndarray) -> np.ndarray:
    ridged = products[..., :-1, :-1] + RIDGE * np.eye(products.shape[-1] - 1)
    return np.linalg.solve(ridged, products[..., :-1, -1:])[..., 0]


def _examples(returns: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(1 + features + outcome, ends × symbols). The features use the returns before each end.

    An example is all zeros if its symbol had not listed by MEMORY bars before, or has not moved since.
    """
    return _tabulate(stacked(returns), ends).reshape(*returns.shape[:-2], len(SPANS) + 2, -1)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _tabulate(returns: np.ndarray, ends: np.ndarray) -> np.ndarray:
    histories, bars, symbols = returns.shape
    examples, scale = np.empty((histories, len(SPANS) + 2, len(ends), symbols)), np.empty(symbols)
    totals, squares = np.zeros((bars + 1, symbols)), np.zeros((bars + 1, symbols))
    for k in range(histories):
        for bar in range(bars):
            for i in range(symbols):
                move = 0.0 if np.isnan(returns[k, bar, i]) else returns[k, bar, i]
                totals[bar + 1, i], squares[bar + 1, i] = totals[bar, i] + move, squares[bar, i] + move**2
        for row, end in enumerate(ends):
            for i in range(symbols):
                variance = (squares[end, i] - squares[end - MEMORY, i]) / MEMORY
                known = variance > 0 and not np.isnan(returns[k, end - MEMORY, i])
                examples[k, 0, row, i], scale[i] = known, 1 / np.sqrt(variance) if known else 0.0
            for column in range(len(SPANS) + 1):
                span = SPANS[column] if column < len(SPANS) else HORIZON
                last, unit = end if column < len(SPANS) else min(end + HORIZON, bars), 1 / np.sqrt(span)
                for i in range(symbols):
                    size = (totals[last, i] - totals[last - span, i]) * unit * scale[i]
                    examples[k, 1 + column, row, i] = min(max(size, -WILDEST), WILDEST)
    return examples
