"""A table of headlines or posts, in any format that bars may have."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.errors import SynthgenError
from synthgen.knowledge.columns import Source, load_tables
from synthgen.knowledge.headers import find_roles, lacking
from synthgen.market.files.sheets import PARQUET, Sheet
from synthgen.market.files.stamps import to_stamps
from synthgen.market.files.vocabulary import plain
from synthgen.market.options import ReadOptions
from synthgen.news.text import word_set

MOST_ROWS = 5_000_000
EVENT_COLUMNS = ("actor", "action", "object", "action_class")
_WORDS = {  # for each role, the names that it goes by, the surest first
    "timestamp": """timestamp datetime publishedat publishedutc published timepublished publishdate pubdate
        createdutc createdat created postedat date day datum fecha ts time""",
    "title": "title headline headlines titel titre titulo text sentence message body content post comment news",
    "time": "time uhrzeit",
    "symbols": "symbols tickers symbol ticker stock",
    "label": "label sentiment class score",
} | {name: plain(name) for name in EVENT_COLUMNS}


@dataclass(frozen=True)
class Headlines:
    """Every row of the file that has a time or a text, in the file's order."""

    written: pa.Table  # timestamp and title as given; a text file's timestamps are parsed
    times: pd.DatetimeIndex
    tags: list[list[str]]  # the symbols that the file itself gives each row
    annotations: pd.DataFrame | None  # the sentiment and events of a table that `synthgen news` wrote

    @property
    def titles(self) -> list[str | None]:
        return self.written["title"].cast(pa.large_string()).to_pylist()


def read_news(source: Source, options: ReadOptions | None = None) -> Headlines:
    options = options or ReadOptions()
    origin, cells = read_columns(source, ("timestamp", "title"), options)
    is_typed = isinstance(source, pd.DataFrame) or Path(source).suffix.lower() in PARQUET
    if not is_typed:  # leave out empty rows, and the headers of joined files
        dates, titles = (pc.utf8_lower(pc.utf8_trim_whitespace(cells[role])) for role in ("timestamp", "title"))
        headers = [
            pc.is_in(column, pa.array(["", *_WORDS[role].split()]))
            for column, role in ((dates, "timestamp"), (titles, "title"))
        ]
        cells = {role: column.filter(pc.invert(pc.and_(*headers))) for role, column in cells.items()}
    times = _times(origin, cells, options)
    written = pa.table({"timestamp": cells["timestamp"] if is_typed else times, "title": cells["title"]})
    tags = cells["symbols"].to_pylist() if "symbols" in cells else [None] * len(times)
    return Headlines(written, pd.DatetimeIndex(times.to_pandas()), list(map(_symbols, tags)), _annotations(cells))


def read_columns(source: Source, needed: Sequence[str], options: ReadOptions) -> tuple[str, dict[str, pa.ChunkedArray]]:
    """The table's name for messages, and its columns by role."""
    sheet = max(_sheets(source, options), key=lambda sheet: len(find_roles(sheet.header.names, _WORDS)))
    roles = find_roles(sheet.header.names, _WORDS)
    for role in needed:
        if role not in roles:
            raise lacking(sheet, role)
    if len(sheet.columns[0]) > MOST_ROWS:
        raise SynthgenError(f"{sheet.origin} has over {MOST_ROWS:,} rows. Split it, or keep the years you need.")
    return sheet.origin, {role: sheet.columns[column] for role, column in roles.items()}


def _sheets(source: Source, options: ReadOptions) -> list[Sheet]:
    if isinstance(source, pd.DataFrame):  # a sheet takes no lists
        lists = [name for name in source if plain(str(name)) in ("symbols", "tickers")]
        source = source.assign(**{name: source[name].map(lambda tags: " ".join(_symbols(tags))) for name in lists})
    return load_tables(source, options, header_words=word_set(" ".join(_WORDS.values())))


def _times(origin: str, cells: dict[str, pa.ChunkedArray], options: ReadOptions) -> pa.ChunkedArray:
    dates = cells["timestamp"]
    text = pc.utf8_trim_whitespace(dates.cast(pa.string())).fill_null("")
    filled = pc.match_substring_regex(text, r"\d")
    if not pc.any(filled).as_py():
        return pa.chunked_array([pa.nulls(len(dates), pa.timestamp("us"))])
    if pa.types.is_string(dates.type) or pa.types.is_large_string(dates.type):
        dates = pc.if_else(filled, text, None)
    has_clock = pc.any(pc.match_substring_regex(text, r":[1-9]|:0[1-9]|[1-9]0?:")).as_py()
    try:
        times, zone = to_stamps(dates, None if has_clock else cells.get("time"), options.day_first, options.timezone)
    except SynthgenError as error:
        raise SynthgenError(f"{origin}: {error}") from None
    if len(wrong := text.filter(pc.and_(filled, times.is_null()))):
        raise SynthgenError(f"{origin}: {wrong[0].as_py()[:60]!r} is not a time. Write it as 2024-03-31 16:05.")
    return times.cast(pa.timestamp("us", zone))


def _annotations(cells: dict[str, pa.ChunkedArray]) -> pd.DataFrame | None:
    if not (cells.keys() >= {"symbols", "label", *EVENT_COLUMNS} and pa.types.is_floating(cells["label"].type)):
        return None
    events = {name: cells[name].cast(pa.string()) for name in EVENT_COLUMNS}
    table = pa.table({"sentiment": cells["label"]} | (events if events["action"].drop_null() else {})).to_pandas()
    return table.assign(sentiment=table.sentiment.fillna(0).clip(-1, 1))


def _symbols(tags: object) -> list[str]:
    if isinstance(tags, str):
        return tags.translate(str.maketrans(",;|[]'\"$", " " * 8)).split()
    return [str(tag) for tag in tags if tag] if hasattr(tags, "__iter__") else []
