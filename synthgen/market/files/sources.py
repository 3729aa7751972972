"""From paths, folders, globs or a DataFrame to the bars that they hold."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

import pandas as pd
import pyarrow.compute as pc

from synthgen.errors import SynthgenError
from synthgen.market.files.bars import Bars, sheet_bars
from synthgen.market.files.layout import NoPrices
from synthgen.market.files.sheets import COMPRESSED, EXCEL, PARQUET, TEXT, frame_sheet, load_sheets
from synthgen.market.files.vocabulary import role_of
from synthgen.market.notes import Notes
from synthgen.market.options import ReadOptions

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Sequence[str | os.PathLike[str] | pd.DataFrame]
_PERIOD = re.compile(r"(^|[-_ ])(19|20)\d\d([-_]?\d\d){0,2}(?=$|[-_ ])|^part[-_.].*")


def read_bars(source: Source, options: ReadOptions, notes: Notes) -> list[Bars]:
    items: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if odd := [item for item in items if not isinstance(item, str | os.PathLike | pd.DataFrame)]:
        raise SynthgenError(f"Cannot read bars from a {type(odd[0]).__name__}. Give paths or pandas DataFrames.")
    frames = [item for item in items if isinstance(item, pd.DataFrame)]
    paths = {path: path == Path(item) for item in items if not isinstance(item, pd.DataFrame) for path in _paths(item)}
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


def _paths(item: str | os.PathLike[str]) -> list[Path]:
    path = Path(item).expanduser()
    if path.is_dir():
        visible = (
            p for p in path.rglob("*") if not any(x.startswith((".", "_", "~$")) for x in p.relative_to(path).parts)
        )
        return sorted(file for file in visible if file.is_file() and _stem(file) != file.name)
    if path.exists():
        return [path]
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    if not matches:
        raise SynthgenError(f"No file matches {item}. Check the path.")
    return [file for match in matches for file in _paths(match)]


def _stem(path: Path) -> str:
    bare = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    return bare.stem if bare.suffix.lower() in (*PARQUET, *EXCEL, *TEXT) else path.name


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
