"""A file's tables as named columns, whatever its format."""

import csv
import io
import lzma
import re
import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from python_calamine import CalamineError

from synthgen.errors import SynthgenError
from synthgen.market.files.headers import TOP_ROWS, Header, find_header, merge_levels
from synthgen.market.files.vocabulary import role_of
from synthgen.market.notes import Notes

PARQUET = (".parquet", ".parq", ".pq")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXT = (".csv", ".tsv", ".txt", ".prn", ".mst")
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
ARCHIVE = ".zip"
_UNPACKING_ERRORS = (BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)  # the last for a password


@dataclass(frozen=True)
class Sheet:
    origin: str  # for messages
    header: Header
    columns: list[pa.ChunkedArray] = field(repr=False)
    title: str | None = None  # the tab's name in a workbook of several, or the file's in an archive
    delimiter: str | None = None


def load_sheets(path: Path, encoding: str, notes: Notes) -> list[Sheet]:
    try:
        if path.suffix.lower() in PARQUET:
            labels = [name for name in pq.read_schema(path).names if role_of(name) == "symbol"]
            return [_typed_sheet(path.name, pq.ParquetFile(path, read_dictionary=labels).read())]
        if path.suffix.lower() in EXCEL:
            return _workbook_sheets(path)
        if path.suffix.lower() == ARCHIVE:
            return _archive_sheets(path, encoding, notes)
        stream = lzma.open(path) if path.suffix.lower() == ".xz" else pa.input_stream(str(path))  # noqa: SIM115
        return [_text_sheet(path.name, stream, encoding, notes)]
    except UnicodeError:
        raise SynthgenError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text, Parquet or Excel. "
            "If it is text, name its encoding: --encoding cp1252, utf-16, gbk or another."
        ) from None
    except (OSError, pa.ArrowException, CalamineError, csv.Error, *_UNPACKING_ERRORS) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise SynthgenError(f"Cannot read {path}: {cause}. Check that the file is whole, or export it again.") from None


def frame_sheet(frame: pd.DataFrame) -> Sheet:
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    levels = [list(map(str, frame.columns.get_level_values(level))) for level in range(frame.columns.nlevels)]
    columns = (
        column.astype("str") if column.dtype.kind == "O" and column.dtype != "category" else column
        for _, column in frame.items()
    )
    return Sheet("the DataFrame", merge_levels(levels), [pa.chunked_array(pa.array(column)) for column in columns])


def _typed_sheet(origin: str, table: pa.Table) -> Sheet:
    pairs = [re.fullmatch(r"\('(.*)', '(.*)'\)", name) for name in table.column_names]  # as pandas saves two levels
    if any(pairs):
        cells = [pair.groups() if pair else (name, "") for pair, name in zip(pairs, table.column_names, strict=True)]
        return Sheet(origin, merge_levels([list(level) for level in zip(*cells, strict=True)]), table.columns)
    return Sheet(origin, merge_levels([table.column_names]), table.columns)


def _workbook_sheets(path: Path) -> list[Sheet]:
    book = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    grids = {name: frame.to_numpy().tolist() for name, frame in book.items() if frame.size}
    sheets = []
    for title, cells in grids.items():
        rows = [list(map(_cell_text, row)) for row in cells]
        header, start = find_header(rows[:TOP_ROWS], len(rows[0]))
        columns = [column[start:] for column in _columns(rows, len(rows[0]))]
        several = len(grids) > 1
        sheets.append(
            Sheet(f"{path.name} [{title}]" if several else path.name, header, columns, title if several else None)
        )
    return sheets


def _cell_text(cell: object) -> str:
    """A number is written with an exponent, which no convention for thousands can misread."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.17e}"
    return str(cell).strip()


def _columns(rows: list[list[str]], width: int) -> list[pa.ChunkedArray]:
    return [pa.chunked_array([[row[i] if i < len(row) else "" for row in rows]], pa.string()) for i in range(width)]


def text_members(archive: ZipFile) -> list[str]:
    return [name for name in sorted(archive.namelist()) if name.lower().endswith(TEXT) and "__MACOSX" not in name]


def _archive_sheets(path: Path, encoding: str, notes: Notes) -> list[Sheet]:
    with ZipFile(path) as archive:
        if not (names := text_members(archive)):
            raise SynthgenError(f"{path.name} holds no CSV or other text files. Unpack it, and give the files.")
        return [replace(_text_sheet(f"{path.name} [{n}]", archive.open(n), encoding, notes), title=n) for n in names]


def _text_sheet(origin: str, stream: IO[bytes], encoding: str, notes: Notes) -> Sheet:
    with io.TextIOWrapper(stream, encoding) as file:
        text = file.read()
    lines = [line[0] for line in islice(re.finditer(r".*\n|.+", text), TOP_ROWS)]
    delimiter, width = _shape(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    top = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    width = max([width, *(len(row) for row, _ in top if sum(map(bool, map(role_of, row))) > 1)])
    header, start = find_header([row for row, _ in top], width)
    body = text[len("".join(lines[: top[start - 1][1]])) if start else 0 :]
    uneven: list[list[str]] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        cells = next(csv.reader([row.text], delimiter=delimiter, skipinitialspace=True))
        if len(cells) < width and body.endswith("\n" + row.text):
            notes.say("Last line is cut short, left out", origin)
        else:
            uneven.append(cells)
        return "skip"

    names = [str(number) for number in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body.encode() + b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(delimiter=delimiter, invalid_row_handler=set_aside, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    for cells in uneven:
        if any(cell.strip() for cell in cells[width:]) and not cells[0].startswith("#"):
            raise SynthgenError(
                f"{origin}: the line {delimiter.join(cells)[:80]!r} has {len(cells)} cells where others have "
                f"{width}. Mend it, or put quotes round cells that hold {delimiter!r}."
            )
    table = pa.concat_tables([table, pa.table(_columns(uneven, width), names)])
    return Sheet(origin, header, [pc.utf8_trim(column, ' \t"\xa0') for column in table.columns], None, delimiter)


def _shape(lines: list[str]) -> tuple[str, int]:
    """The delimiter and the number of columns. A comma comes late, since it may be a decimal mark."""
    for delimiter in "\t;|, ":
        rows = [row for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if 2 * widths.total() > len(rows):
            return delimiter, max(widths, key=lambda width: (widths[width], width))
    return ",", max(map(len, csv.reader(lines)), default=0) or 1
