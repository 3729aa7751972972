"""Drawn values as Arrow batches. Arrays are built from buffers, since `pa.array` is slower and imports pandas."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from synthgen.market.memory import filled

WHOLE = pa.int64()


class Assembler:
    """Keeps the last tile's symbols and timestamps, which short blocks all share."""

    def __init__(self, schema: pa.Schema, symbols: pa.Array) -> None:
        self._schema, self._symbols = schema, symbols
        self._shared: tuple[object, list[pa.Array]] = (None, [])

    def batch(self, block: range, stamps: np.ndarray, columns: np.ndarray) -> pa.RecordBatch:
        """`columns` is (fields, scenarios, symbols, bars), in the schema's order."""
        (number, _, time, *kinds), shape = self._schema.types, columns.shape[1:]
        if self._shared[0] != (key := (shape, stamps.tobytes())):
            codes = to_array(filled(shape, np.arange(shape[1], dtype=np.int32)[:, None], np.int32), pa.int32())
            symbols = pa.DictionaryArray.from_arrays(codes, self._symbols, safe=False)
            self._shared = key, [symbols, to_array(filled(shape, stamps.view(np.int64), np.int64), time)]
        numbers = np.arange(block.start, block.stop, dtype=np.int32)
        scenarios = to_array(filled(shape, numbers[:, None, None], np.int32), number)
        values = [
            to_array(filled(shape, x, np.int64) if kind == WHOLE else x, kind)
            for x, kind in zip(columns, kinds, strict=True)
        ]
        return pa.RecordBatch.from_arrays([scenarios, *self._shared[1], *values], schema=self._schema)


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(pa.string(), len(texts), [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))])


def to_array(values: np.ndarray, kind: pa.DataType, nullable: bool = False) -> pa.Array:
    """With no copy of contiguous values. If `nullable`, NaN is null."""
    values = values.ravel()
    known = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little")) if nullable else None
    return pa.Array.from_buffers(kind, len(values), [known, pa.py_buffer(values.view(np.uint8))])
