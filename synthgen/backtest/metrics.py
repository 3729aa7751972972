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


def measure(account: Account, market: Market) -> np.ndarray:
    """The METRICS, in order."""
    returns = account.returns
    found = of_returns(returns, market.benchmark[len(market) - len(returns) :], market.bars_per_year)
    found["turnover"] = np.array(account.turnover * market.bars_per_year / len(returns))
    return np.array([found[name] for name in METRICS])


def of_returns(returns: np.ndarray, benchmark: np.ndarray, bars_per_year: float) -> dict[str, np.ndarray]:
    """Of simple returns along the last axis. Sharpe is 0 for an account that never moves."""
    bars = returns.shape[-1]
    equity = np.cumprod(1 + returns, -1)
    mean, apart = returns.mean(-1), benchmark - benchmark.mean()
    deviation = np.sqrt(np.square(returns - mean[..., None]).sum(-1) / max(bars - 1, 1))
    beta = returns @ apart / (apart @ apart or np.inf)
    with np.errstate(over="ignore"):
        annual = equity[..., -1] ** (bars_per_year / bars) - 1
    return {
        "total_return": equity[..., -1] - 1,
        "annual_return": annual,
        "alpha": (mean - beta * benchmark.mean()) * bars_per_year,
        "beta": beta,
        "sharpe": mean / np.where(deviation > 0, deviation, np.inf) * bars_per_year**0.5,
        "volatility": deviation * bars_per_year**0.5,
        "max_drawdown": 1 - (equity / np.maximum.accumulate(equity, -1).clip(1)).min(-1),
        "var_99": 0 - np.quantile(returns, 0.01, -1),
    }
