"""From paths, folders, globs or a DataFrame to the bars that they hold."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.errors import SynthgenError
from synthgen.market.files.bars import Bars, sheet_bars
from synthgen.market.files.layout import NoPrices
from synthgen.market.files.places import File, find_files, stem_of
from synthgen.market.files.sheets import Sheet, frame_sheet, load_sheets
from synthgen.market.files.vocabulary import role_of
from synthgen.market.futures import shared_root
from synthgen.market.notes import Notes, some
from synthgen.market.options import ReadOptions

_Item: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pd.Series | pa.Table
Source: TypeAlias = _Item | Sequence[_Item] | Mapping[str, pd.DataFrame | pd.Series]
_PERIOD = re.compile(
    r"(^|[-_ ](to[-_ ])?)((19|20)\d\d([-_.]?\d\d){0,5}|\d\d[-.]\d\d[-.](19|20)\d\d)(?=$|[-_ ])|^part[-_.].*"
)


def read_bars(source: Source, options: ReadOptions, notes: Notes) -> list[Bars]:
    if isinstance(source, Mapping) and source:
        return [bars for symbol, table in source.items() for bars in _bars_of(str(symbol), table, options, notes)]
    items: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    frames = [_as_frame(item) for item in items if not isinstance(item, str | os.PathLike)]
    places = {File.at(item): item for item in items if isinstance(item, str | os.PathLike)}
    files = {file: file == place for place, item in places.items() for file in find_files(item)}
    found: list[tuple[Path, Bars]] = []
    for number, frame in enumerate(frames, 1):
        name = Path("series" if len(frames) == 1 else f"series{number}")
        found += file_tables(name, [frame_sheet(frame)], options, notes)
    where = f" in {some(map(str, places))}" if places else ""
    refusal = SynthgenError(f"There are no bars{where}. Give a CSV, Parquet or Excel file, or a folder of them.")
    for file, asked_for in files.items():
        try:
            found += file_tables(file.path, load_sheets(file, options.encoding, notes), options, notes)
        except NoPrices as error:
            if asked_for:
                raise
            refusal = error
    if not found:
        raise refusal
    names = iter(name_tables([(path, bars) for path, bars in found if bars.symbols == ("",)]))
    return [replace(bars, symbols=(next(names),)) if bars.symbols == ("",) else bars for _, bars in found]


def file_tables(path: Path, sheets: list[Sheet], options: ReadOptions, notes: Notes) -> list[tuple[Path, Bars]]:
    """One file's bars, each with the path that may name its symbol. Raises NoPrices if no sheet has any."""
    tabs, refusal = [], NoPrices(f"{path.name} is empty. Export the data again.")
    for sheet in sheets:
        try:
            tabs.append((sheet.title, [_chained(bars, notes) for bars in sheet_bars(sheet, options, notes)]))
        except NoPrices as error:
            refusal = NoPrices(*error.args)  # without the traceback, which holds the sheet
            notes.say("Tables with no prices, left out", sheet.origin)
    if not tabs:
        raise refusal
    return [(path / title if title and len(tabs) > 1 else path, bars) for title, tables in tabs for bars in tables]


def _chained(bars: Bars, notes: Notes) -> Bars:
    """Contracts of one future that follow each other, as in a table of the front month, are one series."""
    if len(bars.symbols) < 2 or not (root := shared_root(bars.symbols)):
        return bars
    spans = bars.rows.group_by("symbol").aggregate([("time", "min"), ("time", "max")]).sort_by("time_min")
    if pc.any(pc.less_equal(spans["time_min"][1:], spans["time_max"][:-1])).as_py():
        return bars
    name = f"{root}1!"  # which marks it as a future
    notes.say("Contracts that follow each other, joined as one series", name)
    return replace(bars, symbols=(name,), rows=bars.rows.set_column(0, "symbol", [np.zeros(len(bars.rows), np.int32)]))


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


def name_tables(tables: list[tuple[Path, Bars]]) -> list[str]:
    """A symbol for each table that names none.

    It is the file's name. Files that differ only by a period, and follow each other in time, share one. Where files
    of one name cover the same time, their folders name them.
    """
    groups = defaultdict(list)
    for number, (path, _) in enumerate(tables):
        partition = [part.partition("=") for part in path.parent.parts if "=" in part]
        named = [unquote(value) for key, _, value in partition if role_of(key) == "symbol"]
        groups[(named[-1], True) if named else (_PERIOD.sub("", stem_of(path)), False)].append(number)
    names = [""] * len(tables)
    for (shared, settled), numbers in groups.items():
        spans = sorted(tuple(pc.min_max(tables[number][1].rows["time"]).as_py().values()) for number in numbers)
        overlaps = (one[1] - later[0] > (one[1] - one[0]) / 10 for one, later in pairwise(spans))
        in_turn = len(numbers) > 1 and not any(overlaps)
        paths = [tables[number][0] for number in numbers]
        by_folder = len(set(map(stem_of, paths))) < len(paths) and len({path.parent for path in paths}) > 1
        for number, path in zip(numbers, paths, strict=True):
            if settled or in_turn:
                names[number] = shared or paths[0].absolute().parent.name
            else:
                names[number] = path.absolute().parent.name if by_folder else stem_of(path)
    return names
