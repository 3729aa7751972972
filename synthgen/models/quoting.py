"""Where a run's prices start, and the grids that prices and volumes keep to."""

from decimal import Decimal

import numpy as np
import pandas as pd

from synthgen.market.history import History
from synthgen.market.moves import lift
from synthgen.models.seasons import mean_of
from synthgen.models.standard import Bars
from synthgen.sampling.pricing import Quotes

MOST_DECIMALS = 8
VOLUME_DIGITS = 6  # a fractional channel keeps at most this many, at its usual level


def find_quotes(history: History, bars: Bars) -> Quotes:
    close = lift(pd.DataFrame(history.close).ffill().to_numpy()[-1], bars.softness)
    tick = np.array([_fraction(tick) for tick in history.ticks])
    ticks = np.maximum(close + bars.softness**2 / close, history.ticks) / history.ticks
    # A tick turns finer below 100 ticks, or sooner for a price that would hardly move; and never near the start.
    fewest = np.minimum(ticks / 10, np.maximum(100, 1 / np.maximum(mean_of(np.abs(bars.returns)), 1e-6)))
    span = np.column_stack([fewest, np.maximum(100 * ticks, 1e6)])
    decimals = [[*map(_decimals, x.T, level)] for x, level in zip(history.channels.values(), bars.level.T, strict=True)]
    return Quotes(close, bars.softness, tick, span, bars.level, np.ascontiguousarray(np.transpose(decimals)))


def _fraction(tick: float) -> tuple[float, float]:
    exact = Decimal(f"{tick:.12g}")
    denominator = 10 ** max(-int(exact.normalize().as_tuple().exponent), 0)
    return float(exact * denominator), float(denominator)


def _decimals(values: np.ndarray, level: float) -> float:
    values = values[np.isfinite(values)][-2000:]
    for power in 10.0 ** np.arange(MOST_DECIMALS):
        if level * power >= 10**VOLUME_DIGITS or np.allclose(values * power, np.rint(values * power), 0, 1e-4):
            return power
    return 10.0**MOST_DECIMALS
