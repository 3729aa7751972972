"""A file's tables as named columns, whatever its format."""

import csv
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError

from synthgen.errors import SynthgenError
from synthgen.market.files.headers import TOP_ROWS, Header, find_header, merge_levels
from synthgen.market.files.places import ARCHIVE, EXCEL, PARQUET, File, text_members
from synthgen.market.files.text import FindHeader, decode, header_with, split_prose, split_table, to_columns
from synthgen.market.files.vocabulary import role_of
from synthgen.market.notes import Notes
from synthgen.market.options import ReadOptions

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_UNPACKING_ERRORS = (BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)  # the last for a password


@dataclass(frozen=True)
class Sheet:
    origin: str  # for messages
    header: Header
    columns: list[pa.ChunkedArray] = field(repr=False)
    title: str | None = None  # the tab's name in a workbook of several, or the file's in an archive
    delimiter: str | None = None


def load_sheets(
    path: Path | File,
    encoding: str,
    notes: Notes,
    find: FindHeader = find_header,
    header_words: frozenset[str] = frozenset(),
) -> list[Sheet]:
    """`find` picks the header from the top rows. A table of free text gives `header_words` instead, spelled as
    `plain` does: its header is the row that has them, and its cells and their order stay as written."""
    file = File.at(path)
    name, suffix = file.path.name, file.path.suffix.lower()

    def read_text(origin: str, stream: IO[bytes]) -> Sheet:
        with stream:
            return text_sheet(origin, stream, encoding, notes, find, header_words)

    with refusing_damage(path), file.open() as stream:
        if suffix in PARQUET:
            return [typed_sheet(name, _read_parquet(stream))]
        if suffix in EXCEL:
            return _workbook_sheets(name, stream, find, header_words)
        if suffix != ARCHIVE:
            return [read_text(name, unpacked(suffix, stream))]
        archive = ZipFile(stream)
        if not (members := text_members(archive)):
            raise SynthgenError(f"{name} holds no CSV or other text files. Unpack it, and give the files.")
        return [replace(read_text(f"{name} [{member}]", archive.open(member)), title=member) for member in members]


def read_list(path: str | Path, *needed: str) -> pd.DataFrame:
    """A small table that a user keeps, such as edges or sectors, as text under lower-case names."""
    for sheet in load_sheets(File.at(path), ReadOptions.encoding, Notes(), header_words=frozenset(needed)):
        columns = dict(zip(map(str.lower, sheet.header.names), sheet.columns, strict=True))
        if columns.keys() >= set(needed):
            cells = {name: pc.utf8_trim(c.cast(pa.string()).fill_null(""), " ") for name, c in columns.items()}
            table = pa.table(cells).to_pandas()
            return table[table.ne("").any(axis=1)]
    raise SynthgenError(f"Cannot read {path}. Give a table with the columns {' and '.join(needed)}.")


def unpacked(suffix: str, stream: pa.NativeFile) -> IO[bytes]:
    return lzma.LZMAFile(stream) if suffix == ".xz" else pa.input_stream(stream, _CODECS.get(suffix))


@contextmanager
def refusing_damage(path: Path | File) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException, CalamineError, csv.Error, *_UNPACKING_ERRORS) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise SynthgenError(f"Cannot read {path}: {cause}. Check that the file is whole, or export it again.") from None


def open_parquet(stream: pa.NativeFile, **settings: Any) -> pq.ParquetFile:
    metadata = pq.read_metadata(stream)
    return pq.ParquetFile(stream, metadata=metadata, read_dictionary=_labels(metadata), **settings)


def _read_parquet(stream: pa.NativeFile) -> pa.Table:
    """`read_table` gives each row group a thread, but is slow to start."""
    file = open_parquet(stream)
    return pq.read_table(stream, read_dictionary=_labels(file.metadata)) if file.num_row_groups > 1 else file.read()


def _labels(metadata: pq.FileMetaData) -> list[str]:
    """Symbols stay codes, rather than becoming a string for each row."""
    return [name for name in metadata.schema.to_arrow_schema().names if role_of(name) == "symbol"]


def text_sheet(
    origin: str,
    stream: IO[bytes],
    encoding: str,
    notes: Notes,
    find: FindHeader = find_header,
    header_words: frozenset[str] = frozenset(),
) -> Sheet:
    text = decode(origin, stream.read(), encoding)
    header, columns, delimiter = (
        split_prose(origin, text, header_words) if header_words else split_table(origin, text, notes, find)
    )
    return Sheet(origin, header, columns, None, delimiter)


def frame_sheet(frame: pd.DataFrame) -> Sheet:
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    levels = [list(map(str, frame.columns.get_level_values(level))) for level in range(frame.columns.nlevels)]
    columns = (
        column.astype("str") if column.dtype.kind == "O" and column.dtype != "category" else column
        for _, column in frame.items()
    )
    return Sheet("the DataFrame", merge_levels(levels), [pa.chunked_array(pa.array(column)) for column in columns])


def typed_sheet(origin: str, table: pa.Table) -> Sheet:
    pairs = [re.fullmatch(r"\('(.*)', '(.*)'\)", name) for name in table.column_names]  # as pandas saves two levels
    if any(pairs):
        cells = [pair.groups() if pair else (name, "") for pair, name in zip(pairs, table.column_names, strict=True)]
        return Sheet(origin, merge_levels([list(level) for level in zip(*cells, strict=True)]), table.columns)
    return Sheet(origin, merge_levels([table.column_names]), table.columns)


def _workbook_sheets(name: str, stream: IO[bytes], find: FindHeader, words: frozenset[str]) -> list[Sheet]:
    book = pd.read_excel(stream, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    grids = {title: frame.to_numpy().tolist() for title, frame in book.items() if frame.size}
    sheets = []
    for title, cells in grids.items():
        rows = [[_cell_text(cell) if words else _cell_text(cell).strip() for cell in row] for row in cells]
        header, start = header_with(words, rows[:TOP_ROWS]) if words else find(rows[:TOP_ROWS], len(rows[0]))
        columns, several = to_columns(rows[start:], len(rows[0])), len(grids) > 1
        sheets.append(Sheet(f"{name} [{title}]" if several else name, header, columns, title if several else None))
    return sheets


def _cell_text(cell: object) -> str:
    """A number is written with an exponent, which no convention for thousands can misread."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.17e}"
    return str(cell)
