"""One step of the walk: learn from the past in each arm, then trade the real future."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from synthgen.backtest import forecast
from synthgen.backtest.catalogue import choose
from synthgen.backtest.experiment.protocol import ARMS, LONGEST_EXTRA, TUNED, WARM_UP, Protocol, circular_blocks
from synthgen.backtest.market import Market
from synthgen.backtest.metrics import METRICS, measure
from synthgen.backtest.scenarios import Scenarios
from synthgen.backtest.simulator import Trading, simulate
from synthgen.backtest.strategy import Strategy
from synthgen.dataset.job import Job
from synthgen.market.history import History
from synthgen.market.moves import to_moves
from synthgen.models.training import fit_model


class Evidence(NamedTuple):
    """What some histories say, on average."""

    merits: np.ndarray  # of each candidate
    moments: np.ndarray  # of the forecast's regression


def run_fold(history: History, protocol: Protocol, fold: int) -> dict[str, Any]:
    """Ready for JSON: each arm's choices, and their returns on the fold's bars."""
    bars, trading = protocol.test_bars(len(history.times))[fold], Trading(protocol.cost_bps)
    chosen = learn(history[: bars.start], protocol, protocol.seed + fold)
    future = _closes(history[bars.start - 1 - WARM_UP : bars.stop])
    return {
        "choices": {arm: [x.setting or x.parameters["coefficients"] for x in chosen[arm]] for arm in ARMS},
        "returns": {arm: [simulate(x, future, trading, WARM_UP).returns.tolist() for x in chosen[arm]] for arm in ARMS},
        "benchmark": future.benchmark[WARM_UP:].tolist(),
    }


def learn(past: History, protocol: Protocol, seed: int) -> dict[str, list[Strategy]]:
    """Each arm's strategies."""
    candidates, trading = choose(list(TUNED), search=True), Trading(protocol.cost_bps)
    bars = min(len(past.times), LONGEST_EXTRA)
    model = fit_model(past, protocol.model, seed=seed, effort=protocol.effort)
    scenarios = Scenarios.of(Job.of(model, protocol.scenarios, bars, seed))
    extras = {
        "synthetic": (
            x for some in scenarios.markets(range(protocol.scenarios), closes_only=True) for x in some.apart()
        ),
        "bootstrap": bootstraps(past, protocol.scenarios, bars, seed),
    }
    evidence = {"real": _weigh(candidates, [_closes(past)], trading)}
    for arm, markets in extras.items():
        evidence[arm] = _mean([evidence["real"], _weigh(candidates, markets, trading)])
    return {arm: _best(candidates, found) for arm, found in evidence.items()}


def bootstraps(past: History, count: int, bars: int, seed: int) -> Iterator[Market]:
    """Blocks of whole cross-sections, in the log moves that the generator learns from."""
    moves, real, rng = to_moves(past), _closes(past[-bars:]), np.random.default_rng(seed)
    returns = (np.nan_to_num(moves.gap) + np.nan_to_num(moves.body))[1:]
    for _ in range(count):
        yield replace(real, fields={"close": np.exp(returns[circular_blocks(rng, len(returns), bars)].cumsum(0))})


def _closes(history: History) -> Market:
    return replace(Market.of(history), fields={"close": history.close})


def _weigh(candidates: list[Strategy], markets: Iterable[Market], trading: Trading) -> Evidence:
    def merit(strategy: Strategy, market: Market) -> float:
        metric, sign = TUNED[strategy.family]
        return sign * measure(simulate(strategy, market, trading, WARM_UP), market)[list(METRICS).index(metric)]

    return _mean(
        Evidence(np.array([merit(x, market) for x in candidates]), forecast.moments(market.series["returns"]))
        for market in markets
    )


def _mean(evidence: Iterable[Evidence]) -> Evidence:
    return Evidence(*(np.mean(part, 0) for part in zip(*evidence, strict=True)))


def _best(candidates: list[Strategy], evidence: Evidence) -> list[Strategy]:
    merits = dict(zip(candidates, evidence.merits, strict=True))
    tuned = [max((x for x in candidates if x.family == family), key=merits.__getitem__) for family in TUNED]
    coefficients = forecast.solve(evidence.moments).tolist()
    return [*tuned, replace(choose("forecast")[0], parameters={"coefficients": coefficients})]
