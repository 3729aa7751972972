"""Turns decisions into an account's equity."""

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np

from synthgen.backtest.market import Market, stacked
from synthgen.backtest.strategy import Strategy
from synthgen.errors import SynthgenError


@dataclass(frozen=True)
class Trading:
    """What a trade costs, and when it is made."""

    cost_bps: float = 10.0  # of the value traded: commission and half the spread
    slippage: float = 0.0  # the share of the bar's range, high less low, that each unit traded loses besides
    delay: int = 0  # bars from the close that a decision sees to the close that fills it

    def __post_init__(self) -> None:
        for name, most in {"cost_bps": 1000, "slippage": 1, "delay": 10_000}.items():
            if not 0 <= (value := getattr(self, name)) <= most:
                raise SynthgenError(f"--{name.replace('_', '-')} is {value}. Give a number from 0 to {most:,}.")


class Account(NamedTuple):
    """From the first scored bar on."""

    equity: np.ndarray  # 1 before the first trade, then its value after the trades of each later close
    turnover: np.ndarray  # the sum of all trades, each as a share of equity

    @property
    def returns(self) -> np.ndarray:
        """-1 at ruin, and 0 after it."""
        before = self.equity[..., :-1]
        return np.divide(np.diff(self.equity), before, out=np.zeros(before.shape), where=before > 0)


def simulate(strategy: Strategy, market: Market, trading: Trading, start: int = 0) -> Account:
    bars, weights = strategy.decide(market, start)
    fields = market[start:].fields
    close = stacked(fields["close"])
    slips = stacked(trading.slippage * (fields["high"] - fields["low"])) if trading.slippage else close[:, :0].copy()
    equity, turnover = _trade_each(
        close, slips, trading.cost_bps / 1e4, bars + int(trading.delay) - start, stacked(weights)
    )
    histories = weights.shape[:-2]
    return Account(equity.reshape(*histories, -1), turnover.reshape(histories))


@numba.njit(cache=True, nogil=True)
def _trade_each(
    close: np.ndarray, slips: np.ndarray, rate: float, bars: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    curves, turnover = np.zeros(close.shape[:2]), np.empty(len(close))
    for k in range(len(close)):
        turnover[k] = _trade(close[k], slips[k], rate, bars, weights[k], curves[k])
    return curves, turnover


@numba.njit(inline="always")
def _trade(
    close: np.ndarray, slips: np.ndarray, rate: float, bars: np.ndarray, weights: np.ndarray, curve: np.ndarray
) -> float:
    """Holds units, so weights drift, and gains their changes in price, so a price may pass through zero.

    A symbol with no bar keeps its last value, and its order waits for its next bar. One that never trades again is
    thus as good as cash. Nothing is traded at the last close, which no return follows.
    """
    length, count = close.shape
    units, last, wanted = np.zeros(count), np.zeros(count), np.full(count, np.nan)
    due, values, rates = np.empty(count, np.int64), np.empty(count), np.empty(count)
    equity, turnover, decision = 1.0, 0.0, 0
    for bar in range(length):
        if decision < len(bars) and bars[decision] == bar:
            if not np.isnan(weights[decision, 0]):
                wanted[:] = weights[decision]
            decision += 1
        orders = 0
        for i in range(count):
            price = close[bar, i]
            if np.isnan(price):
                continue
            equity += units[i] * (price - last[i])
            last[i] = price
            if not np.isnan(wanted[i]) and price != 0 and bar < length - 1:
                due[orders], values[i] = i, units[i] * abs(price)
                rates[i] = rate + (slips[bar, i] / abs(price) if len(slips) else 0.0)
                orders += 1
        if orders and equity > 0:
            before = equity
            for _ in range(6):  # weights are shares of the equity that is left once the trades are paid for
                paid = 0.0
                for i in due[:orders]:
                    paid += rates[i] * abs(wanted[i] * equity - values[i])
                equity = max(before - paid, 0.0)
            for i in due[:orders]:
                turnover += abs(wanted[i] * equity - values[i]) / before
                units[i], wanted[i] = wanted[i] * equity / abs(last[i]), np.nan
        if not equity > 0:
            break
        curve[bar] = equity
    curve[0] = 1.0
    return turnover
