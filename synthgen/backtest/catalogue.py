"""Finds strategies by name or in a user's file, and spreads them over the settings asked for."""

import inspect
import itertools
import math
import runpy
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from synthgen.backtest import rules
from synthgen.backtest.forecast import HORIZON, MEMORY, forecast
from synthgen.backtest.forecasters import as_strategy
from synthgen.backtest.strategy import Rule, Strategy, describe
from synthgen.errors import SynthgenError
from synthgen.news.forecasters import FORECASTERS, Forecaster, open_forecaster

Grid = Mapping[str, Any]  # a parameter's value, or a list of those to try
Named = str | Rule | Strategy | Forecaster
MOST_STRATEGIES = 1000
RANGES = {"share": (0, 1), "shrinkage": (0, 1), "target": (0, 10), "leverage": (0, 100), "tilt": (-10, 10)}


class BuiltIn(NamedTuple):
    rule: Rule
    every: int
    search: Grid
    shortest: int = 1  # lookback


BUILT_IN = {
    "buy-and-hold": BuiltIn(rules.buy_and_hold, 0, {}),
    "momentum": BuiltIn(rules.momentum, 21, {"lookback": [21, 63, 126, 252], "share": [0.2, 0.4]}),
    "reversal": BuiltIn(rules.reversal, 5, {"lookback": [2, 5, 21], "every": [5, 21]}),
    "forecast": BuiltIn(forecast, 5, {"lookback": [126, 189, 252]}, MEMORY + HORIZON),
    "volatility-target": BuiltIn(rules.volatility_target, 5, {"lookback": [10, 21, 63], "every": [5, 21]}),
    "markowitz": BuiltIn(rules.markowitz, 63, {"lookback": [63, 252], "shrinkage": [0.1, 0.6]}, 2),
    "minimum-variance": BuiltIn(rules.minimum_variance, 63, {"lookback": [63, 252], "shrinkage": [0.1, 0.6]}, 2),
    "esg-tilt": BuiltIn(rules.esg_tilt, 21, {"tilt": [-0.25, -0.5, -1.0]}),
}


def choose(named: Named | Sequence[Named], grid: Grid | None = None, search: bool = False) -> list[Strategy]:
    """Each strategy at every combination of the values that it takes. `search` adds the built-in grids."""
    found = [_find(x) for x in _listed(named)]
    if not found:
        raise SynthgenError(f"No strategy was named. Choose among {', '.join(BUILT_IN)}, or give FILE.py:FUNCTION.")
    grid, takes = grid or {}, [{"every", *_defaults(x.rule)} if x.every else {*_defaults(x.rule)} for x in found]
    if unknown := sorted(set(grid).difference(*takes)):
        known = ", ".join(sorted(set().union(*takes))) or "nothing"
        raise SynthgenError(f"No strategy has a parameter {unknown[0]!r}. Set what they take: {known}.")
    chosen: dict[str, Strategy] = {}
    for strategy, names in zip(found, takes, strict=True):
        own = dict(BUILT_IN[strategy.family].search) if search and _is_built_in(strategy) else {}
        own |= {name: values for name, values in grid.items() if name in names}
        for variant in _variants(strategy, {name: _listed(values) for name, values in own.items()}):
            if chosen.setdefault(variant.name, variant) is not variant:
                raise SynthgenError(f"Two strategies are both named {variant.name}. Leave one out, or rename it.")
    return list(chosen.values())


def _find(named: Any) -> Strategy:
    if isinstance(named, Strategy):
        return named
    if hasattr(named, "reads_text"):
        return as_strategy(named, type(named).__name__)
    if callable(named):
        return Strategy(named, getattr(named, "__name__", type(named).__name__))
    if named in BUILT_IN:
        return Strategy(BUILT_IN[named].rule, named, every=BUILT_IN[named].every, windowed=named != "esg-tilt")
    if named in FORECASTERS:
        return as_strategy(open_forecaster(named), named)
    file, _, function = str(named).rpartition(":")
    if not file:
        known = ", ".join([*BUILT_IN, *FORECASTERS])
        raise SynthgenError(f"There is no strategy {named!r}. Give FILE.py:FUNCTION, or one of {known}.")
    if not Path(file).is_file():
        raise SynthgenError(f"There is no file {file}. Give the strategy as FILE.py:FUNCTION.")
    sys.path.append(str(Path(file).resolve().parent))  # for the modules beside it
    try:
        rule = runpy.run_path(file).get(function)
    except Exception as error:
        raise SynthgenError(f"Cannot run {file}: {describe(error)}. Mend it.") from error
    if not callable(rule):
        raise SynthgenError(f"{file} has no function {function!r}. Name one that it defines.")
    return Strategy(rule, function)


def _is_built_in(strategy: Strategy) -> bool:
    return any(strategy.rule is entry.rule and strategy.family == name for name, entry in BUILT_IN.items())


def _listed(values: Any) -> list:
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(values) if isinstance(values, list | tuple | range) else [values]


def _defaults(rule: Rule) -> dict[str, Any]:
    return {name: x.default for name, x in list(inspect.signature(rule).parameters.items())[1:]}


def _variants(strategy: Strategy, grid: Mapping[str, Sequence]) -> list[Strategy]:
    """`every` sets the pace of any rule, and a rule that takes `lookback` waits for that many bars."""
    if not 0 < (count := math.prod(map(len, grid.values()))) <= MOST_STRATEGIES:
        raise SynthgenError(f"{strategy.family} has {count:,} settings to try. Give 1 to {MOST_STRATEGIES:,}.")
    variants, defaults = [], _defaults(strategy.rule)
    for values in itertools.product(*grid.values()):
        setting = dict(zip(grid, values, strict=True))
        parameters = {**strategy.parameters, **{name: x for name, x in setting.items() if name in defaults}}
        settled = {"every": strategy.every} | defaults | parameters | setting
        every, lookback = settled["every"], settled.get("lookback")
        _check_bars("every", every, 0)
        if _is_built_in(strategy):
            _check_built_in(strategy.family, settled)
        warm_up = max(strategy.warm_up, lookback if isinstance(lookback, int) else 0)
        label = ", ".join(f"{name}={value}" for name, value in setting.items()) or strategy.setting
        variants.append(replace(strategy, parameters=parameters, every=every, warm_up=warm_up, setting=label))
    return variants


def _check_built_in(family: str, settled: Mapping[str, Any]) -> None:
    if "lookback" in settled:
        _check_bars("lookback", settled["lookback"], BUILT_IN[family].shortest)
    _check_bars("skip", settled.get("skip", 0), 0)
    for name, (low, high) in RANGES.items():
        if not (isinstance(value := settled.get(name, low), int | float) and low <= value <= high):
            raise SynthgenError(f"Cannot use {name}={value!r}. Give a number from {low} to {high}.")


def _check_bars(name: str, value: Any, least: int) -> None:
    if not isinstance(value, int) or value < least:
        raise SynthgenError(f"Cannot use {name}={value!r}. Give a whole number of bars, {least} or more.")
