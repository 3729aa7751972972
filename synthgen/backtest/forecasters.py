"""A news forecaster as a strategy: it trains on the warm-up, then buys up and sells down."""

from functools import partial

import numpy as np

from synthgen.backtest.forecast import buy_up_sell_down
from synthgen.backtest.market import Market
from synthgen.backtest.past import Past, reveal
from synthgen.backtest.strategy import Strategy
from synthgen.errors import SynthgenError
from synthgen.news.forecasters import Forecaster


def as_strategy(forecaster: Forecaster, name: str) -> Strategy:
    return Strategy(_follow, name, forecaster=partial(_forecasts, forecaster), reads_text=forecaster.reads_text)


def _follow(past: Past) -> np.ndarray:
    return buy_up_sell_down(np.where(past.live, past.series["forecasts"][-1], np.nan))


def _forecasts(forecaster: Forecaster, market: Market, start: int) -> np.ndarray:
    """All at once, which is hundreds of times quicker. The first row that is used is checked without its future."""
    from synthgen.news.forecasters.evidence import Evidence

    evidence = market.evidence
    if evidence is None:
        table = next(reveal(market, [len(market) - 1])).table("sentiment")
        evidence = Evidence.of_table(market.symbols, market.times, market.fields["close"], table)
    forecasts = forecaster.fit(training := evidence[: start + 1]).predict(evidence)
    blind, rounding = forecaster.predict(training)[-1], 1e-3 * np.nanmax(np.abs(forecasts[start]), initial=0)
    if not np.allclose(forecasts[start], blind, atol=rounding, equal_nan=True):
        raise SynthgenError(f"{type(forecaster).__name__} sees the future: later bars change its forecasts. Mend it.")
    return forecasts
