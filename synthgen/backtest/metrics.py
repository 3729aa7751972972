"""What is measured of a run. There is no risk-free rate."""

import numpy as np

from synthgen.backtest.market import Market
from synthgen.backtest.simulator import Account

METRICS = {  # each one's title, and how it is printed
    "total_return": ("Total return", ".1%"),
    "annual_return": ("Return a year", ".1%"),
    "alpha": ("Alpha", ".1%"),
    "beta": ("Beta", ".2f"),
    "sharpe": ("Sharpe", ".2f"),
    "volatility": ("Volatility", ".1%"),
    "max_drawdown": ("Drawdown", ".1%"),
    "var_99": ("VaR 99%", ".2%"),
    "turnover": ("Turnover", ".1f"),
}
ROUNDING = 1e-14  # returns that differ by less are the same


def measure(account: Account, market: Market) -> np.ndarray:
    """The METRICS, in order along the last axis."""
    returns = account.returns
    found = of_returns(returns, market.benchmark[..., -returns.shape[-1] :], market.bars_per_year)
    found["turnover"] = account.turnover * market.bars_per_year / returns.shape[-1]
    return np.stack([found[name] for name in METRICS], -1)


def of_returns(returns: np.ndarray, benchmark: np.ndarray, bars_per_year: float) -> dict[str, np.ndarray]:
    """Of simple returns along the last axis. Sharpe is 0 where they never vary, as is beta on a flat benchmark."""
    bars = returns.shape[-1]
    equity = np.cumprod(1 + returns, -1)
    mean, usual = returns.mean(-1), benchmark.mean(-1)
    own, apart = returns - mean[..., None], benchmark - usual[..., None]
    deviation, spread = np.sqrt(np.vecdot(own, own) / max(bars - 1, 1)), np.vecdot(apart, apart)
    beta = np.vecdot(own, apart) / np.where(spread > bars * ROUNDING**2, spread, np.inf)
    with np.errstate(over="ignore"):
        annual = equity[..., -1] ** (bars_per_year / bars) - 1
    return {
        "total_return": equity[..., -1] - 1,
        "annual_return": annual,
        "alpha": (mean - beta * usual) * bars_per_year,
        "beta": beta,
        "sharpe": mean / np.where(deviation > ROUNDING, deviation, np.inf) * bars_per_year**0.5,
        "volatility": deviation * bars_per_year**0.5,
        "max_drawdown": 1 - (equity / np.maximum.accumulate(equity, -1).clip(1)).min(-1),
        "var_99": 0 - np.quantile(returns, 0.01, -1),
    }
