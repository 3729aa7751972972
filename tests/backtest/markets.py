"""Small markets given price by price."""

import numpy as np
import pandas as pd

from synthgen.backtest.market import Market


def market_of(close, tables=None, **fields):
    """Weekdays from 2021-01-04, for symbols A, B, ..."""
    close = np.array(close, float).reshape(len(close), -1)
    times = pd.bdate_range("2021-01-04", periods=len(close), unit="us").to_numpy()
    fields = {"close": close} | {name: np.array(x, float).reshape(close.shape) for name, x in fields.items()}
    return Market(tuple(chr(ord("A") + k) for k in range(close.shape[1])), times, fields, 252, tables or {})


def random_prices(bars, symbols, seed=0):
    rng = np.random.default_rng(seed)
    returns = rng.normal(0.0004, 0.01, (bars, 1)) + rng.normal(0, rng.uniform(0.005, 0.02, symbols), (bars, symbols))
    return rng.uniform(20, 200, symbols) * np.exp(returns.cumsum(0))
