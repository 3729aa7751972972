"""Bars as one DataFrame."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import psutil
import pyarrow as pa

from synthgen.dataset.tiles import to_table
from synthgen.dataset.units import format_bytes
from synthgen.errors import SynthgenError

if TYPE_CHECKING:
    import pandas as pd

BYTES_PER_ROW = 130  # in Arrow and in pandas at once


def to_frame(tiles: Iterable[pa.RecordBatch], rows: int) -> "pd.DataFrame":
    needed, free = rows * BYTES_PER_ROW, psutil.virtual_memory().available
    if needed > free:
        raise SynthgenError(
            f"{rows:,} rows need about {format_bytes(needed)} of memory, and {format_bytes(free)} is free. "
            "Take fewer scenarios, or use Model.write, Model.stream or Dataset.batches."
        )
    return to_table(tiles).to_pandas()
