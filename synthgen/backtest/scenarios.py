"""Scenarios as markets, read from a dataset or drawn from a model with nothing written."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from synthgen.backtest.market import FIELDS, Market, bars_per_year
from synthgen.dataset.job import Job
from synthgen.dataset.plan import Plan
from synthgen.dataset.reader import Dataset, how_many
from synthgen.errors import SynthgenError
from synthgen.market.calendar import Calendar

if TYPE_CHECKING:
    from synthgen.backtest.publications import Publications

TABLES = ("fundamentals", "esg", "sentiment")
MOST_VALUES = 500_000_000  # prices and volumes in the block of scenarios that a worker holds: 4 GB
VALUES_AT_ONCE = 1 << 17  # closes in the scenarios that are traded together, which then stay in the CPU's cache


@dataclass(frozen=True)
class Scenarios:
    source: Job | Dataset
    count: int  # the first so many
    bars: int  # of each
    listings: np.ndarray | None = None  # (patterns, 2, symbols): the first and last bars to keep, each pattern in turn

    @classmethod
    def of(cls, source: Job | Dataset, count: int | None = None, bars: int | None = None) -> "Scenarios":
        plan = source.plan
        return cls(source, how_many(count, plan.scenarios, "scenarios"), how_many(bars, plan.bars, "bars"))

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
        held = min(self.plan.block, self.count) * (1 if closes_only else len(FIELDS))
        a_bar = (held + 3) * self.plan.symbols  # the scenario being traded has carried closes, returns and weights too
        if a_bar * self.bars > MOST_VALUES:
            raise SynthgenError(
                f"Scenarios of {self.bars:,} bars × {self.plan.symbols:,} symbols are too long to hold in memory. "
                f"Pass --bars {MOST_VALUES // a_bar} or fewer."
            )

    def markets(self, scenarios: range, closes_only: bool) -> Iterator[Market]:
        """Some scenarios at a time. They begin with a block, and one block is in memory."""
        together = max(VALUES_AT_ONCE // (self.bars * self.plan.symbols), 1)
        source, stored = self.source, {}
        if isinstance(source, Dataset) and not closes_only:  # once, since many blocks share a file
            stored = {
                name: self._published(name, source.table(name, scenarios)) for name in TABLES if name in source.tables
            }
        for first in range(0, len(scenarios), self.plan.block):
            block = self._block(scenarios[first : first + self.plan.block], closes_only)
            for part in (slice(k, k + together) for k in range(0, len(block.scenarios), together)):
                fields = {name: x[part] for name, x in block.fields.items()}
                yield replace(block, fields=fields, tables=stored or block.tables, scenarios=block.scenarios[part])

    def _block(self, block: range, closes_only: bool) -> Market:
        names, symbols = ("close",) if closes_only else FIELDS, self.symbols
        fields = {name: np.empty((len(block), self.bars, len(symbols))) for name in names}
        times, parts, done = np.empty(self.bars, "M8[us]"), dict[str, list[pa.Table]](), 0
        for tile, tables in self._draws(block, names, not closes_only):
            for name, rows in tables.items():
                parts.setdefault(name, []).append(rows)
            bars = min(len(tile) // (len(block) * len(symbols)), self.bars - done)
            times[done : done + bars] = tile["timestamp"][:bars].view(pa.int64()).to_numpy().view("M8[us]")
            for name, values in fields.items():
                column = tile[name].to_numpy().reshape(len(block), len(symbols), -1)
                values[:, done : done + bars] = column[..., :bars].swapaxes(1, 2)
            done += bars
        if self.listings is not None:
            first, last = self.listings[np.array(block) % len(self.listings)].swapaxes(0, 1)[:, :, None]
            bar = np.arange(self.bars)[:, None]
            for values in fields.values():
                values[(bar < first) | (bar > last)] = np.nan
        published = {name: self._published(name, pa.concat_tables(rows)) for name, rows in parts.items()}
        return Market(symbols, times, fields, bars_per_year(self.calendar), published, scenarios=block)

    def _draws(self, block: range, names: tuple[str, ...], tables: bool) -> Iterator[tuple[pa.RecordBatch, dict]]:
        source = self.source
        if isinstance(source, Dataset):
            yield from ((tile, {}) for tile in source.batches(block, self.bars, columns=names))
        elif tables:
            for tile, rows in source.draws(block):
                yield tile, {name: pa.table(rows[name]) for name in TABLES if name in rows}
        else:
            yield from ((tile, {}) for tile in source.batches(block))

    def _published(self, name: str, rows: pa.Table) -> "Publications":
        from synthgen.backtest.publications import Publications

        return Publications.of(name, rows.to_pandas(), self.symbols, self.calendar.zone)
