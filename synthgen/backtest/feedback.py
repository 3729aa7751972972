"""How strategies fare, as statistics that a model's calibration can match."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from synthgen.backtest.catalogue import Named, choose
from synthgen.backtest.market import Market, bars_per_year
from synthgen.backtest.metrics import METRICS, measure
from synthgen.backtest.simulator import Trading, simulate
from synthgen.backtest.strategy import Strategy
from synthgen.errors import SynthgenError
from synthgen.market.history import History
from synthgen.models.misfit import PARTS
from synthgen.models.sample import Sample
from synthgen.models.statistics import Statistic
from synthgen.models.trials import SHORTEST
from synthgen.sampling.parameters import BODY, CHANNEL, LOWER, UPPER

FEWEST_SCORED = 20  # bars after the warm-up, in each part of history
MATCHED = [list(METRICS).index(name) for name in ("sharpe", "beta", "volatility", "var_99", "turnover")]


def strategy_statistics(named: Named | Sequence[Named], history: History) -> list[Statistic]:
    """One group of statistics a strategy. It sees bars alone, under numbered symbols and from a price of 1."""
    strategies = choose(named) if named else []
    longest = min((len(history.times) - 1) // PARTS, SHORTEST) - FEWEST_SCORED
    for strategy in strategies:
        if strategy.warm_up > longest:
            raise SynthgenError(
                f"{strategy.name} warms up for {strategy.warm_up:,} bars, and calibration on this history allows "
                f"{max(longest, 0):,}. Give a longer history, or a strategy with a shorter lookback."
            )
    statistics: list[Statistic] = [partial(_behaviour, strategy, history) for strategy in strategies]
    for strategy in strategies:  # so that a faulty one fails now, not after the training
        recent = Market.of(history[-(longest + FEWEST_SCORED) :])
        strategy.decide(_market(dict(recent.fields), history), strategy.warm_up)
    return statistics


def _behaviour(strategy: Strategy, history: History, sample: Sample) -> np.ndarray:
    """Before costs, which follow from turnover."""
    close = np.where(sample.frame.present, np.exp(sample.whole.cumsum(1, np.float64)), np.nan)
    fields = {"close": close}
    if not strategy.windowed:
        open_, (upper, lower) = close / np.exp(sample.fields[BODY]), np.exp(sample.fields[[UPPER, LOWER]])
        fields |= {"open": open_, "high": np.maximum(open_, close) * upper, "low": np.minimum(open_, close) / lower}
        fields["volume"] = np.where(sample.frame.present, sample.fields[CHANNEL], np.nan)
    market = _market({name: x.T for name, x in fields.items()}, history)
    sharpe, beta, *sizes = measure(simulate(strategy, market, Trading(0), strategy.warm_up), market)[MATCHED]
    return np.r_[sharpe, beta, np.log(np.maximum(sizes, 1e-6))]


def _market(fields: dict[str, np.ndarray], history: History) -> Market:
    bars, symbols = fields["close"].shape
    return Market(tuple(map(str, range(symbols))), history.times[:bars], fields, bars_per_year(history.calendar))
