"""A worker's task: see that the shards of some scenarios are stored."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import NamedTuple

from synthgen.dataset.encoding import Encoder
from synthgen.dataset.job import Draw, Job
from synthgen.dataset.plan import BARS
from synthgen.dataset.receipts import Receipt, Receipts, same_rows
from synthgen.errors import SynthgenError
from synthgen.storage import writing_to


class Finished(NamedTuple):
    shard: int
    made: bool  # False where a sound shard was already there


class _OvertakenError(Exception):
    """Another copy of the task has made the shard meanwhile."""


@dataclass(frozen=True)
class ShardWriter:
    """Called with a task's number, on any machine that sees the folder. Running a task twice does no harm."""

    receipts: Receipts

    def __call__(self, task: int, again: bool = False) -> Iterator[Finished]:
        job, plan = self.receipts.job, self.receipts.job.plan
        with writing_to(self.receipts.folder):
            lacking = {shard: self.receipts.lacking(shard) for shard in plan.shards_of(task)}
            last_needed = max(filter(lacking.__getitem__, lacking), default=-1)
            draws = job.draws(plan.scenarios_of(task))
            for shard, tables in lacking.items():
                if shard <= last_needed:
                    # Earlier parts are drawn and compared too, which proves that this machine continues their paths.
                    filed = self._write(shard, _first_rows(draws, plan.rows_in(shard)), tables)
                    if job.key and filed and not again and self.receipts.find(shard) != filed:
                        list(self(task, again=True))  # another copy's receipt may now stand over these bytes
                yield Finished(shard, bool(tables))

    def _write(self, shard: int, draws: Iterator[Draw], kept: set[str]) -> Receipt | None:
        """Gives the receipt, if it filed one."""
        folder, job, filed = self.receipts.folder, self.receipts.job, None
        with suppress(_OvertakenError), ExitStack() as stack:
            files = {table: stack.enter_context(folder.creating(job.plan.path(shard, table))) for table in kept}
            encoders = {
                table: stack.enter_context(Encoder(schema, files.get(table), job.key))
                for table, schema in job.schemas.items()
            }
            for draw in draws:
                _add(encoders, draw)
            made = {table: encoder.finish() for table, encoder in encoders.items()}
            earlier = self.receipts.find(shard)
            if earlier and not same_rows(made, earlier):
                raise SynthgenError(
                    f"{folder / job.plan.path(shard)}, made again, does not match its checksum. Use the CPU type and "
                    "the library versions that first made it, or write to a new folder."
                )
            if self.receipts.index and not (earlier or job.key):
                self._refuse_to_replace(shard, made)
            if kept and job.key and earlier and not self.receipts.lacking(shard):
                raise _OvertakenError  # this copy's bytes differ, and the index may already list the other's
            if kept:
                self.receipts.file(shard, filed := (earlier or made) | {table: made[table] for table in kept})
        return filed

    def _refuse_to_replace(self, shard: int, made: Receipt) -> None:
        """A finished dataset's file whose checksum is lost may well be sound, and this machine's version differ."""
        folder = self.receipts.folder
        for table, checksum in made.items():
            name = self.receipts.job.plan.path(shard, table)
            if folder.size(name) is not None and not checksum.fits(folder, name):
                raise SynthgenError(
                    f"{folder / name} has lost its checksum, and comes out otherwise here. Use the CPU type and the "
                    "library versions that the manifest names. If these are they, delete the file and run again."
                )


def measure(job: Job, task: int) -> Iterator[tuple[int, int]]:
    """Do a task's work and keep nothing. Gives the rows of bars, and the bytes of all tables, for each row group."""
    plan = job.plan
    draws = job.draws(plan.scenarios_of(task))
    for shard in plan.shards_of(task):
        with ExitStack() as stack:
            encoders = {name: stack.enter_context(Encoder(schema, key=job.key)) for name, schema in job.schemas.items()}
            left, rows, reported = plan.rows_in(shard), 0, 0
            for draw in _first_rows(draws, left):
                _add(encoders, draw)
                left, rows = left - len(draw[0]), rows + len(draw[0])
                if not (left and encoders[BARS].waiting_rows):
                    for encoder in encoders.values():
                        encoder.flush() if left else encoder.finish()
                    size = sum(encoder.bytes for encoder in encoders.values())
                    yield rows, size - reported
                    rows, reported = 0, size


def _add(encoders: dict[str, Encoder], draw: Draw) -> None:
    bars, others = draw
    for table, batch in ({BARS: bars} | others).items():
        encoders[table].add(batch)


def _first_rows(draws: Iterator[Draw], rows: int) -> Iterator[Draw]:
    while rows:
        draw = next(draws)
        rows -= len(draw[0])
        yield draw
