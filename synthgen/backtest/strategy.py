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
from synthgen.backtest.past import Past, reveal, windows
from synthgen.errors import SynthgenError

Rule = Callable[..., Any]
VALUES_AT_ONCE = 1 << 19  # in the windows that one call of a built-in rule is shown


@dataclass(frozen=True, eq=False)
class Strategy:
    rule: Rule  # called as rule(past, **parameters)
    family: str  # the name that all settings of one rule share
    parameters: Mapping[str, Any] = field(default_factory=dict)
    every: int = 1  # bars from one decision to the next; 0 decides once
    warm_up: int = 0  # bars that it needs before its first decision
    windowed: bool = False  # whether it needs only the last warm_up + 1 closes, and takes many such windows at once
    setting: str = ""  # what tells it from the rest of its family
    forecaster: Callable[[Market, int], np.ndarray] | None = None  # trains up to a bar, and gives the forecasts series
    reads_text: bool = False  # whether that needs the headlines themselves

    @property
    def name(self) -> str:
        return f"{self.family}({self.setting})" if self.setting else self.family

    def decide(self, market: Market, start: int) -> tuple[np.ndarray, np.ndarray]:
        """The bars from `start` at whose close it decides, and its weights, (decisions, symbols): NaN for no change."""
        bars = range(start, len(market) - 1, self.every or len(market))
        weights = np.empty((*market.fields["close"].shape[:-2], len(bars), len(market.symbols)))
        if self.windowed:
            length = self.warm_up + 1
            step = max(VALUES_AT_ONCE * len(bars) // (length * weights.size), 1)
            for first in range(0, len(bars), step):
                past = windows(market, bars[first : first + step], length)
                weights[..., first : first + step, :] = self.rule(past, **self.parameters)
        else:
            for history, own in zip(market.apart(), weights.reshape(-1, *weights.shape[-2:]), strict=True):
                _thawed(self._frozen)._ask(history, bars, own)  # anew, so that it remembers nothing of another run
        return np.arange(bars.start, bars.stop, bars.step), weights

    def _ask(self, market: Market, bars: range, weights: np.ndarray) -> None:
        """Fills `weights`, one decision at a time."""
        if self.forecaster:
            market = replace(market, fields={**market.fields, "forecasts": self.forecaster(market, bars.start)})
        silent = np.ones(len(bars), bool)
        for number, past in enumerate(reveal(market, bars)):
            try:
                answer = self.rule(past, **self.parameters)
            except SynthgenError:
                raise
            except Exception as error:
                where = past.times[-1].astype("M8[s]")
                raise SynthgenError(f"{self.name} failed at {where}: {describe(error, self.rule)}. Mend it.") from error
            if answer is not None:
                weights[number], silent[number] = self._in_order(answer, past), False
        unsound = ~np.isfinite(weights) & ~silent[:, None]
        if (faults := unsound & market.series["live"][bars.start : bars.stop : bars.step]).any():
            row, symbol = np.argwhere(faults)[0]
            raise SynthgenError(
                f"{self.name} gave {market.symbols[symbol]} a weight of {weights[row, symbol]} at "
                f"{market.times[bars[row]].astype('M8[s]')}. Give 0 for no position, or None for no change."
            )
        weights[unsound], weights[silent] = 0, np.nan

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
