"""Runs any model's dynamics, block by block and chunk by chunk, into Arrow batches."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthgen.influence.graph import InfluenceGraph
from synthgen.market.calendar import Calendar
from synthgen.market.options import PRICES
from synthgen.sampling.batches import Assembler, strings
from synthgen.sampling.controls import Controls
from synthgen.sampling.course import Course, Dynamics, Stretch, draw_moves
from synthgen.sampling.devices import check_device
from synthgen.sampling.layout import BLOCK, CHUNK_ROWS, block_scenarios, chunk_bars, lanes_for
from synthgen.sampling.noise import Noise
from synthgen.sampling.parameters import BODY, CHANNEL, Clock, Stress
from synthgen.sampling.pricing import Pricer, Quotes
from synthgen.sampling.waves import Waves

WARM_UP = 2000  # bars run and thrown away to reach the long-run state
MONTH_SLOTS = 20  # working days, counted from the nearer end of the month
MOST_SLOTS = 1440  # finer times of day share a seasonal scale
_SHARING = threading.Lock()


class Growth(NamedTuple):
    """Each symbol's long-run log return a bar."""

    mean: np.ndarray  # history's
    variance: np.ndarray
    moving: np.ndarray  # the share of bars that move at all, and so carry the drift


def slot_count(calendar: Calendar) -> int:
    return min(calendar.slots, MOST_SLOTS) if calendar.intraday else 12 * MONTH_SLOTS


def read_clock(calendar: Calendar, stamps: np.ndarray) -> Clock:
    """A slot is a time of day or, for slower bars, a working day of the year: rolls and results keep to those."""
    slot, weekday, opening = calendar.positions(stamps)
    if calendar.intraday:
        slot = np.minimum(slot, calendar.slots - 1) * slot_count(calendar) // calendar.slots
    else:
        day, month = stamps.astype("M8[D]"), stamps.astype("M8[M]")
        past, left = np.busday_count(month, day), np.busday_count(day + 1, month + 1)
        slot = month.view(np.int64) % 12 * MONTH_SLOTS + np.where(past <= left, past, MONTH_SLOTS - 1 - left).clip(0)
    return Clock(*(np.ascontiguousarray(x, np.int64) for x in (opening & calendar.intraday, slot, weekday)))


@dataclass(frozen=True, eq=False)
class Sampler:
    """Everything that generation needs."""

    calendar: Calendar
    graph: InfluenceGraph
    channels: tuple[str, ...]
    last_time: np.datetime64
    quotes: Quotes
    growth: Growth
    dynamics: Dynamics

    @property
    def symbols(self) -> tuple[str, ...]:
        return self.graph.symbols

    @cached_property
    def schema(self) -> pa.Schema:
        whole = ((self.quotes.decimals == 1) & (self.quotes.level < 1e14)).all(0)  # and safely inside int64
        columns = {
            "scenario": pa.int32(),
            "symbol": pa.dictionary(pa.int32(), pa.string()),
            "timestamp": pa.timestamp("us", self.calendar.zone),
            **dict.fromkeys(PRICES, pa.float64()),
            **{name: pa.int64() if whole[c] else pa.float64() for c, name in enumerate(self.channels)},
        }
        return pa.schema([pa.field(name, kind, nullable=False) for name, kind in columns.items()])

    @cached_property
    def tick_schema(self) -> pa.Schema:
        """The same bars with prices as whole ticks, and each bar's tick."""
        fields = [f.with_name(f"{f.name}_ticks").with_type(pa.int64()) if f.name in PRICES else f for f in self.schema]
        return pa.schema([*fields, pa.field("tick", pa.float64(), nullable=False)])

    def check(self, bars: int, controls: Controls) -> None:
        controls.check(self.symbols, bars)
        self.calendar.stamps(self.last_time, bars - 1, bars)

    def block(self, bars: int, controls: Controls, most_rows: int = CHUNK_ROWS) -> int:
        """The scenarios in one batch."""
        return block_scenarios((bars + self._warm_up() * controls.long_run) * len(self.symbols), most_rows)

    def batches(
        self,
        scenarios: range,
        bars: int,
        seed: int,
        controls: Controls | None = None,
        in_ticks: bool = False,
        device: str = "cpu",
        out_of: int | None = None,
        block: int | None = None,
    ) -> Iterator[pa.RecordBatch]:
        """For each `block` of scenarios in turn, its chunks of bars, with rows by scenario, symbol and time.

        A torch device must know the whole run's scenarios, `out_of`, to give each part of it the same bars.
        """
        controls, schema = controls or Controls(), self.tick_schema if in_ticks else self.schema
        check_device(device, neural=hasattr(self.dynamics, "start_on"))
        self.check(bars, controls)
        rows, block = bars * len(self.symbols), block or self.block(bars, controls)
        if device == "cpu":
            course = self.course(bars, seed, controls)
        else:
            with _SHARING:
                waves = _shared_waves(self, bars, seed, controls, device, out_of or scenarios.stop)
            course = waves.course
        assembler = Assembler(schema, self._names)
        for first in range(0, len(scenarios), block):
            count = len(numbers := scenarios[first : first + block])
            if device == "cpu":
                drawn = course.moves(course.dynamics.start(count, lanes_for(count, rows)), numbers)
            else:
                drawn = waves.moves(numbers)
            pricer = Pricer(self.quotes, count)
            for stretch, moves in zip(course.stretches(), drawn, strict=True):
                yield assembler.batch(numbers, stretch.stamps, pricer.price(moves, in_ticks))

    def course(self, bars: int, seed: int, controls: Controls) -> Course:
        count, drift, jolts = len(self.symbols), self.drift(controls), controls.jolts(self.graph)

        @lru_cache(8)
        def stretch(start: int, stop: int, shocked: bool) -> Stretch:
            stamps = self.calendar.stamps(self.last_time, start, stop)
            stress = Stress(np.float32(controls.volatility), drift, np.zeros((stop - start, count), np.float32))
            for bar in filter(range(start, stop).__contains__, jolts if shocked else ()):
                stress.jolts[bar - start] = jolts[bar]
            return Stretch(stamps, read_clock(self.calendar, stamps), stress)

        dynamics, warm_up = self._correlated(controls.correlation), self._warm_up() * controls.long_run
        return Course(dynamics, stretch, seed, warm_up, bars, chunk_bars(count), count, CHANNEL + len(self.channels))

    def _correlated(self, multiple: float) -> Dynamics:
        """Correlation feeds on its own past, so the loadings that give the multiple asked for are found by trial."""
        if multiple in (0, 1) or len(self.symbols) == 1:
            return self.dynamics if multiple else self.dynamics.correlated(0)
        if multiple not in self._loading_multiples:
            plain = self._mean_correlation(self.dynamics)
            low, high = min(multiple, 1) / 1.5, max(multiple, 1) * 1.5
            for _ in range(7 if plain > 0.02 else 0):
                middle = (low + high) / 2
                short = self._mean_correlation(self.dynamics.correlated(middle)) < multiple * plain
                low, high = (middle, high) if short else (low, middle)
            self._loading_multiples[multiple] = (low + high) / 2 if plain > 0.02 else multiple
        return self.dynamics.correlated(self._loading_multiples[multiple])

    @cached_property
    def _loading_multiples(self) -> dict[float, float]:
        return {}

    def _mean_correlation(self, dynamics: Dynamics) -> float:
        count = len(self.symbols)
        bars = int(np.clip(chunk_bars(count), 50, self._warm_up()))
        clock = read_clock(self.calendar, self.calendar.stamps(self.last_time, 0, bars))
        calm = Stress(np.float32(1), np.zeros(count, np.float32), np.zeros((bars, count), np.float32))
        run = dynamics.start(BLOCK, BLOCK)
        noise = Noise(0, range(BLOCK), dynamics.noise_width, run.lanes)
        returns = draw_moves(run, noise, clock, calm, CHANNEL + len(self.channels))[:, :, :, : BODY + 1].sum(3)
        together = (returns / (returns.std(2, keepdims=True) + 1e-12)).sum(1).var(1).mean()
        return float(together - count) / (count * (count - 1))

    def _warm_up(self) -> int:
        """Centuries of monthly bars are enough."""
        return min(WARM_UP, int(100 * self.calendar.bars_per_year))

    def drift(self, controls: Controls) -> np.ndarray:
        mean, variance, moving = self.growth
        if controls.drift is not None:
            mean = np.log1p(controls.drift) / self.calendar.bars_per_year - variance * controls.volatility**2 / 2
        return (mean / moving).astype(np.float32)

    @cached_property
    def _names(self) -> pa.Array:
        return strings(self.symbols)


@lru_cache(2)
def _shared_waves(sampler: Sampler, bars: int, seed: int, controls: Controls, device: str, scenarios: int) -> Waves:
    """The tasks of one run share a process's waves."""
    return Waves(sampler.course(bars, seed, controls), device, scenarios)
