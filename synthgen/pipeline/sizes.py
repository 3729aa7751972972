"""How much a task holds at once. These set memory and the number of tasks, and never the result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    whole_bytes: int = 2 << 20  # a file up to this size is read at once
    portion_bytes: int = 32 << 20  # of input for one task
    piece_bytes: int = 4 << 20  # of text parsed at once
    piece_rows: int = 1 << 17  # of Parquet
    run_rows: int = 1 << 19  # sorted by symbol at once
    group_cells: int = 1 << 18  # symbols × bars cleaned at once, though never less than one symbol
    fan: int = 32  # the most tasks that read one run, on average


SIZES = Sizes()
