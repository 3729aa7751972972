"""The input, dealt out to tasks in portions of a bounded size, and each portion as sheets of a bounded size."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import pyarrow as pa

from synthgen.market.files.bars import Bars, sheet_bars
from synthgen.market.files.layout import NoPrices
from synthgen.market.files.places import ARCHIVE, EXCEL, PARQUET, File, find_files
from synthgen.market.files.sheets import Sheet, load_sheets, refusing_damage
from synthgen.market.files.sources import file_tables
from synthgen.market.notes import Notes
from synthgen.market.options import ReadOptions
from synthgen.pipeline.large_files import is_divisible, parquet_pieces, text_pieces
from synthgen.pipeline.sizes import Sizes
from synthgen.storage import Folder

Item = TypeVar("Item")
KEY = ["time", "close"]
FILE_BYTES = 100_000  # what opening a file costs, as the bytes that take as long to read


class Input(NamedTuple):
    file: File
    asked_for: bool  # by its own name, so that it must hold prices
    size: int
    changed: int  # when, in nanoseconds


@dataclass(frozen=True)
class Portion:
    input: Input
    part: int
    parts: int

    def tables(self, options: ReadOptions, notes: Notes, sizes: Sizes) -> Iterator[tuple[Path, Bars, bool]]:
        """Each table with the path that may name its symbol, and whether it is a whole one. May end in NoPrices."""
        file, suffix = self.input.file, self.input.file.path.suffix.lower()
        if self.input.size <= sizes.whole_bytes or suffix in (*EXCEL, ARCHIVE):
            for path, bars in file_tables(file.path, load_sheets(file, options.encoding, notes), options, notes):
                yield path, bars, True
            return
        with refusing_damage(file):
            if suffix in PARQUET:
                sheets = parquet_pieces(file, self.part, self.parts, sizes.piece_rows)
            else:
                sheets = text_pieces(file, self.part, self.parts, sizes.piece_bytes, options.encoding, notes)
            yield from ((file.path, bars, False) for bars in _read_pieces(sheets, options, notes))


def list_inputs(places: Sequence[str], output: Folder) -> list[Input]:
    """The output may lie in a folder of input, and what an earlier run left there is no history."""
    files = {file: file == File.at(place) for place in places for file in find_files(place)}
    own = f"{output.root}/"
    files = {file: asked for file, asked in files.items() if not Folder.at(file.location).root.startswith(own)}
    with ThreadPoolExecutor(32) as pool:  # each is a round trip to S3
        return list(pool.map(_describe, files, files.values()))


def fingerprint(inputs: Sequence[Input], *settings: object) -> str:
    """Changes when a file or a setting does."""
    facts = [(one.file.location, one.size, one.changed) for one in inputs], settings
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def deal(inputs: Sequence[Input], encoding: str, sizes: Sizes) -> list[list[Portion]]:
    """Each task's portions: part of one large file, or several small ones."""
    portions = []
    for one in inputs:
        parts = one.size // sizes.portion_bytes + 1 if is_divisible(one.file, encoding) else 1
        portions += [Portion(one, part, parts) for part in range(parts)]
    return list(batches(portions, lambda one: one.input.size / one.parts + FILE_BYTES, sizes.portion_bytes))


def batches(items: Iterable[Item], weigh: Callable[[Item], float], most: float) -> Iterator[list[Item]]:
    """Consecutive items, as many at a time as weigh at most `most`, and at least one."""
    batch: list[Item] = []
    weight = 0.0
    for item in items:
        if batch and weight + weigh(item) > most:
            yield batch
            batch, weight = [], 0.0
        batch.append(item)
        weight += weigh(item)
    if batch:
        yield batch


def _describe(file: File, asked_for: bool) -> Input:
    place = Folder.at(file.location).absolute()
    facts = place.filesystem.get_file_info(place.root)
    return Input(File(str(place)), asked_for, facts.size or 0, facts.mtime_ns or 0)


class _Withdrawn(Notes):
    """Takes back from other notes what is counted here."""

    def __init__(self, notes: Notes) -> None:
        super().__init__()
        self._notes = notes

    def count(self, what: str, count: int, *subjects: str) -> None:
        self._notes.count(what, -count, *subjects)


def _read_pieces(sheets: Iterator[Sheet], options: ReadOptions, notes: Notes) -> Iterator[Bars]:
    """A piece alone may not show whether 01/02 is in January, or which column names the symbol.

    So each is read below a sample of the whole file, whose rows are then dropped.
    """
    sample, known, refusal = next(sheets), {}, None
    with suppress(NoPrices):
        known = {bars.symbols[0]: bars.rows.select(KEY) for bars in sheet_bars(sample, options, Notes())}
    for piece in sheets:
        pairs = zip(sample.columns, piece.columns, strict=True)
        joined = replace(sample, columns=[pa.chunked_array(a.chunks + b.chunks, a.type) for a, b in pairs])
        with suppress(NoPrices):
            sheet_bars(sample, options, _Withdrawn(notes))
        try:
            tables = sheet_bars(joined, options, notes)
        except NoPrices as error:
            tables, refusal = [], NoPrices(*error.args)
        for bars in tables:
            extra = known.get(bars.symbols[0], ())
            repeated = len(extra) if len(extra) and bars.rows.select(KEY).slice(0, len(extra)).equals(extra) else 0
            if len(bars.rows) > repeated:
                yield replace(bars, rows=bars.rows.slice(repeated))
    if refusal:
        raise refusal
