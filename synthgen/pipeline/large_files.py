"""Part of a large file, a piece at a time. The first sheet given is no piece, but a sample of the whole file."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa

from synthgen.errors import SynthgenError
from synthgen.market.files.headers import TOP_ROWS, find_header
from synthgen.market.files.numbers import is_text
from synthgen.market.files.places import ARCHIVE, COMPRESSED, EXCEL, PARQUET, File
from synthgen.market.files.sheets import Sheet, open_parquet, text_sheet, typed_sheet, unpacked
from synthgen.market.files.text import FindHeader
from synthgen.market.files.vocabulary import role_of
from synthgen.market.notes import Notes

SAMPLE_ROWS, SAMPLE_GROUPS = 128, 8


def parquet_pieces(file: File, part: int, parts: int, piece_rows: int) -> Iterator[Sheet]:
    with file.open() as stream:
        parquet = open_parquet(stream, buffer_size=1 << 20, pre_buffer=False)
        groups, schema = parquet.num_row_groups, parquet.schema_arrow

        def tables(chosen: list[int], rows: int) -> Iterator[pa.Table]:
            for group in chosen:  # one at a time, or Arrow keeps the buffers of all that it has read
                yield from (pa.Table.from_batches([batch]) for batch in parquet.iter_batches(rows, [group]))

        samples = list(islice(tables(list(range(groups)), SAMPLE_ROWS), 1))
        if any(_is_open_to_doubt(field) for field in schema):
            spaced = np.unique(np.linspace(0, groups - 1, SAMPLE_GROUPS).astype(int)).tolist()
            samples += [
                table.take(np.arange(0, len(table), len(table) // 16 + 1)) for table in tables(spaced, piece_rows)
            ]
        yield typed_sheet(file.path.name, pa.concat_tables(samples))
        for table in tables(list(range(groups * part // parts, groups * (part + 1) // parts)), piece_rows):
            yield typed_sheet(file.path.name, table)


def text_pieces(file: File, part: int, parts: int, piece_bytes: int, encoding: str, notes: Notes) -> Iterator[Sheet]:
    """A line belongs to the part in which it starts."""
    divisible, size = is_divisible(file, encoding), file.size or 0

    def sheet(content: bytes, notes: Notes, find: FindHeader = find_header) -> Sheet:
        return text_sheet(file.path.name, io.BytesIO(content), "utf-8" if _is_wide(encoding) else encoding, notes, find)

    with _lines_of(file, encoding) as stream:
        head = b"".join(islice(stream, TOP_ROWS))
        lines = _seek_lines(stream, len(head), size) if divisible else _skim_lines(stream, piece_bytes)
    sample = sheet(head + b"".join(line for line in lines if line.endswith(b"\n")), Notes())
    yield sample
    if not part:
        yield sheet(head, notes)

    # Lines of column names fix the delimiter and the width, which a piece's own lines may not show.
    ruler = (str(sample.delimiter).join(["close"] * len(sample.columns)) + "\n").encode() * TOP_ROWS
    with _lines_of(file, encoding) as stream:
        if divisible:
            stop, start = (_line_from(stream, len(head) + (size - len(head)) * n // parts) for n in (part + 1, part))
        else:
            stop, start = sys.maxsize, len(stream.read(len(head)))
        while start < stop and (chunk := stream.read(min(piece_bytes, stop - start) - 1) + stream.readline()):
            start += len(chunk)
            if chunk.count(b'"') % 2:  # the rest of that cell would be read as rows
                raise SynthgenError(
                    f"{file.path.name} has a line break inside quotes, or a lone quote, so it cannot be read in "
                    "pieces. Remove those, or save it as Parquet."
                )
            yield sheet(ruler + chunk, notes, lambda rows, width: (sample.header, TOP_ROWS))


def is_divisible(file: File, encoding: str) -> bool:
    """Whether reading can begin in the middle, so that several tasks can share the file."""
    suffix = file.path.suffix.lower()
    return suffix in PARQUET or not (suffix in (*COMPRESSED, *EXCEL, ARCHIVE) or _is_wide(encoding))


def _is_wide(encoding: str) -> bool:
    return b"\n".decode(encoding, "replace") != "\n"


def _is_open_to_doubt(field: pa.Field) -> bool:
    """Whether some rows may not show what the column means, as with dates or prices in text."""
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    return role_of(field.name) != "symbol" and is_text(pa.chunked_array([], kind))


@contextmanager
def _lines_of(file: File, encoding: str) -> Iterator[IO[bytes]]:
    with file.open() as raw:
        suffix = file.path.suffix.lower()
        stream: Any = unpacked(suffix, raw) if suffix in COMPRESSED else raw
        if _is_wide(encoding):
            stream = pa.transcoding_input_stream(pa.input_stream(stream), encoding, "utf-8")
        try:
            yield io.BufferedReader(stream)
        except UnicodeError:
            raise SynthgenError(f"{file.path.name} is not {encoding} text. Name its own --encoding.") from None


def _line_from(stream: IO[bytes], offset: int) -> int:
    """Go to the first line that starts at the offset or later, and say where that is."""
    stream.seek(offset - 1)
    stream.readline()
    return stream.tell()


def _seek_lines(stream: IO[bytes], body: int, size: int) -> list[bytes]:
    lines = []
    for offset in np.random.default_rng(0).integers(body, size + 1, SAMPLE_ROWS):  # even steps could meet one date
        _line_from(stream, int(offset))
        lines.append(stream.readline())
    return lines


def _skim_lines(stream: IO[bytes], piece_bytes: int) -> list[bytes]:
    rng, lines = np.random.default_rng(0), []
    while chunk := stream.readlines(piece_bytes):
        lines += [chunk[place] for place in rng.integers(len(chunk), size=SAMPLE_ROWS)]
    return lines[:: len(lines) // SAMPLE_ROWS + 1]
