"""A history in standard units: each symbol's own scale, season and volume trend divided out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from synthgen.market.calendar import Calendar
from synthgen.market.history import History
from synthgen.market.moves import Moves, to_moves
from synthgen.models.seasons import local_mean, log_profile, mean_of, standardised
from synthgen.sampling.parameters import BODY, CHANNEL, GAP, KNOTS, LOWER, SCORE_RANGE, UPPER, Clock, Scales
from synthgen.sampling.sampler import MONTH_SLOTS, read_clock, slot_count

IDLE = 0.02  # of a channel's mean: added before taking logs, so that idle bars do not set its trend
HEADROOM = 1.5  # how far past history's largest move a symbol without price limits may go


@dataclass(frozen=True)
class Bars:
    """History as the kernel would have drawn it."""

    moves: np.ndarray  # (bars, symbols, fields) float32: log moves, then channels' scores; NaN if absent
    clock: Clock
    level: np.ndarray  # (symbols, channels): where each trend ends
    channels: tuple[np.ndarray, ...]  # each over its trend, and 1 where unknown
    amounts: np.ndarray  # as in `Scales`
    softness: np.ndarray

    @classmethod
    def of(cls, history: History, softness: np.ndarray | None = None) -> "Bars":
        moves = to_moves(history, softness)
        relative, levels = zip(*map(_detrend, history.channels.values()), strict=True)
        scores, amounts = zip(*map(_scored, relative), strict=True)
        clock = read_clock(history.calendar, history.times)
        channels = tuple(np.nan_to_num(x.astype(np.float32), nan=1) for x in relative)
        return cls(
            stack_fields(moves, scores), clock, np.stack(levels, 1), channels, np.stack(amounts, 1), moves.softness
        )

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
        sizes[..., CHANNEL:] = np.exp(self.moves[..., CHANNEL:])
        return sizes


def stack_fields(moves: Moves, channels: tuple[np.ndarray, ...]) -> np.ndarray:
    fields = np.stack([moves.gap, moves.body, moves.upper, moves.lower, *channels], -1, dtype=np.float32)
    fields[np.isnan(moves.gap)] = np.nan
    return fields


def _detrend(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A channel over its exponential trend, and the trend's value at each symbol's last bar."""
    unreported = np.nancumsum(values, 0) == 0  # a long run of zeros at the start is a channel not yet reported
    values = np.where(unreported & (unreported.sum(0) > 20) & ~unreported[-1], np.nan, values)
    mean, present = mean_of(values), np.isfinite(values)
    logs = np.log(values + IDLE * mean + (mean == 0))
    time = np.where(present, np.arange(len(values))[:, None], np.nan)
    time -= mean_of(time)
    slope = mean_of(time * logs) / np.maximum(mean_of(time**2), 1)
    trend = np.exp(mean_of(logs) + slope * time)
    return values / trend, np.where(mean > 0, np.exp(mean_of(logs) + slope * np.fmax.reduce(time, initial=0)), 0)


def normal_scores(values: np.ndarray) -> np.ndarray:
    return ndtri((pd.DataFrame(values).rank().to_numpy() - 0.5) / np.maximum(np.isfinite(values).sum(0), 1))


def _scored(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A channel as scores, and the table that maps them back.

    Ranks tame stray values; logs keep apart the busy and idle spells that ranks alone would run together.
    """
    scores = standardised(normal_scores(values) + 2 * standardised(np.log(values + IDLE)).clip(-4, 4))
    knots, amounts = np.linspace(-SCORE_RANGE, SCORE_RANGE, KNOTS + 1), np.zeros((values.shape[1], KNOTS + 1))
    for i, known in enumerate(np.isfinite(values).T):
        if known.any():
            at, ordered = np.sort(scores[known, i]), np.sort(values[known, i])
            if 0 < (idle := np.sum(ordered == 0)) < len(at):  # all zeros share one score: what lands near it is zero
                at[idle - 1] = (at[idle - 1] + at[idle]) / 2
            amounts[i] = np.interp(knots, at, ordered)
    return scores, amounts


def take_symbols(history: History, symbols: np.ndarray) -> History:
    prices = {name: getattr(history, name)[:, symbols] for name in ("open", "high", "low", "close")}
    channels = {name: values[:, symbols] for name, values in history.channels.items()}
    names = tuple(history.symbols[i] for i in symbols)
    return replace(history, symbols=names, channels=channels, ticks=history.ticks[symbols], **prices)


def fit_scales(bars: Bars, history: History) -> Scales:
    sizes = bars.sizes()
    floor = 1e-3 * mean_of(np.abs(bars.moves[..., GAP]) + np.abs(bars.moves[..., BODY]))
    tables = [_tables(sizes[..., f], bars.clock, history.calendar, floor, f < CHANNEL) for f in range(sizes.shape[2])]
    by_kind, by_slot, by_weekday = (np.exp(np.stack(table, -1)) for table in zip(*tables, strict=True))
    scales = Scales(by_kind, by_slot, by_weekday, *[None] * 4)
    unit = scales.units(bars.clock)
    returns = bars.returns / unit[..., BODY]
    returns = np.tanh(returns / (local_mean(np.abs(returns), 40) + 0.05) / 10)
    market = mean_of(returns, 1)[:, None]
    beta = mean_of(returns * market) / np.maximum(mean_of(market**2 + 0 * returns), 1e-12)
    parts = by_kind, by_slot, by_weekday, beta, price_limits(bars), np.ones_like(bars.level), bars.amounts
    return Scales(*(np.ascontiguousarray(x, np.float32) for x in parts))


def _tables(size: np.ndarray, clock: Clock, calendar: Calendar, floor: np.ndarray, ratios: bool) -> list[np.ndarray]:
    """One field's log scales by kind of bar, time of day and weekday."""
    x = np.maximum(size, floor) if ratios else np.log(size)

    def by_kind(x: np.ndarray) -> np.ndarray:
        means = np.stack([mean_of(x[clock.kind == kind], 0, mean_of(x, 0, ratios)) for kind in (0, 1)])
        return np.log(means) if ratios else means

    def without(x: np.ndarray, logs: np.ndarray) -> np.ndarray:
        return x * np.exp(-logs) if ratios else x - logs

    slots, plain = slot_count(calendar), without(x, by_kind(x)[clock.kind])
    local = local_mean(plain, 7 * slots if calendar.intraday else 63 if ratios else 252)  # regimes drown seasons
    plain = np.minimum(plain / np.maximum(local, 1e-6), 12) if ratios else plain - local
    by_slot = np.zeros((slots, x.shape[1]))
    for cycle in (slots,) if calendar.intraday else (MONTH_SLOTS, slots):
        profile = log_profile(without(plain, by_slot[clock.slot]), clock.slot % cycle, cycle, ratios)
        by_slot += profile[np.arange(slots) % cycle]
    by_weekday = log_profile(without(plain, by_slot[clock.slot]), clock.weekday, 7, ratios)
    return [by_kind(without(x, by_slot[clock.slot] + by_weekday[clock.weekday])), by_slot, by_weekday]


def price_limits(bars: Bars) -> np.ndarray:
    """(symbols, 2): a daily limit where extremes pile up against one, else room beyond history's largest move."""
    gap, body, upper, lower = np.moveaxis(bars.moves[..., :CHANNEL], -1, 0)
    reach = np.stack([lower - gap - np.minimum(body, 0), gap + np.maximum(body, 0) + upper], -1)
    usual, reach = mean_of(np.abs(reach)).max(1, keepdims=True), np.nan_to_num(reach)
    largest = reach.max((0, 2))[:, None]
    room = HEADROOM * np.maximum(largest, np.median(largest / (usual + 1e-12)) * usual / 2)

    # A listing or a resumption may pass the limit, so the pile may lie just under the few largest moves.
    walls, tops = np.full(reach.shape[1:], np.nan), np.sort(reach, 0)[-3:].clip(1e-12)
    for wall in tops:
        piled, nearby = ((np.abs(reach / wall - at) < within).sum(0) for at, within in ((1, 0.015), (0.9, 0.085)))
        walls = np.where((piled >= 5) & (piled > nearby / 2) & (wall > 2 * usual), wall, walls)
    if np.isfinite(walls).mean(0).min() >= 0.25:  # the exchange's rule: it binds those that never came near it too
        rule = np.nanmedian(walls, 0)
        walls = np.where(np.isnan(walls) & (tops[0] < 1.015 * rule), rule, walls)
    return np.where(np.isnan(walls), room, walls) * [-1, 1]
