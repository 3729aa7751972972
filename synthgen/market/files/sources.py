"""From paths, folders, globs or a DataFrame to the bars that they hold."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.errors import SynthgenError
from synthgen.market.files.bars import Bars, sheet_bars
from synthgen.market.files.layout import NoPrices
from synthgen.market.files.sheets import (
    ARCHIVE,
    COMPRESSED,
    EXCEL,
    PARQUET,
    TEXT,
    frame_sheet,
    load_sheets,
    text_members,
)
from synthgen.market.files.vocabulary import role_of
from synthgen.market.notes import Notes
from synthgen.market.options import ReadOptions

_Item: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pd.Series | pa.Table
Source: TypeAlias = _Item | Sequence[_Item] | Mapping[str, pd.DataFrame | pd.Series]
_PERIOD = re.compile(r"(^|[-_ ])(19|20)\d\d([-_]?\d\d){0,2}(?=$|[-_ ])|^part[-_.].*")


def read_bars(source: Source, options: ReadOptions, notes: Notes) -> list[Bars]:
    if isinstance(source, Mapping) and source:
        return [bars for symbol, table in source.items() for bars in _bars_of(str(symbol), table, options, notes)]
    items: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    frames = [_as_frame(item) for item in items if not isinstance(item, str | os.PathLike)]
    paths = {path: path == Path(item) for item in items if isinstance(item, str | os.PathLike) for path in _paths(item)}
    found: list[tuple[Path, Bars]] = []
    for number, frame in enumerate(frames, 1):
        name = Path("series" if len(frames) == 1 else f"series{number}")
        found += [(name, bars) for bars in sheet_bars(frame_sheet(frame), options, notes)]
    refusal = SynthgenError("There are no bars to read. Give a CSV, Parquet or Excel file, or a folder of them.")
    for path, asked_for in paths.items():
        before, tabs = len(found), []
        for sheet in load_sheets(path, options.encoding, notes):
            try:
                tabs.append((sheet.title, sheet_bars(sheet, options, notes)))
            except NoPrices as error:
                refusal = error
                notes.say("Tables with no prices, left out", sheet.origin)
        for title, tables in tabs:
            found += [(path / title if title and len(tabs) > 1 else path, bars) for bars in tables]
        if asked_for and len(found) == before:
            raise refusal
    if not found:
        raise refusal
    names = iter(_names([(path, bars) for path, bars in found if bars.symbols == ("",)]))
    return [replace(bars, symbols=(next(names),)) if bars.symbols == ("",) else bars for _, bars in found]


def _as_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, pd.Series):
        return table.to_frame("close" if table.name is None else table.name)
    if hasattr(table, "__arrow_c_stream__"):  # pyarrow, polars and DuckDB
        return pa.table(table).to_pandas()
    raise SynthgenError(
        f"Cannot read bars from this {type(table).__name__}. "
        "Give paths, DataFrames, or a dict with a DataFrame for each symbol."
    )


def _bars_of(symbol: str, table: Any, options: ReadOptions, notes: Notes) -> list[Bars]:
    found = sheet_bars(replace(frame_sheet(_as_frame(table)), origin=symbol), options, notes)
    if len(found) > 1 or len(found[0].symbols) > 1:
        raise SynthgenError(f"The table for {symbol} holds several symbols. Give the tables in a list, not a dict.")
    return [replace(found[0], symbols=(symbol,))]


def _paths(item: str | os.PathLike[str]) -> list[Path]:
    path = Path(item).expanduser()
    if path.is_dir():
        visible = (
            p for p in path.rglob("*") if not any(x.startswith((".", "_", "~$")) for x in p.relative_to(path).parts)
        )
        files = sorted(file for file in visible if file.is_file() and _stem(file) != file.name)
        names = {file.name for file in files}
        return [file for file in files if not _is_unpacked(file, names)]
    if path.exists():
        return [path]
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    if not matches:
        raise SynthgenError(f"No file matches {item}. Check the path.")
    return [file for match in matches for file in _paths(match)]


def _is_unpacked(path: Path, names: set[str]) -> bool:
    """Whether this is an archive with no text file but those of these names."""
    if path.suffix.lower() != ARCHIVE:
        return False
    with suppress(BadZipFile), ZipFile(path) as archive:  # a damaged one is refused when it is read
        return all(Path(member).name in names for member in text_members(archive))
    return False


def _stem(path: Path) -> str:
    bare = (
        path.with_suffix("") if path.suffix.lower() in COMPRESSED or path.suffixes[-2:] == [".csv", ARCHIVE] else path
    )
    return bare.stem if bare.suffix.lower() in (*PARQUET, *EXCEL, *TEXT, ARCHIVE) else path.name


def _names(tables: list[tuple[Path, Bars]]) -> list[str]:
    """A symbol for each table that names none.

    It is the file's name. Files that differ only by a period, and follow each other in time, share one. Where files
    of one name cover the same time, their folders name them.
    """
    groups = defaultdict(list)
    for number, (path, _) in enumerate(tables):
        partition = [part.partition("=") for part in path.parent.parts if "=" in part]
        named = [unquote(value) for key, _, value in partition if role_of(key) == "symbol"]
        groups[(named[-1], True) if named else (_PERIOD.sub("", _stem(path)), False)].append(number)
    names = [""] * len(tables)
    for (shared, settled), numbers in groups.items():
        spans = sorted(tuple(pc.min_max(tables[number][1].rows["time"]).as_py().values()) for number in numbers)
        overlaps = (one[1] - later[0] > (one[1] - one[0]) / 10 for one, later in pairwise(spans))
        in_turn = len(numbers) > 1 and not any(overlaps)
        paths = [tables[number][0] for number in numbers]
        by_folder = len(set(map(_stem, paths))) < len(paths) and len({path.parent for path in paths}) > 1
        for number, path in zip(numbers, paths, strict=True):
            if settled or in_turn:
                names[number] = shared or paths[0].absolute().parent.name
            else:
                names[number] = path.absolute().parent.name if by_folder else _stem(path)
    return names
