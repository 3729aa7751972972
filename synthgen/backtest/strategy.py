"""A strategy is a function from the past to weights:

    def trend(past, lookback=50):
        rising = past.live & (past.close[-1] > past.close[-lookback:].mean(0))
        return rising / len(past.symbols)

A weight is a share of equity, below zero for a short position, and what is left over stays in cash. The function
returns one for each symbol, a mapping or Series by symbol, or None to leave the positions as they are.
"""

import pickle
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np

from synthgen.backtest.market import Market
from synthgen.backtest.past import Past, reveal
from synthgen.errors import SynthgenError

Rule = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Strategy:
    rule: Rule  # called as rule(past, **parameters)
    family: str  # the name that all settings of one rule share
    parameters: Mapping[str, Any] = field(default_factory=dict)
    every: int = 1  # bars from one decision to the next; 0 decides once
    warm_up: int = 0  # bars that it needs before its first decision
    closes_only: bool = False  # whether the other fields, and the tables, may be left unread
    setting: str = ""  # what tells it from the rest of its family
    forecaster: Callable[[Market, int], np.ndarray] | None = None  # trains up to a bar, and gives the forecasts series
    reads_text: bool = False  # whether that needs the headlines themselves

    @property
    def name(self) -> str:
        return f"{self.family}({self.setting})" if self.setting else self.family

    def decide(self, market: Market, start: int) -> tuple[np.ndarray, np.ndarray]:
        """The bars from `start` at whose close it sets weights, and those weights, (decisions, symbols)."""
        fresh = _thawed(self._frozen)  # so that nothing it remembers passes from one run to another
        if fresh.forecaster:
            market = replace(market, fields={**market.fields, "forecasts": fresh.forecaster(market, start)})
        bars = range(start, len(market) - 1, self.every or len(market))
        weights, decided = np.zeros((len(bars), len(market.symbols))), np.zeros(len(bars), bool)
        for number, past in enumerate(reveal(market, bars)):
            try:
                answer = fresh.rule(past, **fresh.parameters)
            except SynthgenError:
                raise
            except Exception as error:
                where = market.times[bars[number]].astype("M8[s]")
                raise SynthgenError(
                    f"{self.name} failed at {where}: {describe(error, fresh.rule)}. Mend it."
                ) from error
            if answer is not None:
                weights[number], decided[number] = self._in_order(answer, past), True
        chosen, weights = np.array(bars, np.int64)[decided], weights[decided]
        if len(faults := np.argwhere(~np.isfinite(weights) & market.series["live"][chosen])):
            row, symbol = faults[0]
            raise SynthgenError(
                f"{self.name} gave {market.symbols[symbol]} a weight of {weights[row, symbol]} at "
                f"{market.times[chosen[row]].astype('M8[s]')}. Give 0 for no position, or None for no change."
            )
        return chosen, np.where(np.isfinite(weights), weights, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        """Functions travel by value, so a worker needs neither the user's file nor their notebook."""
        return _thawed, (self._frozen,)

    @cached_property
    def _frozen(self) -> bytes:
        try:
            return cloudpickle.dumps([getattr(self, part.name) for part in fields(self)])
        except (TypeError, pickle.PicklingError) as error:
            raise SynthgenError(
                f"{self.name} cannot be copied for each run ({error}). Open files and connections inside the function."
            ) from error

    def _in_order(self, answer: Any, past: Past) -> np.ndarray:
        if hasattr(answer, "items"):
            named = dict(answer.items())
            answer = [named.pop(symbol, 0) for symbol in past.symbols]
            if named:
                raise SynthgenError(
                    f"{self.name} gave a weight to {next(iter(named))!r}, which is not in the market. Use past.symbols."
                )
        try:
            return np.asarray(answer, float).reshape(len(past.symbols))
        except (TypeError, ValueError):
            raise SynthgenError(
                f"{self.name} returned a {type(answer).__name__} that is not {len(past.symbols):,} numbers. Return a "
                "weight for each of past.symbols, or a mapping from symbol to weight."
            ) from None


def _thawed(frozen: bytes) -> Strategy:
    return Strategy(*pickle.loads(frozen))


def describe(error: BaseException, rule: Rule | None = None) -> str:
    """An exception in a user's code on one line, with its last place in the rule's own file."""
    source = getattr(getattr(rule, "__code__", None), "co_filename", None)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == source]
    place = f" (line {frames[-1].lineno}, in {frames[-1].name})" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{place}"
