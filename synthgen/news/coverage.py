"""How news follows a market and comes before it: the model of the sentiment table.

With x the symbol's standardised moves and their sizes, from LAGS bars before to LAGS bars after:

    count ~ NegativeBinomial(rate * season * attention * (1 + gain * count_taps . x), burst)
    tone  = quantiles[count](level + tone_taps . x + mood + noise)

Attention and mood hold for a spell, and are then drawn again.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numba.extending import register_jitable

if TYPE_CHECKING:
    from synthgen.market.calendar import Calendar

LAGS = 5
SLOW = 40  # bars in the mean size that stands for a calm or a wild time
MOVE, SIZE, JUMP, CLIMATE = range(4)  # the channels of x
WILDEST, JUMPS_FROM = 10, 2  # in standard deviations
PHASES = 14
QUIETEST = 0.05  # the least multiple of its usual rate that a symbol's news can fall to
CROWDS = (2, 4)  # counts from which the tone, being a mean, has a narrower distribution
GRID = np.linspace(-5, 5, 641)  # where the quantiles are kept


class Norms(NamedTuple):
    """What is usual for each symbol's returns."""

    scale: np.ndarray  # (symbols,)
    phase_scale: np.ndarray  # (PHASES,)
    centre: np.ndarray  # (3, symbols): the means of MOVE, SIZE and JUMP

    def channels(self, returns: np.ndarray, phase: np.ndarray) -> np.ndarray:
        """(3, bars, symbols), each with a mean of 0."""
        move = (returns * (1 / self.scale) * (1 / self.phase_scale)[phase, None]).astype(np.float32)
        x = np.empty((3, *move.shape), np.float32)
        np.abs(move.clip(-WILDEST, WILDEST, x[MOVE]), x[SIZE])
        np.maximum(x[SIZE] - JUMPS_FROM, 0, out=x[JUMP])
        x -= self.centre[:, None].astype(np.float32)
        return x


class Coverage(NamedTuple):
    places: np.ndarray  # (symbols,): where those that have news stand in the market
    scale: np.ndarray  # this and the next two are Norms
    phase_scale: np.ndarray
    centre: np.ndarray
    rate: np.ndarray  # (symbols,): stories a bar
    season: np.ndarray  # (PHASES,)
    gain: np.ndarray  # (symbols,)
    burst: np.ndarray  # (symbols,): the variance of a rate from bar to bar, over its square
    count_taps: np.ndarray  # (4, 2 * LAGS + 1)
    attention: np.ndarray  # the chance that a spell ends at a bar, and the variance between spells
    level: np.ndarray  # (symbols,)
    tone_taps: np.ndarray
    mood: np.ndarray  # as for attention
    noise: np.ndarray  # (1,): a standard deviation
    quantiles: np.ndarray  # (len(CROWDS) + 1, len(GRID))

    def check(self, market: int) -> None:
        """Raises ValueError unless the arrays fit each other and a market of that many symbols."""
        count, taps = len(self.places), (4, 2 * LAGS + 1)
        shapes = dict.fromkeys(("places", "scale", "rate", "gain", "burst", "level"), (count,)) | {
            **dict.fromkeys(("phase_scale", "season"), (PHASES,)),
            **dict.fromkeys(("attention", "mood"), (2,)),
        }
        others = {"centre": (3, count), "count_taps": taps, "tone_taps": taps, "noise": (1,)}
        for name, shape in (shapes | others | {"quantiles": (len(CROWDS) + 1, len(GRID))}).items():
            if (values := getattr(self, name)).shape != shape or not (np.abs(values) < 1e6).all():
                raise ValueError(f"{name} is malformed")
        positive = (self.scale, self.phase_scale, self.rate, self.season, self.burst, self.attention, self.mood)
        fractions = max(np.abs(self.quantiles).max(), self.attention[0], self.mood[0])
        in_order = self.places.dtype.kind == "i" and (np.diff(self.places, prepend=-1, append=market) > 0).all()
        if not (count and in_order and all((x > 0).all() for x in positive) and fractions <= 1):
            raise ValueError("its numbers are out of range")


@register_jitable
def changes(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Close to the log return, and defined for prices at or below zero."""
    return 2 * (after - before) / (np.abs(after) + np.abs(before) + 1e-300)


def phases(calendar: "Calendar", stamps: np.ndarray) -> np.ndarray:
    """The weekday, or the part of the day. A bar that opens the market, and so takes the night's news, is apart."""
    slot, weekday, opening = calendar.positions(stamps)
    if not calendar.intraday:
        return weekday
    return np.where(opening, 0, 1 + (slot * (PHASES - 1) // calendar.slots).clip(0, PHASES - 2))


def with_climate(channels: np.ndarray) -> np.ndarray:
    """Adds CLIMATE, the mean size over the last SLOW bars. The first SLOW bars only serve as its past."""
    sums = channels[SIZE].cumsum(0, float)
    return np.concatenate([channels[:, SLOW:], [(sums[SLOW:] - sums[:-SLOW]) / SLOW]], dtype=np.float32)


def filtered(x: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """taps . x at every bar that has LAGS bars on each side."""
    total = np.zeros_like(x[0, 2 * LAGS :])
    for channel, lag in np.argwhere(taps):
        total += np.float32(taps[channel, lag]) * x[channel, lag : lag + len(total)]
    return total


def excitement(signal: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return np.maximum(1 + gain * signal, QUIETEST)


def tone_of(latent: np.ndarray, count: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    point = np.rint((latent - GRID[0]) / (GRID[1] - GRID[0])).clip(0, len(GRID) - 1).astype(np.intp)
    return quantiles[np.searchsorted(CROWDS, count, "right"), point]
