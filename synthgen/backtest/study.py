"""A whole backtest: history, scenarios or both, made alike enough to compare."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from synthgen.backtest.compare import block_moments
from synthgen.backtest.market import Market, bars_per_year
from synthgen.backtest.metrics import METRICS, measure
from synthgen.backtest.result import Backtest, Real
from synthgen.backtest.runner import Bench, Outcomes, joined, thinned
from synthgen.backtest.scenarios import Scenarios
from synthgen.engines import Engine
from synthgen.errors import SynthgenError
from synthgen.progress import Progress

MOST_STRETCHES = 64


def study(
    bench: Bench, real: Market | None, scenarios: Scenarios | None, engine: Engine, progress: Progress, notes: list[str]
) -> Backtest:
    """At least one of `real` and `scenarios` is given."""
    history = synthetic = None
    if real is not None:
        bench.check(len(real), "the history")
        bars, a_year = len(real), real.bars_per_year
        if scenarios:
            scenarios = _like(bench, real, scenarios, notes)
        history = _on_history(bench, real, scenarios.bars if scenarios else bars)
        notes += _about_history(bench, real, history)
    if scenarios:
        synthetic = bench.run_all(scenarios, engine, progress)
        bars, a_year = scenarios.bars, bars_per_year(scenarios.calendar)
    for where, found in ("history", history.whole if history else None), ("scenarios", synthetic):
        notes += _about_outcomes(bench, found, where) if found else ()
    return Backtest(bench, a_year, bars - bench.warm_up - 1, history, synthetic, tuple(notes))


def _like(bench: Bench, real: Market, scenarios: Scenarios, notes: list[str]) -> Scenarios:
    if not 0.8 < (ratio := bars_per_year(scenarios.calendar) * real.filled / real.bars_per_year) < 1.25:
        raise SynthgenError(
            f"The scenarios have {ratio:.3g} times as many bars a year as the history. Give bars of their interval."
        )
    if real.symbols != scenarios.symbols:
        notes.append("History and the scenarios hold different symbols, so their results differ for that reason too")
    if scenarios.bars > len(real):
        notes.append(f"Scenarios are cut to history's {len(real):,} bars, since results depend on length")
    bench.check(bars := min(scenarios.bars, len(real)), "a scenario")
    listings = _listings(real, _starts(bench, real, bars))
    if real.symbols == scenarios.symbols and ((listings[:, 0] > 0) | (listings[:, 1] < bars - 1)).any():
        notes.append("Symbols that list late or end early in history do so in the scenarios too")
        return replace(scenarios, bars=bars, listings=listings)
    return replace(scenarios, bars=bars)


def _starts(bench: Bench, real: Market, bars: int) -> range:
    """Of history's stretches, the newest first. They overlap by their warm-up alone."""
    starts = range(len(real) - bars, -1, -(bars - bench.warm_up - 1))
    return starts[:: -(-len(starts) // MOST_STRETCHES)]


def _listings(real: Market, starts: range) -> np.ndarray:
    """Each symbol's first and last bar, counted from each of these starts."""
    present = ~np.isnan(real.fields["close"])
    return np.array([present.argmax(0), len(real) - 1 - present[::-1].argmax(0)]) - np.array(starts)[:, None, None]


def _on_history(bench: Bench, real: Market, bars: int) -> Real:
    runs = [(measure(x, real), thinned(x.equity), block_moments(x.returns)) for x in bench.accounts(real)]
    metrics, curves, moments = map(np.array, zip(*runs, strict=True))
    whole = stretches = Outcomes(metrics[None], curves[None])
    if bars < len(real):
        stretches = joined([bench.run(real[start : start + bars]) for start in _starts(bench, real, bars)])
    return Real(real.times[bench.warm_up :], whole, stretches, moments)


def _about_history(bench: Bench, real: Market, history: Real) -> Iterator[str]:
    live = real.series["live"]
    if real.filled < 1:
        yield f"History has {real.filled:.0%} of the bars of its trading hours, and yearly figures count those alone"
    if late := (~live[bench.warm_up]).sum():
        yield f"Symbols not trading at the first decision, which buy-and-hold never buys: {late:,}"
    if ended := (~live[-1]).sum():
        yield f"Symbols that stop trading, and keep their last close as if sold at it: {ended:,}"
    if history.is_cut:
        yield "History is longer than a scenario, so its percentiles are means over stretches of that length"


def _about_outcomes(bench: Bench, found: Outcomes, where: str) -> Iterator[str]:
    values = dict(zip(METRICS, found.metrics.T, strict=True))
    for strategy, total, turnover in zip(bench.strategies, values["total_return"], values["turnover"], strict=True):
        if ruined := (total == -1).sum():
            yield f"{strategy.name} lost everything in {f'{ruined:,} of the ' * (len(total) > 1)}{where}"
        if not turnover.any():
            yield f"{strategy.name} never traded in the {where}"
