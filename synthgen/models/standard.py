"""A history in standard units: each symbol's own scale, season and volume trend divided out."""

from dataclasses import dataclass

import numpy as np

from synthgen.market.history import History
from synthgen.market.moves import Moves, to_moves
from synthgen.models.seasons import local_mean, log_profile, mean_of
from synthgen.sampling.parameters import BODY, CHANNEL, GAP, IDLE, LOWER, UPPER, Clock, Scales
from synthgen.sampling.sampler import read_clock, slot_count

HEADROOM = 1.5  # how far past history's largest move a symbol without price limits may go


@dataclass(frozen=True)
class Bars:
    """History as the kernel would have drawn it."""

    moves: np.ndarray  # (bars, symbols, fields) float32: log moves, then channels over their trend; NaN if absent
    clock: Clock
    level: np.ndarray  # (symbols, channels): where each trend ends
    softness: np.ndarray

    @classmethod
    def of(cls, history: History, softness: np.ndarray | None = None) -> "Bars":
        moves = to_moves(history, softness)
        relative, levels = zip(*map(_detrend, history.channels.values()), strict=True)
        clock = read_clock(history.calendar, history.times)
        return cls(stack_fields(moves, relative), clock, np.stack(levels, 1), moves.softness)

    @property
    def present(self) -> np.ndarray:
        return np.isfinite(self.moves[..., BODY])

    @property
    def returns(self) -> np.ndarray:
        """Close to close, less the gap before an intraday session."""
        return self.moves[..., BODY] + self.moves[..., GAP] * (1 - self.clock.kind[:, None]).astype(np.float32)

    @property
    def mean_return(self) -> np.ndarray:
        return mean_of(self.moves[..., GAP] + self.moves[..., BODY])

    def sizes(self) -> np.ndarray:
        """What each field's scale measures: the gap, the return, the wicks' excursion (twice) and each channel."""
        sizes = np.abs(self.moves)
        wicks = sizes[..., UPPER] + sizes[..., LOWER]
        sizes[..., UPPER] = sizes[..., LOWER] = np.sqrt(wicks * (wicks + 2 * sizes[..., BODY]))
        sizes[..., BODY] = np.abs(self.returns)
        sizes[..., CHANNEL:] += IDLE
        return sizes


def stack_fields(moves: Moves, channels: tuple[np.ndarray, ...]) -> np.ndarray:
    fields = np.stack([moves.gap, moves.body, moves.upper, moves.lower, *channels], -1, dtype=np.float32)
    fields[np.isnan(moves.gap)] = np.nan
    return fields


def _detrend(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A channel over its exponential trend, and the trend's value at each symbol's last bar."""
    mean, present = mean_of(values), np.isfinite(values)
    logs = np.log(values + IDLE * mean + (mean == 0))
    time = np.where(present, np.arange(len(values))[:, None], np.nan)
    time -= mean_of(time)
    slope = mean_of(time * logs) / np.maximum(mean_of(time**2), 1)
    trend = np.exp(mean_of(logs) + slope * time)
    return values / trend, np.where(mean > 0, np.exp(mean_of(logs) + slope * np.fmax.reduce(time, initial=0)), 0)


def units(scales: Scales, clock: Clock) -> np.ndarray:
    """(bars, symbols, fields): one standard unit."""
    return scales.by_kind[clock.kind] * scales.by_slot[clock.slot] * scales.by_weekday[clock.weekday]


def fit_scales(bars: Bars, history: History) -> Scales:
    sizes, slots = bars.sizes(), slot_count(history.calendar)
    floor = 1e-3 * mean_of(np.abs(bars.moves[..., GAP]) + np.abs(bars.moves[..., BODY]))
    tables = [_tables(sizes[..., f], bars.clock, slots, floor, f < CHANNEL) for f in range(sizes.shape[2])]
    by_kind, by_slot, by_weekday = (np.exp(np.stack(table, -1)) for table in zip(*tables, strict=True))
    scales = Scales(by_kind, by_slot, by_weekday, *[None] * 4)
    unit = units(scales, bars.clock)
    returns = np.tanh(bars.returns / unit[..., BODY] / 10)
    market = mean_of(returns, 1)[:, None]
    beta = mean_of(returns * market) / np.maximum(mean_of(market**2 + 0 * returns), 1e-12)
    levels = np.log((sizes / unit)[..., CHANNEL:])
    extent = np.stack([np.fmin.reduce(levels, initial=0), np.fmax.reduce(levels, initial=0) + 0.3], -1)
    parts = by_kind, by_slot, by_weekday, beta, price_limits(bars), np.ones(extent.shape[:2]), extent
    return Scales(*(np.ascontiguousarray(x, np.float32) for x in parts))


def _tables(size: np.ndarray, clock: Clock, slots: int, floor: np.ndarray, ratios: bool) -> list[np.ndarray]:
    """One field's log scales by kind of bar, time of day and weekday."""
    x = np.maximum(size, floor) if ratios else np.log(size)

    def by_kind(x: np.ndarray) -> np.ndarray:
        means = np.stack([mean_of(x[clock.kind == kind], 0, mean_of(x, 0, ratios)) for kind in (0, 1)])
        return np.log(means) if ratios else means

    def without(x: np.ndarray, logs: np.ndarray) -> np.ndarray:
        return x * np.exp(-logs) if ratios else x - logs

    plain = without(x, by_kind(x)[clock.kind])
    local = local_mean(plain, max(7 * slots, 40))  # calm and wild stretches would drown the seasons
    plain = np.minimum(plain / np.maximum(local, 1e-6), 12) if ratios else plain - local
    by_slot = log_profile(plain, clock.slot, slots, ratios)
    by_weekday = log_profile(without(plain, by_slot[clock.slot]), clock.weekday, 7, ratios)
    return [by_kind(without(x, by_slot[clock.slot] + by_weekday[clock.weekday])), by_slot, by_weekday]


def price_limits(bars: Bars) -> np.ndarray:
    """(symbols, 2): a daily limit where extremes pile up against one, else room beyond history's largest move."""
    gap, body, upper, lower = np.moveaxis(bars.moves[..., :CHANNEL], -1, 0)
    reach = np.nan_to_num(np.stack([lower - gap - np.minimum(body, 0), gap + np.maximum(body, 0) + upper], -1))
    limits = np.repeat(HEADROOM * reach.max((0, 2))[:, None], 2, 1)
    limits = np.maximum(limits, np.median(limits / mean_of(reach).max(1)[:, None]) * mean_of(reach).max(1)[:, None] / 2)
    # A listing or a resumption may pass the limit, so look for the pile just under the few largest moves too.
    largest = -np.sort(-reach, axis=0)[:3]
    for wall in largest[::-1]:
        piled = (np.abs(reach / np.maximum(wall, 1e-12) - 1) < 0.015).sum(0)
        nearby = (np.abs(reach / np.maximum(wall, 1e-12) - 0.9) < 0.085).sum(0)
        limits = np.where((piled >= 5) & (piled > nearby / 2) & (wall > 4 * mean_of(reach)), wall, limits)
    return limits * [-1, 1]
