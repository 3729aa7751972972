"""Scenarios as markets, read from a dataset or drawn from a model with nothing written."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from synthgen.backtest.market import FIELDS, Market, bars_per_year
from synthgen.dataset.job import Job
from synthgen.dataset.plan import Plan
from synthgen.dataset.reader import Dataset
from synthgen.dataset.tiles import by_block
from synthgen.errors import SynthgenError
from synthgen.market.calendar import Calendar

TABLES = ("fundamentals", "esg", "sentiment")
MOST_VALUES = 500_000_000  # prices and volumes in the block of scenarios that a worker holds: 4 GB


@dataclass(frozen=True)
class Scenarios:
    source: Job | Dataset
    count: int  # the first so many
    bars: int  # of each

    @classmethod
    def of(cls, source: Job | Dataset, count: int | None = None, bars: int | None = None) -> "Scenarios":
        plan = source.plan
        for name, wanted, held in ("scenarios", count, plan.scenarios), ("bars", bars, plan.bars):
            if wanted is not None and not 1 <= wanted <= held:
                raise SynthgenError(f"Cannot use {wanted:,} {name} of a dataset that has {held:,}. Ask for 1 to that.")
        return cls(source, count or plan.scenarios, bars or plan.bars)

    @property
    def plan(self) -> Plan:
        return self.source.plan

    @property
    def symbols(self) -> tuple[str, ...]:
        return self.source.model.symbols if isinstance(self.source, Job) else self.source.symbols

    @property
    def calendar(self) -> Calendar:
        return self.source.model.calendar if isinstance(self.source, Job) else self.source.calendar

    def check_size(self, closes_only: bool) -> None:
        a_bar = min(self.plan.block, self.count) * self.plan.symbols * (1 if closes_only else len(FIELDS))
        if a_bar * self.bars > MOST_VALUES:
            raise SynthgenError(
                f"Scenarios of {self.bars:,} bars × {self.plan.symbols:,} symbols are too long to hold in memory. "
                f"Pass --bars {MOST_VALUES // a_bar} or fewer."
            )

    def markets(self, scenarios: range, closes_only: bool) -> Iterator[Market]:
        """One block is in memory at a time."""
        names, symbols, a_year = ("close",) if closes_only else FIELDS, self.symbols, bars_per_year(self.calendar)
        for _, block in by_block(scenarios, self.plan.block, self.count):
            values = np.empty((len(block), len(names), self.bars, len(symbols)))
            times, parts, done = np.empty(self.bars, "M8[us]"), dict[str, list[pa.Table]](), 0
            for tile, tables in self._draws(range(block[0], block[-1] + 1), names, not closes_only):
                for name, rows in tables.items():
                    parts.setdefault(name, []).append(rows)
                bars = min(len(tile) // (len(block) * len(symbols)), self.bars - done)
                times[done : done + bars] = tile["timestamp"][:bars].view(pa.int64()).to_numpy().view("M8[us]")
                for place, name in enumerate(names):
                    column = tile[name].to_numpy().reshape(len(block), len(symbols), -1)
                    values[:, place, done : done + bars] = column[..., :bars].swapaxes(1, 2)
                done += bars
            for scenario, fields in zip(block, values, strict=True):
                published = self._published(parts, scenario) if parts else {}
                yield Market(symbols, times, dict(zip(names, fields, strict=True)), a_year, published)

    def _draws(self, block: range, names: tuple[str, ...], tables: bool) -> Iterator[tuple[pa.RecordBatch, dict]]:
        source = self.source
        if isinstance(source, Dataset):
            whole = {name: source.table(name, block) for name in TABLES if tables and name in source.tables}
            for number, tile in enumerate(source.batches(block, self.bars, columns=names)):
                yield tile, {} if number else whole
        elif tables:
            for tile, rows in source.draws(block):
                yield tile, {name: pa.table(rows[name]) for name in TABLES if name in rows}
        else:
            yield from ((tile, {}) for tile in source.batches(block))

    def _published(self, parts: dict[str, list[pa.Table]], scenario: int) -> dict:
        import pyarrow.compute as pc

        from synthgen.backtest.publications import Publications

        own = {name: pa.concat_tables(rows).filter(pc.field("scenario") == scenario) for name, rows in parts.items()}
        return {name: Publications.of(name, x.to_pandas(), self.symbols, self.calendar.zone) for name, x in own.items()}
