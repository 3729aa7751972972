"""How a job is cut into tasks and shards. Every answer is computed from a few numbers; nothing is listed."""

import re
from dataclasses import dataclass
from functools import cached_property

from synthgen.errors import SynthgenError

BARS = "bars"  # the table that every dataset has
SHARD_ROWS = 16_000_000
PAGE_SHARDS = 10_000
SMALL_TASK_ROWS = 1 << 20  # smaller files compress worse
ENOUGH_TASKS = 512  # to keep a large machine evenly busy; past this, shards grow instead
MOST_SCENARIOS = 2**31 - 1


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


@dataclass(frozen=True)
class Plan:
    """The sampler yields tiles: `block` scenarios of every symbol over `chunk_bars` bars.

    A task runs whole blocks from their first bar. It writes one shard, or several `parts` split in time where a
    single block exceeds `shard_rows`. A page of shards shares one index file and, past one page, one folder.
    Each shard has one file in each of the dataset's tables.
    """

    scenarios: int
    bars: int
    symbols: int
    block: int
    chunk_bars: int
    shard_rows: int = SHARD_ROWS
    page_shards: int = PAGE_SHARDS

    def __post_init__(self) -> None:
        if not 1 <= self.scenarios <= MOST_SCENARIOS:
            raise SynthgenError(f"Cannot make {self.scenarios:,} scenarios. Ask for 1 to {MOST_SCENARIOS:,}.")
        if self.bars < 1:
            raise SynthgenError(f"Cannot make {self.bars:,} bars. Ask for at least 1.")
        if self.shard_rows < self._tile_rows:
            raise SynthgenError(
                f"Shards of {self.shard_rows:,} rows are too small for this job. Allow at least {self._tile_rows:,}."
            )

    @property
    def rows(self) -> int:
        return self.scenarios * self.bars * self.symbols

    @cached_property
    def part_bars(self) -> int:
        """The bars in a shard: all of them, or whole chunks shared evenly among as few shards as will hold them."""
        if self._block_width * self.bars <= self.shard_rows:
            return self.bars
        chunks = ceil_div(self.bars, self.chunk_bars)
        parts = ceil_div(chunks, self.shard_rows // self._tile_rows)
        return ceil_div(chunks, parts) * self.chunk_bars

    @cached_property
    def task_scenarios(self) -> int:
        target_rows = min(max(self.rows // ENOUGH_TASKS, SMALL_TASK_ROWS), self.shard_rows)
        return self.block * max(target_rows // (self._block_width * self.bars), 1)

    @property
    def parts(self) -> int:
        return ceil_div(self.bars, self.part_bars)

    @property
    def tasks(self) -> int:
        return ceil_div(self.scenarios, self.task_scenarios)

    @property
    def shards(self) -> int:
        return self.tasks * self.parts

    @property
    def pages(self) -> int:
        return ceil_div(self.shards, self.page_shards)

    def shards_of(self, task: int) -> range:
        return range(self.shards)[task * self.parts : (task + 1) * self.parts]

    def shards_on(self, page: int) -> range:
        return range(self.shards)[page * self.page_shards : (page + 1) * self.page_shards]

    def scenarios_of(self, task: int) -> range:
        return range(self.scenarios)[task * self.task_scenarios : (task + 1) * self.task_scenarios]

    def bars_in(self, shard: int) -> range:
        first = shard % self.parts * self.part_bars
        return range(self.bars)[first : first + self.part_bars]

    def rows_in(self, shard: int) -> int:
        return len(self.scenarios_of(shard // self.parts)) * len(self.bars_in(shard)) * self.symbols

    def locate(self, block: int, bar: int) -> tuple[int, range]:
        """The shard, and the rows in it, of a block's tile that begins at `bar`."""
        task, scenarios_before = divmod(block * self.block, self.task_scenarios)
        part, bars_before = divmod(bar, self.part_bars)
        width = min(self.block, self.scenarios - block * self.block) * self.symbols
        first = scenarios_before * self.symbols * self.bars + bars_before * width
        return task * self.parts + part, range(first, first + width * min(self.chunk_bars, self.bars - bar))

    def path(self, shard: int, table: str = BARS) -> str:
        """Paths sort in scenario and time order. Spark descends only into folders named `key=value`."""
        if self.pages == 1:
            return f"{table}/part-{shard:05}.parquet"
        page = f"{shard // self.page_shards:0{len(str(self.pages))}}"
        return f"{table}/page={page}/part-{shard:0{len(str(self.shards))}}.parquet"

    def shard_at(self, path: str, table: str = BARS) -> int | None:
        """The shard whose file has this path, if any."""
        numbered = re.search(r"-([0-9]+)\.parquet$", path)
        shard = int(numbered[1]) if numbered else self.shards
        return shard if shard < self.shards and path == self.path(shard, table) else None

    @property
    def _block_width(self) -> int:
        return min(self.block, self.scenarios) * self.symbols

    @property
    def _tile_rows(self) -> int:
        return self._block_width * min(self.chunk_bars, self.bars)
