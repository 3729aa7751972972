"""Rows brought together by symbol: a sort on disk, in which no task holds more than a run.

A run is a file of rows in order of symbol, and otherwise in the input's order. Where the input is cut by time, every
run has some rows of every symbol. Runs are then dealt into narrower ones until a group of symbols is in few.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from synthgen.influence.pieces import Spread, cut
from synthgen.market.files.bars import Bars
from synthgen.market.tally import locate
from synthgen.pipeline.portions import batches
from synthgen.pipeline.sizes import Sizes
from synthgen.pipeline.store import GROUP_ROWS, Store

PLACED = ""  # the clock of rows whose times are already places on the timeline, or -1


@dataclass(frozen=True)
class Run:
    name: str
    rows: int
    first: str  # symbol
    last: str
    aliases: Mapping[str, str] = field(default_factory=dict)  # the symbol for each table that named none


def write_run(store: Store, name: str, tables: Sequence[tuple[Bars, str]]) -> tuple[int, list[str]]:
    """Each table comes with the name of its clock. Gives the number of rows, and the symbols in order."""
    symbols = sorted({symbol for bars, _ in tables for symbol in bars.symbols})
    clocks = sorted({clock for _, clock in tables})
    ranks = {symbol: rank for rank, symbol in enumerate(symbols)}
    keys = np.concatenate(
        [
            np.array([ranks[symbol] * len(clocks) + clocks.index(clock) for symbol in bars.symbols], np.int32)[
                bars.rows["symbol"].to_numpy()
            ]
            for bars, clock in tables
        ]
    )
    order = np.argsort(keys // len(clocks), kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    series = [(symbols[key // len(clocks)], clocks[key % len(clocks)]) for key in keys[order[starts]]]
    rows = _joined([bars.rows.drop_columns("symbol") for bars, _ in tables]).take(order)
    index = {"series": json.dumps(series), "starts": json.dumps([*starts.tolist(), len(rows)])}
    store.write_table(name, rows.replace_schema_metadata(index), use_dictionary=False, write_statistics=False)
    return len(rows), list(dict.fromkeys(symbol for symbol, _ in series))


@dataclass(frozen=True)
class Shelf:
    """All that a task needs to read some symbols' rows from runs."""

    store: Store
    symbols: tuple[str, ...]
    clocks: Mapping[str, tuple[np.ndarray, np.ndarray]]  # distinct times, and their places on the timeline or -1

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols)}

    def reach(self, runs: Sequence[Run]) -> np.ndarray:
        """(2, runs): the number of each run's first symbol, and that after its last."""
        return np.array([(self._numbers[run.first], self._numbers[run.last] + 1) for run in runs]).T

    def read(self, runs: Sequence[Run], chosen: Sequence[int]) -> Bars | None:
        """The rows of the chosen symbols, if there are any. Their times are places on the timeline."""
        codes = {self.symbols[number]: code for code, number in enumerate(chosen)}
        parts = [rows for run in runs if (rows := self._read(run, codes)) is not None]
        return Bars("", tuple(codes), _joined(parts), None) if parts else None

    def _read(self, run: Run, codes: dict[str, int]) -> pa.Table | None:
        with self.store.open_table(run.name) as file:
            series, starts = (json.loads(file.metadata.metadata[name]) for name in (b"series", b"starts"))
            wanted = [
                (codes[symbol], clock, np.arange(*ends))
                for (label, clock), ends in zip(series, pairwise(starts), strict=True)
                if (symbol := run.aliases.get(label, label)) in codes
            ]
            if not wanted:
                return None
            owners, clocks, places = zip(*wanted, strict=True)
            groups, offsets = np.divmod(np.concatenate(places), GROUP_ROWS)
            needed = np.unique(groups)
            rows = file.read_row_groups(needed.tolist()).take(needed.searchsorted(groups) * GROUP_ROWS + offsets)
        times, lengths = rows["time"].to_numpy().copy(), list(map(len, places))
        for clock in set(clocks) - {PLACED}:
            known, columns = self.clocks[clock]
            own = np.repeat([other == clock for other in clocks], lengths)
            times[own] = columns[locate(known, times[own])]
        rows = rows.drop_columns("time").append_column("time", pa.array(times))
        return rows.append_column("symbol", pa.array(np.repeat(np.array(owners, np.int32), lengths)))


def runs_of(runs: Sequence[Run], reach: np.ndarray, symbols: slice) -> list[Run]:
    return [runs[number] for number in np.flatnonzero((reach[0] < symbols.stop) & (reach[1] > symbols.start)).tolist()]


def narrow(shelf: Shelf, runs: list[Run], groups: list[slice], spread: Spread, sizes: Sizes) -> list[Run]:
    """Runs of the same rows, each of which few groups of symbols need."""
    edges, width = [group.start for group in groups], len(groups)
    while True:
        reach = shelf.reach(runs)
        readers = np.searchsorted(edges, reach[1]) - np.searchsorted(edges, reach[0], "right") + 1
        if readers.mean() <= sizes.fan:
            return runs
        width = -(-min(width, readers.max()) // sizes.fan)
        work: list[tuple[str, slice, list[Run]]] = []
        for band in cut(len(groups), width):
            symbols = slice(groups[band][0].start, groups[band][-1].stop)
            shares = (reach[1].clip(max=symbols.stop) - reach[0].clip(min=symbols.start)) / (reach[1] - reach[0])
            weighed = [(runs[number], shares[number]) for number in np.flatnonzero(shares > 0)]
            for batch in batches(weighed, lambda pair: pair[0].rows * pair[1], sizes.run_rows):
                work.append((f"narrow-{width}/{len(work)}.parquet", symbols, [run for run, _ in batch]))
        runs = list(filter(None, spread(partial(_merge, shelf), work)))


def _merge(shelf: Shelf, work: tuple[str, slice, list[Run]]) -> Run | None:
    name, symbols, runs = work
    if (bars := shelf.read(runs, range(symbols.start, symbols.stop))) is None:
        return None
    rows, found = write_run(shelf.store, name, [(bars, PLACED)])
    return Run(name, rows, found[0], found[-1])


def _joined(tables: list[pa.Table]) -> pa.Table:
    """Fields become float64, and one that a table lacks is null there."""

    def alike(table: pa.Table) -> pa.Table:
        kinds = {"symbol": pa.int32(), "time": pa.int64()}
        return table.cast(pa.schema((name, kinds.get(name, pa.float64())) for name in table.column_names), safe=False)

    return pa.concat_tables(map(alike, tables), promote_options="default")
