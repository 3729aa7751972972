"""Tiles into Parquet, hashed as the bytes go by."""

import hashlib
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from synthgen.dataset.checksums import Checksum
from synthgen.security.keys import DataKey

ROW_GROUP_ROWS = 750_000  # at least, so that short scenarios share a row group


def writer_options(schema: pa.Schema) -> dict[str, Any]:
    """The fastest settings that keep files small, from encodings that every current reader knows.

    Prices revisit nearby ticks, and scenarios and timestamps repeat in long runs: zstd's matches find all three
    within a page, at a steady cost. A dictionary of prices is a little quicker while they keep to a narrow range, and
    half again as slow once they wander. Counts hardly repeat, and delta packing leaves nothing in them to compress.
    Nor do indicators, the floats that may be null.
    """
    counts = [field.name for field in schema if field.type == pa.int64()]
    raw = {*counts, *(field.name for field in schema if field.type == pa.float64() and field.nullable)}
    return {
        "use_dictionary": ["symbol"],
        "column_encoding": dict.fromkeys(counts, "DELTA_BINARY_PACKED"),
        "compression": {name: "none" if name in raw else "zstd" for name in schema.names},
        "compression_level": {name: -1 for name in schema.names if name not in raw},
        "write_statistics": ["scenario", "timestamp"],  # the other columns span the same values in every row group
        "write_batch_size": 8192,
        "data_page_version": "1.0",
        "data_page_size": 8 << 20,
        "max_rows_per_page": 1 << 20,
    }


class Encoder:
    """Writes one Parquet file. Without `file`, it only measures it."""

    def __init__(self, schema: pa.Schema, file: BinaryIO | None = None, key: DataKey | None = None) -> None:
        self._sink, self._key, self._values = _HashingSink(file), key, hashlib.sha256()
        encryption = key.parquet_encryption() if key else None
        self._writer = pq.ParquetWriter(self._sink, schema, encryption_properties=encryption, **writer_options(schema))
        self._gathered: list[pa.RecordBatch] = []
        self.waiting_rows = 0

    def __enter__(self) -> "Encoder":
        return self

    def __exit__(self, *_: object) -> None:
        self._sink.file = None  # after a failure, the footer goes nowhere
        self._writer.close()

    @property
    def bytes(self) -> int:
        return self._sink.size

    def add(self, batch: pa.RecordBatch) -> None:
        """Whole batches are gathered until they are worth a row group."""
        if self._key:
            self._values.update(_sums(batch))
        self._gathered.append(batch)
        self.waiting_rows += len(batch)
        if self.waiting_rows >= ROW_GROUP_ROWS:
            self.flush()

    def flush(self) -> None:
        if self.waiting_rows:
            self._writer.write_table(pa.Table.from_batches(self._gathered), row_group_size=self.waiting_rows)
        self._gathered, self.waiting_rows = [], 0

    def finish(self) -> Checksum:
        self.flush()
        self._writer.close()
        content = self._key.tag(self._values.digest()) if self._key else None
        return Checksum(self._sink.size, self._sink.hash.hexdigest(), content)


def _sums(batch: pa.RecordBatch) -> bytes:
    """Each numeric column's bit patterns, added up. That shows any drift between two drawings, at little cost."""
    columns = [column for column in batch.columns if column.type in (pa.int64(), pa.float64())]
    known = (column.drop_null() if column.null_count else column for column in columns)
    sums = [column.to_tensor().to_numpy().view(np.uint64).sum() for column in known]  # an array's own imports pandas
    return np.array([len(batch), *sums], np.uint64).tobytes()


class _HashingSink:
    closed = False

    def __init__(self, file: BinaryIO | None) -> None:
        self.file, self.hash, self.size = file, hashlib.sha256(), 0

    def write(self, content: bytes) -> None:
        self.hash.update(content)
        self.size += len(content)
        if self.file:
            self.file.write(content)
