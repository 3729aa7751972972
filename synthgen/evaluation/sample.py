"""Choose what to compare: a bounded sample of history and of the scenarios, alike in symbols, length and holes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from synthgen.errors import SynthgenError
from synthgen.evaluation.checks import listed
from synthgen.evaluation.scenarios import MOST_SCENARIOS, DatasetSource, FrameSource, spread
from synthgen.evaluation.tape import Tape
from synthgen.market.history import History
from synthgen.market.moves import softness_of
from synthgen.market.options import PRICES

MOST_SYMBOLS = 50
MOST_HISTORY = 100_000, 2_000_000  # bars, and bars × symbols
MOST_SCENARIO = 20_000, 400_000
MOST_CELLS = 3_200_000  # of all scenarios together
FEWEST_MOVES = 10  # for a symbol to be compared at all
SHORTEST_HISTORY, SHORTEST_SCENARIO = 240, 100  # bars, for realism to be judged
PARTS = 8  # of history, whose differences give its standard errors
MOST_WIDENING = 3  # of those errors by the spread between scenarios, so that a generator cannot pass by being erratic


@dataclass(frozen=True)
class Sample:
    real: History
    synthetic: list[History]
    softness: np.ndarray  # see `Moves`
    invalid_bars: int
    checked_bars: int
    notes: list[str]

    @property
    def bars(self) -> int:
        return len(self.synthetic[0].times)

    @cached_property
    def history(self) -> Tape:
        return Tape.of(self.real, self.softness)

    @cached_property
    def scenarios(self) -> list[Tape]:
        return [Tape.of(scenario, self.softness) for scenario in self.synthetic]

    @cached_property
    def stretches(self) -> list[Tape]:
        """History in pieces as long as a scenario."""
        count = min(-(-len(self.history) // self.bars), MOST_SCENARIOS)
        return [self.history[k : k + self.bars] for k in spread(len(self.history) - self.bars + 1, count)]

    @cached_property
    def matched(self) -> list[Tape]:
        """The scenarios, each with the holes of a stretch of history; the latest stretches come first."""
        return [tape.masked_like(self.stretches[~(k % len(self.stretches))]) for k, tape in enumerate(self.scenarios)]

    @cached_property
    def parts(self) -> list[Tape]:
        size = len(self.history) // PARTS
        return [self.history[k * size : (k + 1) * size] for k in range(PARTS)]

    @cached_property
    def scale(self) -> np.ndarray:
        """Each symbol's standard deviation of returns in history."""
        return np.nanstd(self.history.returns, 0)

    @property
    def too_short(self) -> str | None:
        if len(self.history) < SHORTEST_HISTORY:
            return f"history has {len(self.history)} bars, and {SHORTEST_HISTORY} are needed"
        if self.bars < SHORTEST_SCENARIO:
            return f"scenarios have {self.bars} bars, and {SHORTEST_SCENARIO} are needed"
        return None

    @property
    def noise_factor(self) -> float:
        """How much noisier an estimate from a scenario's length is than one from all of history."""
        return (len(self.history) / self.bars) ** 0.5

    def standard_error(self, by_part: np.ndarray) -> np.ndarray:
        """Of a statistic over a scenario's length of history, given its value in each part; NaN with under three."""
        error = np.nanstd(by_part, 0, ddof=1) / np.isfinite(by_part).sum(0) ** 0.5 * self.noise_factor
        return np.where(np.isfinite(by_part).sum(0) >= 3, error, np.nan)


def draw_sample(real: History, source: DatasetSource | FrameSource) -> Sample:
    notes: list[str] = []
    real = _comparable(real, source.symbols, notes)
    width = len(real.symbols)
    bars = min(len(real.times), source.affordable_bars, MOST_SCENARIO[0], MOST_SCENARIO[1] // width)
    drawn = list(source.read(min(MOST_CELLS // (bars * width), MOST_SCENARIOS), real.symbols, bars))
    bars = min(len(scenario.times) for scenario in drawn)
    if bars < 2:
        raise SynthgenError("A scenario has fewer than 2 bars, so no move to judge. Generate longer scenarios.")
    _require_same_clock(real, drawn[0].times)
    if bars < source.bars:
        notes.append(f"Only the first {bars:,} of each scenario's {source.bars:,} bars are judged.")
    if bars < len(real.times):
        notes.append(
            f"Scenarios are shorter than history, so they are compared with stretches of it that are {bars:,} bars "
            f"long. That makes the error bands {(len(real.times) / bars) ** 0.5:.1f} times as wide, and a pass easier."
        )

    softness = softness_of(real)
    synthetic = [scenario.as_history(real, softness)[:bars] for scenario in drawn]
    if not (drawn[0].whole_bars and _has_wicks(real)):
        real, *synthetic = (replace(h, open=h.close, high=h.close, low=h.close) for h in (real, *synthetic))
        notes.append("One side has no highs and lows of its own, so closes alone are compared.")
    traded = (real.channels["volume"] > 0).any(0) & ("volume" in drawn[0].fields)
    if not traded.all():
        real, *synthetic = (replace(h, channels={"volume": h.channels["volume"] * traded}) for h in (real, *synthetic))
        notes.append(
            f"Volume is not compared for {listed(np.array(real.symbols)[~traded].tolist(), 5)}: none is given."
        )
    if softness.any():
        names = listed(np.array(real.symbols)[softness > 0].tolist(), 5)
        notes.append(
            f"Prices of {names} reach zero or below, so moves near zero are measured in price, not in percent."
        )
    if not real.present.all():
        notes.append("Bars that history lacks, as before a late listing, are left out of the scenarios too.")
    checked = sum(int(scenario.listed.sum()) for scenario in drawn)
    if absent := sum(scenario.listed.size for scenario in drawn) - checked:
        notes.append(f"The sampled scenarios have no row for {absent:,} of their bars, which are left out.")
    invalid = sum(int(scenario.invalid(softness).sum()) for scenario in drawn)
    return Sample(real, synthetic, softness, invalid, checked, notes)


def _comparable(real: History, generated: tuple[str, ...], notes: list[str]) -> History:
    """The latest bars of a bounded number of the symbols that both sides have."""
    shared = np.flatnonzero(pd.Index(real.symbols).isin(generated))
    if not len(shared):
        raise SynthgenError(
            f"The real bars ({listed(real.symbols, 3)}) and the synthetic ones ({listed(generated, 3)}) share no "
            "symbol. Give the history that the model was fitted on."
        )
    for side, own, other in (("real", real.symbols, generated), ("synthetic", generated, real.symbols)):
        if alone := sorted(set(own) - set(other)):
            notes.append(f"Left out, being in the {side} bars alone: {listed(alone, 5)}.")
    if len(shared) > MOST_SYMBOLS:
        notes.append(f"{MOST_SYMBOLS} of the {len(shared):,} symbols were drawn at random.")
        shared = np.sort(np.random.default_rng(0).choice(shared, MOST_SYMBOLS, replace=False))
    real = _with_symbols(real, shared)
    most = min(MOST_HISTORY[0], MOST_HISTORY[1] // len(shared))
    if len(real.times) > most:
        notes.append(f"Only the latest {most:,} of history's {len(real.times):,} bars are used.")
        real = real[-most:]
    moving = (np.abs(Tape.of(real).returns) > 0).sum(0) >= FEWEST_MOVES
    if not moving.any():
        raise SynthgenError(f"No symbol's real price moves {FEWEST_MOVES} times. Give a longer history.")
    if not moving.all():
        still = listed(np.array(real.symbols)[~moving].tolist(), 5)
        notes.append(f"Left out, having under {FEWEST_MOVES} moves in history: {still}.")
    return _with_symbols(real, np.flatnonzero(moving))


def _with_symbols(history: History, columns: np.ndarray) -> History:
    """Those columns, at the times when any of them has a bar."""
    cells = np.ix_(~np.isnan(history.close[:, columns]).all(1), columns)
    return replace(
        history,
        symbols=tuple(history.symbols[k] for k in columns),
        times=history.times[cells[0][:, 0]],
        channels={"volume": history.channels["volume"][cells]},
        ticks=history.ticks[columns],
        **{name: getattr(history, name)[cells] for name in PRICES},
    )


def _require_same_clock(real: History, times: pd.DatetimeIndex) -> None:
    steps = [pd.Series(stamps).diff().quantile(0.25) for stamps in (real.times, times)]
    if len(times) > 5 and max(steps) > 1.5 * min(steps):
        raise SynthgenError(
            f"Real bars are {steps[0]} apart and synthetic ones {steps[1]}. Give history at the scenarios' interval."
        )
    if real.calendar.intraday and (real.calendar.zone is None) != (times.tz is None):
        raise SynthgenError(
            "Only one side's timestamps have a time zone, so their trading hours cannot be matched. Read the real "
            "bars with the --timezone that the model was fitted with, or with none."
        )


def _has_wicks(history: History) -> bool:
    top, bottom = np.maximum(history.open, history.close), np.minimum(history.open, history.close)
    return bool((history.high > top).any() or (history.low < bottom).any())
