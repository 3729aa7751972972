"""A shard of bars that is being read, tile by tile."""

from bisect import bisect
from itertools import accumulate

import pyarrow as pa
import pyarrow.parquet as pq


class OpenShard:
    """Keeps the last row group that it decoded. No tile spans two row groups."""

    def __init__(self, number: int, file: pq.ParquetFile) -> None:
        self.number, self._file = number, file
        self.columns = [name.removesuffix("_ticks") for name in file.schema_arrow.names if name != "tick"]
        sizes = (file.metadata.row_group(group).num_rows for group in range(file.num_row_groups))
        self._starts = list(accumulate(sizes, initial=0))
        self._decoded: tuple[object, pa.Table] = (None, None)

    def read(self, rows: range, columns: list[str] | None) -> pa.RecordBatch:
        group, (held, table) = bisect(self._starts, rows.start) - 1, self._decoded
        if held != (group, columns):
            table = self._file.read_row_group(group, columns).combine_chunks()
            self._decoded = (group, columns), table
        return table.slice(rows.start - self._starts[group], len(rows)).to_batches()[0]
