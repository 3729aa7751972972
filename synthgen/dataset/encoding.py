"""Tiles into Parquet, hashed as the bytes go by."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from synthgen.dataset.files import Checksum

ROW_GROUP_ROWS = 750_000  # at least, so that short scenarios share a row group


def writer_options(schema: pa.Schema) -> dict[str, Any]:
    """The fastest settings that keep files small, from encodings that every current reader knows.

    Prices revisit nearby ticks, and scenarios and timestamps repeat in long runs: zstd's matches find all three
    within a page, at a steady cost. A dictionary of prices is a little quicker while they keep to a narrow range, and
    half again as slow once they wander. Counts hardly repeat, and delta packing leaves nothing in them to compress.
    """
    counts = [field.name for field in schema if field.type == pa.int64()]
    return {
        "use_dictionary": ["symbol"],
        "column_encoding": dict.fromkeys(counts, "DELTA_BINARY_PACKED"),
        "compression": {name: "none" if name in counts else "zstd" for name in schema.names},
        "compression_level": {name: -1 for name in schema.names if name not in counts},
        "write_statistics": ["scenario", "timestamp"],  # the other columns span the same values in every row group
        "write_batch_size": 8192,
        "data_page_version": "1.0",
        "data_page_size": 8 << 20,
        "max_rows_per_page": 1 << 20,
    }


def row_groups(tiles: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Whole tiles, gathered until they are worth a row group."""
    gathered, rows = [], 0
    for tile in tiles:
        gathered.append(tile)
        rows += len(tile)
        if rows >= ROW_GROUP_ROWS:
            yield pa.Table.from_batches(gathered)
            gathered, rows = [], 0
    if gathered:
        yield pa.Table.from_batches(gathered)


def encode(schema: pa.Schema, groups: Iterable[pa.Table], file: BinaryIO | None = None) -> Checksum:
    """Write one Parquet file. Without `file`, only measure it."""
    sink = _HashingSink(file)
    with pq.ParquetWriter(sink, schema, **writer_options(schema)) as writer:
        for group in groups:
            writer.write_table(group, row_group_size=len(group))
    return Checksum(sink.size, sink.hash.hexdigest())


class _HashingSink:
    closed = False

    def __init__(self, file: BinaryIO | None) -> None:
        self.file, self.hash, self.size = file, hashlib.sha256(), 0

    def write(self, content: bytes) -> None:
        self.hash.update(content)
        self.size += len(content)
        if self.file:
            self.file.write(content)
