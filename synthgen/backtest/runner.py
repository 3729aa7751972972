"""Runs strategies on one market, or on every scenario through an engine. Tasks return metrics, never bars."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from synthgen.backtest.market import Market
from synthgen.backtest.metrics import METRICS, measure
from synthgen.backtest.scenarios import Scenarios
from synthgen.backtest.simulator import Account, Trading, simulate
from synthgen.backtest.strategy import Strategy
from synthgen.dataset.plan import ceil_div
from synthgen.engines import Engine
from synthgen.errors import SynthgenError
from synthgen.progress import Progress

CURVES, CURVE_POINTS = 96, 200  # the scenarios whose equity is kept for a report, and at how many bars
MOST_RUNS = 10_000_000  # scenarios × strategies: 720 MB of metrics
TASKS_A_WORKER = 8


class Outcomes(NamedTuple):
    metrics: np.ndarray  # (histories, strategies, METRICS)
    curves: np.ndarray  # (the first few histories, strategies, points): equity at evenly spaced bars


@dataclass(frozen=True)
class Bench:
    """Strategies that trade the same bars on the same terms, so that they can be compared."""

    strategies: tuple[Strategy, ...]
    trading: Trading
    warm_up: int  # the bars before the first decision

    @classmethod
    def of(cls, strategies: list[Strategy], trading: Trading, warm_up: int, bars: int) -> "Bench":
        """Forecasters train on the warm-up, which for them is half the bars unless it is given."""
        if not warm_up and any(strategy.forecaster for strategy in strategies):
            warm_up = bars // 2
        return cls(tuple(strategies), trading, max(warm_up, *(strategy.warm_up for strategy in strategies)))

    @property
    def closes_only(self) -> bool:
        return not self.trading.slippage and all(strategy.windowed for strategy in self.strategies)

    def check(self, bars: int, what: str) -> None:
        if bars < self.warm_up + 2:
            cause = f"the first {self.warm_up:,} go to warming up" if self.warm_up else "a return needs two"
            remedy = ", or a shorter lookback with --set" if self.warm_up else ""
            raise SynthgenError(f"There are {bars:,} bars in {what}, and {cause}. Give more bars{remedy}.")

    def accounts(self, market: Market) -> Iterator[Account]:
        return (simulate(strategy, market, self.trading, self.warm_up) for strategy in self.strategies)

    def run(self, market: Market) -> Outcomes:
        runs = [(measure(account, market), thinned(account.equity)) for account in self.accounts(market)]
        metrics, curves = (np.stack([*map(np.atleast_2d, part)], 1) for part in zip(*runs, strict=True))
        return Outcomes(metrics, curves[: max(CURVES - market.scenarios.start, 0)].copy())

    def run_all(self, scenarios: Scenarios, engine: Engine, progress: Progress) -> Outcomes:
        self.check(scenarios.bars, "a scenario")
        scenarios.check_size(self.closes_only)
        count, plan = scenarios.count, scenarios.plan
        if count * len(self.strategies) > MOST_RUNS:
            raise SynthgenError(
                f"{count:,} scenarios × {len(self.strategies):,} strategies make more than {MOST_RUNS:,} runs. "
                f"Pass --scenarios {MOST_RUNS // len(self.strategies)} or fewer."
            )
        each = min(plan.block * ceil_div(count, plan.block * engine.workers * TASKS_A_WORKER), plan.task_scenarios)
        metrics = np.full((count, len(self.strategies), len(METRICS)), np.nan)
        curves, done = dict[int, np.ndarray](), 0
        with engine(partial(self._task, scenarios, each), ceil_div(count, each)) as results:
            for numbers, found in results:
                metrics[numbers.start : numbers.stop] = found.metrics
                curves.update(zip(numbers, found.curves, strict=False))
                progress("backtest", done := min(done + len(numbers), count), count)
        return Outcomes(metrics, np.array([curves[number] for number in sorted(curves)]))

    def _task(self, scenarios: Scenarios, each: int, task: int) -> Iterator[tuple[range, Outcomes]]:
        numbers = range(scenarios.count)[task * each : (task + 1) * each]
        yield numbers, joined([self.run(market) for market in scenarios.markets(numbers, self.closes_only)])


def joined(outcomes: list[Outcomes]) -> Outcomes:
    return Outcomes(*map(np.concatenate, zip(*outcomes, strict=True)))


def thinned(series: np.ndarray) -> np.ndarray:
    bars = series.shape[-1]
    return series[..., np.linspace(0, bars - 1, min(bars, CURVE_POINTS)).round().astype(int)]
