"""A worker's task: see that the shards of some scenarios are on the disk."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from synthgen.dataset.encoding import encode, row_groups
from synthgen.dataset.files import partial_file, publish, writing_to
from synthgen.dataset.job import Job
from synthgen.dataset.receipts import Receipts
from synthgen.errors import SynthgenError


class Finished(NamedTuple):
    shard: int
    made: bool  # False where a sound shard was already there


@dataclass(frozen=True)
class ShardWriter:
    """Called with a task's number, on any machine that sees the folder. Running a task twice does no harm."""

    job: Job
    receipts: Receipts

    def __call__(self, task: int) -> Iterator[Finished]:
        shards = self.job.plan.shards_of(task)
        with writing_to(self.receipts.folder):
            needed = {shard for shard in shards if not self._is_sound(shard)}
            last_needed, tiles = max(needed, default=-1), self.job.task_tiles(task)
            for shard in shards:
                if shard <= last_needed:
                    # Earlier parts are drawn and compared too, which proves that this machine continues their paths.
                    self._write(shard, _first_rows(tiles, self.job.plan.rows_in(shard)), keep=shard in needed)
                yield Finished(shard, shard in needed)

    def _is_sound(self, shard: int) -> bool:
        checksum = self.receipts.find(shard)
        return checksum is not None and checksum.fits(self.receipts.folder / self.job.plan.path(shard))

    def _write(self, shard: int, tiles: Iterator[pa.RecordBatch], keep: bool) -> None:
        folder, name = self.receipts.folder, self.job.plan.path(shard)
        with partial_file(folder) as partial:
            with partial.open("wb") as file:
                checksum = encode(self.job.model.schema, row_groups(tiles), file if keep else None)
            if self.receipts.find(shard) not in (None, checksum):
                raise SynthgenError(
                    f"{folder / name}, made again, does not match its checksum. Use the CPU type and the library "
                    "versions that first made it, or write to a new folder."
                )
            if keep:
                self.receipts.file(shard, checksum)
                publish(partial, folder / name)


def _first_rows(tiles: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    while rows:
        tile = next(tiles)
        rows -= len(tile)
        yield tile
