"""Draws each company's reports from its scenario's prices."""

import math
from functools import cache
from typing import TYPE_CHECKING

import numba
import numpy as np
import pyarrow as pa

from synthgen.knowledge.parameters import (
    AMOUNTS,
    CASH,
    GROSS,
    GROWTH,
    INTENSITY,
    ISSUANCE,
    NET,
    OPERATING,
    RATIOS,
    SOLVENCY,
    Accounts,
)
from synthgen.knowledge.rows import Closes, month_of, schema_of, start_of, to_batch
from synthgen.knowledge.streams import Draws
from synthgen.market.days import utc_offsets
from synthgen.sampling.tables import Tile

if TYPE_CHECKING:
    from synthgen.models.fitted import FittedModel

CATCH_UP = 0.12  # the share of an unusual valuation that a year's revenue makes up for
WIDEST_GAP = math.log(3)  # between a valuation and the company's usual one
SHARES_RETURN = 0.02  # a year, towards their first number
PRICE, GAP, SHARES, EQUITY = range(RATIOS, RATIOS + 4)  # a company's state, after its ratios' deviations
DAY = np.timedelta64(1, "D")


class Fundamentals:
    def __init__(self, model: "FittedModel", drift: np.ndarray, accounts: Accounts) -> None:
        """`drift` is each symbol's expected log return a year."""
        self.model, self.drift, self.accounts, self.shown = model, drift, accounts, np.flatnonzero(accounts.shown)
        times = dict.fromkeys(("period_end", "timestamp"), model.schema.field("timestamp").type)
        self.schema = schema_of(model, times | {AMOUNTS[column]: pa.float64() for column in self.shown})

    def start(self, block: range, seed: int) -> "_Reporting":
        return _Reporting(self, block, seed)


class _Reporting:
    """A report is made when its period ends, and held back until the first bar on or after the day it is due."""

    def __init__(self, table: Fundamentals, block: range, seed: int) -> None:
        model, accounts = table.model, table.accounts
        self.table, self.months = table, int(accounts.months[0])
        self.draws, self.closes = Draws(block, seed, "fundamentals"), Closes(model, len(block))
        self.drift = table.drift[accounts.symbol] * self.months / 12
        periods = (month_of(model.last_time - accounts.delay * DAY) - accounts.month) // self.months
        self.next = accounts.month + (periods + 1) * self.months
        state = _first_state(accounts, np.log(model.quotes.close[accounts.symbol]), np.abs(periods))
        self.state = np.tile(state, (len(block), 1, 1))
        none = np.empty(0, np.int64)
        self.held: tuple[np.ndarray, ...] = none, none, np.empty((len(AMOUNTS), len(block), 0))

    def __call__(self, tile: Tile) -> pa.RecordBatch:
        accounts, stamps = self.table.accounts, tile.stamps
        made = zip(self.held, self._close_periods(tile), strict=True)
        company, month, amounts = (np.concatenate(parts, axis=-1) for parts in made)
        bar = np.searchsorted(stamps, start_of(month) + accounts.delay[company] * DAY)
        waiting = bar == len(stamps)
        self.held = company[waiting], month[waiting], amounts[..., waiting]
        due = np.flatnonzero(~waiting)[np.argsort(company[~waiting], kind="stable")]
        times = _last_days(month[due], self.table.model.calendar.zone), stamps[bar[due]]
        values = (amounts[column].take(due, axis=1) for column in self.table.shown)
        return to_batch(self.table.schema, tile, accounts.symbol[company[due]], times, values)

    def _close_periods(self, tile: Tile) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Periods are taken by month and then company, so that how the bars are cut into tiles changes nothing."""
        accounts = self.table.accounts
        counts = np.maximum((month_of(tile.stamps[-1]) - self.next) // self.months + 1, 0)
        company, period = np.nonzero(np.arange(counts.max()) < counts[:, None])
        month = self.next[company] + period * self.months
        order = np.argsort(month, kind="stable")
        company, month = company[order], month[order]
        self.next = self.next + counts * self.months
        prices = self.closes.before(tile, accounts.symbol[company], start_of(month))
        amounts = np.empty((len(AMOUNTS), *prices.shape))
        _report(accounts, self.drift, self.state, company, month, prices, self.draws.take(len(month)), amounts)
        return company, month, amounts


def _first_state(accounts: Accounts, price: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """The last real report, faded by the periods between it and the start."""
    deviation = (accounts.last - accounts.usual) * accounts.persistence ** periods[:, None]
    gap = price + accounts.shares - accounts.multiple - accounts.revenue
    gap = gap.clip(-WIDEST_GAP, WIDEST_GAP) * (1 - CATCH_UP * accounts.months / 12) ** periods
    ratios = accounts.usual + deviation
    equity = np.exp(price + accounts.shares - accounts.multiple - gap + ratios[:, INTENSITY]) * ratios[:, SOLVENCY]
    return np.column_stack(
        [deviation, price, gap, np.zeros_like(gap), np.where(abs(equity) > 1e3, np.rint(equity), equity)]
    )


def _last_days(months: np.ndarray, zone: str | None) -> np.ndarray:
    """Local midnight on the day before each month."""
    days = start_of(months) - DAY
    if zone is None:
        return days
    distinct, inverse = np.unique(days, return_inverse=True)
    leads = [_leads(zone, day.year)[day.timetuple().tm_yday - 1] for day in distinct.tolist()]
    return days - np.array(leads, "m8[us]")[inverse]


@cache
def _leads(zone: str, year: int) -> np.ndarray:
    return utc_offsets(zone, year, 0)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _report(
    accounts: Accounts,
    drift: np.ndarray,
    states: np.ndarray,
    company: np.ndarray,
    month: np.ndarray,
    prices: np.ndarray,
    draws: np.ndarray,
    amounts: np.ndarray,
) -> None:
    """Revenue grows with the usual drift, the period's return and a part of the gap; the price is never touched."""
    years, ratios = accounts.months[0] / 12, np.empty(RATIOS)
    for s in range(len(states)):
        for row, i in enumerate(company):
            state, drawn = states[s, i], int(draws[s, row] * len(accounts.surprises))
            move = prices[s, row] - state[PRICE] - drift[i]
            for r in range(RATIOS):
                surprise = accounts.surprises[drawn, r] * accounts.scale[i, r]
                state[r] = accounts.persistence[r] * state[r] + accounts.response[r] * move + surprise
                ratios[r] = accounts.usual[i, r] + state[r]
            growth = accounts.response[GROWTH] * move + CATCH_UP * years * state[GAP]
            growth += accounts.surprises[drawn, GROWTH] * accounts.scale[i, GROWTH]
            issued = accounts.surprises[drawn, ISSUANCE] * accounts.scale[i, ISSUANCE]
            state[SHARES] += accounts.issuance[0] + issued - SHARES_RETURN * years * state[SHARES]
            state[PRICE] = prices[s, row]
            state[GAP] = min(max(state[GAP] + move + issued - growth, -WIDEST_GAP), WIDEST_GAP)

            shares = accounts.shares[i] + state[SHARES]
            size = state[PRICE] + shares - accounts.multiple[i] - state[GAP]
            revenue, assets = math.exp(size + accounts.season[i, month[row] % 12]), math.exp(size + ratios[INTENSITY])
            unit = _unit(max(revenue, assets))
            gross = _rounded(revenue * min(ratios[GROSS], 1), unit)
            operating = min(_rounded(revenue * ratios[OPERATING], unit), gross)
            net, cash = _rounded(revenue * min(ratios[NET], 1), unit), _rounded(revenue * ratios[CASH], unit)
            equity = _rounded(assets * min(ratios[SOLVENCY], 0.99), unit)
            payout = state[EQUITY] + net - equity
            revenue, assets, shares = _rounded(revenue, unit), _rounded(assets, unit), math.exp(shares)
            shares, state[EQUITY] = _rounded(shares, _unit(shares)), equity
            # In the order of AMOUNTS.
            income = revenue, revenue - gross, gross, gross - operating, operating, operating - net, net, cash
            balance = assets, assets - equity, equity, payout, shares, net / shares
            for column, amount in enumerate(income + balance):
                amounts[column, s, row] = amount


@numba.njit(cache=True, inline="always")
def _unit(size: float) -> float:
    """1, or for a far larger or smaller company a power of two. Sums of its multiples are exact in float64."""
    if 2.0**20 <= size < 2.0**47:
        return 1.0
    exponent = math.frexp(size)[1]
    return math.ldexp(1.0, exponent - (47 if size >= 2.0**47 else 21))


@numba.njit(cache=True, inline="always")
def _rounded(amount: float, unit: float) -> float:
    return np.rint(amount / unit) * unit
