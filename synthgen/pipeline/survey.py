"""The one pass over the input. Tasks turn it into runs; the driver learns only its symbols and its times."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthgen.errors import SynthgenError
from synthgen.influence.pieces import Spread
from synthgen.market.days import DAY, HOUR, SECOND
from synthgen.market.files.bars import Bars
from synthgen.market.files.layout import NoPrices
from synthgen.market.files.sources import name_tables
from synthgen.market.notes import Notes
from synthgen.market.options import ReadOptions
from synthgen.market.padding import without_padding
from synthgen.market.tally import Tally, commonest, tally, tally_rows
from synthgen.market.timeline import Timeline, is_intraday, refuse_lone_end, share_clock
from synthgen.pipeline.portions import Input, Portion, batches, deal
from synthgen.pipeline.runs import Run, Shelf, write_run
from synthgen.pipeline.sizes import Sizes
from synthgen.pipeline.store import Store

UNNAMED = "\0"  # with its path, it stands for a table's symbol until all files are known


class Clock(NamedTuple):
    """The times of all tables that write them alike."""

    table: Bars  # the first, without its rows
    fast: bool | None  # None where a table is too short to tell
    times: Tally


@dataclass
class Findings:
    runs: list[tuple[Run, list[str]]] = field(default_factory=list)  # each with its unnamed tables
    symbols: set[str] = field(default_factory=set)
    spans: dict[str, list[int]] = field(default_factory=dict)  # the first and last time of each unnamed table
    clocks: dict[str, Clock] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    priced: set[Input] = field(default_factory=set)
    refusals: dict[Input, NoPrices] = field(default_factory=dict)  # of all of a file, or of a piece

    def add(self, other: "Findings") -> None:
        self.runs += other.runs
        self.symbols |= other.symbols
        self.notes.add(other.notes)
        self.priced |= other.priced
        self.refusals |= other.refusals
        for label, span in other.spans.items():
            times = span + self.spans.get(label, [])
            self.spans[label] = [min(times), max(times)]
        for name, clock in other.clocks.items():
            known = self.clocks.get(name)
            self.clocks[name] = known._replace(times=tally([known.times, clock.times])) if known else clock


def survey(
    inputs: Sequence[Input], options: ReadOptions, store: Store, spread: Spread, sizes: Sizes
) -> tuple[Shelf, list[Run], Timeline, Notes]:
    found = Findings()
    for part in spread(partial(_read, options, store, sizes), list(enumerate(deal(inputs, options.encoding, sizes)))):
        found.add(part)
    for one, refusal in found.refusals.items():
        if one not in found.priced:
            if one.asked_for or not found.runs:
                raise refusal
            found.notes.say("Tables with no prices, left out", one.file.path.name)
    if not found.runs:
        raise SynthgenError("There are no bars to read. Give CSV or Parquet files, or a folder.")
    unnamed = [
        (Path(label[1:]), Bars("", ("",), pa.table({"time": span}), None)) for label, span in found.spans.items()
    ]
    names = dict(zip(found.spans, name_tables(unnamed), strict=True))
    runs = []
    for run, labels in found.runs:
        aliases = {label: names[label] for label in labels}
        ends = [*filter(None, (run.first, run.last)), *aliases.values()]
        runs.append(replace(run, first=min(ends), last=max(ends), aliases=aliases))

    tables, speeds, tallies = map(list, zip(*found.clocks.values(), strict=True))
    for bars, own in zip(tables, tallies, strict=True):
        refuse_lone_end(bars, own.times)
    fast = [any(speeds) if speed is None else speed for speed in speeds]
    timeline = share_clock(tables, tallies, fast, options.calendar, found.notes)
    clocks = dict(zip(found.clocks, timeline.places, strict=True))
    shelf = Shelf(store, tuple(sorted(found.symbols | set(names.values()))), clocks)
    return shelf, runs, timeline._replace(places=[]), found.notes


def _read(options: ReadOptions, store: Store, sizes: Sizes, task: tuple[int, list[Portion]]) -> Findings:
    number, portions = task
    found = Findings()

    def tables() -> Iterator[tuple[Bars, str]]:
        for portion in portions:
            try:
                for path, bars, whole in portion.tables(options, found.notes, sizes):
                    found.priced.add(portion.input)
                    yield _outline(path, without_padding(bars, found.notes), whole, found)
            except NoPrices as error:
                found.refusals[portion.input] = NoPrices(*error.args)

    for batch in batches(tables(), lambda pair: len(pair[0].rows), sizes.run_rows):
        name = f"read-{number // 1000}/{number}-{len(found.runs)}.parquet"
        rows, labels = write_run(store, name, batch)
        batch.clear()  # before the next is read
        symbols = [label for label in labels if not label.startswith(UNNAMED)]
        run = Run(name, rows, min(symbols, default=""), max(symbols, default=""))
        found.runs.append((run, [label for label in labels if label.startswith(UNNAMED)]))
        found.symbols.update(symbols)
    return found


def _outline(path: Path, bars: Bars, whole: bool, found: Findings) -> tuple[Bars, str]:
    """Add a table's times to the findings. Gives the table, labelled if it names no symbol, and its clock's name."""
    own, spans = tally_rows(bars.rows), {}
    if whole:
        refuse_lone_end(bars, own.times)
    if bars.symbols == ("",):
        bars = replace(bars, symbols=(f"{UNNAMED}{path}",))
        spans[bars.symbols[0]] = own.times[[0, -1]].tolist()
    fast = is_intraday(bars, own) or (False if whole and len(own.times) > 2 else None)
    step = commonest((np.diff(own.times) + SECOND // 2) // SECOND) if len(own.times) > 2 else 0
    hour = 0 if fast else commonest(own.times % DAY // HOUR)
    name = json.dumps([bars.zone, fast, step if fast else round(step * SECOND / DAY), hour])
    found.add(Findings(spans=spans, clocks={name: Clock(replace(bars, symbols=(), rows=pa.table({})), fast, own)}))
    return bars, name
