"""Drawn values as Arrow batches. Arrays are built from buffers, since `pa.array` is slower and imports pandas."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

WHOLE = pa.int64()


class Assembler:
    """Keeps the last tile's symbols and timestamps, which short blocks all share."""

    def __init__(self, schema: pa.Schema, symbols: pa.Array) -> None:
        self._schema, self._symbols = schema, symbols
        self._shared: tuple[object, list[pa.Array]] = (None, [])

    def batch(self, block: range, stamps: np.ndarray, columns: np.ndarray) -> pa.RecordBatch:
        """`columns` is (fields, scenarios, symbols, bars), in the schema's order."""
        number, _, time, *kinds = self._schema.types
        if self._shared[0] != (shape := (len(block), stamps.tobytes())):
            codes = np.tile(np.arange(len(self._symbols), dtype=np.int32), len(block))
            symbols = pa.DictionaryArray.from_arrays(
                to_array(codes.repeat(len(stamps)), pa.int32()), self._symbols, safe=False
            )
            self._shared = shape, [symbols, to_array(np.tile(stamps.view(np.int64), len(codes)), time)]
        numbers = to_array(np.arange(block.start, block.stop, dtype=np.int32).repeat(columns[0, 0].size), number)
        values = [to_array(x.astype(np.int64) if k == WHOLE else x, k) for x, k in zip(columns, kinds, strict=True)]
        return pa.RecordBatch.from_arrays([numbers, *self._shared[1], *values], schema=self._schema)


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(pa.string(), len(texts), [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))])


def to_array(values: np.ndarray, kind: pa.DataType, nullable: bool = False) -> pa.Array:
    """With no copy of contiguous values. If `nullable`, NaN is null."""
    values = values.ravel()
    known = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little")) if nullable else None
    return pa.Array.from_buffers(kind, len(values), [known, pa.py_buffer(values.view(np.uint8))])
