"""Delimited text as a header and columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from operator import itemgetter

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from synthgen.errors import SynthgenError
from synthgen.market.files.dates import looks_like_date
from synthgen.market.files.headers import TOP_ROWS, Header, find_header
from synthgen.market.files.vocabulary import plain, role_of
from synthgen.market.notes import Notes

FindHeader = Callable[[list[list[str]], int], tuple[Header, int]]
_DELIMITERS = "\t;|, "  # a comma comes late, since it may be a decimal mark
_OTHER_FORMATS = {
    r'\s*(\{\s*["}]|\[\s*[\[{\]])': "JSON",
    r"\s*<(\?xml|!doctype|html|table)": "a web page or XML",
}


def decode(origin: str, content: bytes, encoding: str) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except UnicodeError:
        text = None
    if text is None or "\0" in text[:10]:
        raise SynthgenError(
            f"{origin} is not {encoding.removesuffix('-sig')} text. Name its encoding: --encoding cp1252, utf-16, "
            "utf-16-le, gbk or another. Parquet, Excel and packed files need their usual ending, such as .xlsx or .gz."
        )
    for start, name in _OTHER_FORMATS.items():
        if re.match(start, text, re.IGNORECASE):
            raise SynthgenError(f"{origin} is {name}, which is not read. Save the table as CSV, Parquet or Excel.")
    return text


def split_table(origin: str, text: str, notes: Notes, find: FindHeader) -> tuple[Header, list[pa.ChunkedArray], str]:
    """The header, the trimmed columns and the delimiter. Rows that are short of cells come last."""
    lines = _top_lines(text)
    delimiter, width = _shape(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    top = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    width = max([width, *(len(row) for row, _ in top if _names_roles(row))])
    if _omits_row_names([row for row, _ in top], width):
        top[0][0].insert(0, "")
    header, start = find([row for row, _ in top], width)
    body = text[len("".join(lines[: top[start - 1][1]])) if start and top else 0 :]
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
    _refuse_long_rows(origin, uneven, width, delimiter)
    table = pa.concat_tables([table, pa.table(to_columns(uneven, width), names)])
    return header, [pc.utf8_trim(column, ' \t"\xa0') for column in table.columns], delimiter


def split_prose(origin: str, text: str, words: frozenset[str]) -> tuple[Header, list[pa.ChunkedArray], str]:
    """As `split_table`, for free text that holds any delimiter by chance. Cells and their order stay as written."""
    lines = _top_lines(text)

    def known_names(delimiter: str) -> int:
        return max((_count_words(row, words) for row in csv.reader(lines, delimiter=delimiter)), default=0)

    csv.field_size_limit(2**31 - 1)
    delimiter = max(",\t;|", key=known_names)
    rows = [row for row in csv.reader(io.StringIO(text), delimiter=delimiter) if row]
    header, start = header_with(words, rows[:TOP_ROWS])
    _refuse_long_rows(origin, rows[start:], len(header.names), delimiter)
    return header, to_columns(rows[start:], len(header.names)), delimiter


def header_with(words: frozenset[str], rows: list[list[str]]) -> tuple[Header, int]:
    """The first row with the most of these words, or the first of all."""
    if not rows:
        return find_header(rows, 1)
    at = max(range(len(rows)), key=lambda number: min(_count_words(rows[number], words), 2))
    return Header([cell.strip() for cell in rows[at]], [""] * len(rows[at])), at + 1


def to_columns(rows: list[list[str]], width: int) -> list[pa.ChunkedArray]:
    return [pa.chunked_array([[row[i] if i < len(row) else "" for row in rows]], pa.string()) for i in range(width)]


def _count_words(row: list[str], words: frozenset[str]) -> int:
    return len(words.intersection(map(plain, row)))


def _top_lines(text: str) -> list[str]:
    return [line[0] for line in islice(re.finditer(r".*\n|.+", text), TOP_ROWS)]


def _refuse_long_rows(origin: str, rows: Iterable[list[str]], width: int, delimiter: str) -> None:
    for cells in rows:
        if len(cells) > width and any(cell.strip() for cell in cells[width:]) and not cells[0].startswith("#"):
            raise SynthgenError(
                f"{origin}: the line {delimiter.join(cells)[:80]!r} has {len(cells)} cells where others have "
                f"{width}. Mend it, or put quotes round cells that hold {delimiter!r}."
            )


def _shape(lines: list[str]) -> tuple[str, int]:
    """The delimiter and the number of columns. Of those that split most lines, the first that splits them alike."""
    found = []
    for delimiter in _DELIMITERS:
        rows = [row for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if 2 * widths.total() > len(rows):
            width = max(widths, key=lambda width: (widths[width], width))
            if delimiter != " " and any(len(row) == width and _names_roles(row) for row in rows[:10]):
                return delimiter, width
            found.append((delimiter == " " or widths[width] < 0.8 * widths.total(), delimiter, width))
    if not found:
        return ",", max(map(len, csv.reader(lines)), default=0) or 1
    return min(found, key=itemgetter(0))[1:]


def _names_roles(row: list[str]) -> bool:
    return sum(map(bool, map(role_of, row))) > 1


def _omits_row_names(rows: list[list[str]], width: int) -> bool:
    """Whether the first row is a header with no cell above the first column, as R writes it."""
    rows = rows[:1] + [row for row in rows[1:3] if len(row) > 1]  # pandas prints the index's name in between
    if len(rows) < 2 or len(rows[0]) != width - 1 or len(rows[1]) != width or not rows[1][-1]:
        return False
    dated = (
        role_of(name) in ("timestamp", "time") and looks_like_date(cell) for name, cell in zip(*rows[:2], strict=False)
    )
    return all(rows[0]) and not any(dated) and not any(map(looks_like_date, rows[0]))
