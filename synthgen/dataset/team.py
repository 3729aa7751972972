"""Independent runs of one command, such as a Slurm array's tasks, that share a dataset's work.

Each member holds a shared lock while it lives, and its workers draw task numbers from a counter. The first one in
resets the counter. The last one out makes what killed members left undone, and finishes the dataset.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from synthgen.dataset.claim import begin, locks_of, open_lock, refuse_other_work, take
from synthgen.dataset.finishing import finish
from synthgen.dataset.job import Job
from synthgen.dataset.manifest import intact_manifest
from synthgen.dataset.reader import Dataset
from synthgen.dataset.shards import Finished, ShardWriter
from synthgen.dataset.verify import Progress
from synthgen.dataset.writer import prepare, refuse_without_room, run_tasks
from synthgen.engines import Engine
from synthgen.errors import SynthgenError
from synthgen.security.keys import Signer
from synthgen.storage import Folder, writing_to

RUN, DOOR, COUNTER, DONE_BY = "run", "door", "counter", "done-by"


def write_share(
    job: Job, folder: Folder, engine: Engine, progress: Progress | None = None, signer: Signer | None = None
) -> tuple[Dataset | None, int]:
    """The dataset, unless other members are still at work, and the rows that this member made."""
    locks, array = locks_of(folder), os.environ.get("SLURM_ARRAY_JOB_ID")
    with writing_to(folder):
        if not locks.exists():
            _refuse_unless_joined(job, folder, locks)
        with open_lock(locks / RUN) as run:
            with _alone_with(locks / DOOR):
                refuse_other_work(folder, job)
                earlier = intact_manifest(folder)
                if earlier and array and (locks / DONE_BY).exists() and (locks / DONE_BY).read_text() == array:
                    return Dataset.open(folder, job.key), 0
                receipts = prepare(job, folder, earlier, signer)
                if take(run):
                    refuse_without_room(receipts)
                    begin(folder, job)
                    (locks / COUNTER).write_text("0")
                _share(run, folder)
            member = _Member(ShardWriter(receipts), locks / COUNTER)
            new_rows = run_tasks(member, engine.workers, job, folder, engine, progress)
            with _alone_with(locks / DOOR):
                fcntl.flock(run, fcntl.LOCK_UN)
                if not take(run):
                    return None, new_rows
                if any(receipts.lacking(shard, by_size=True) for shard in range(job.plan.shards)):
                    mender = ShardWriter(receipts, by_size=True)
                    new_rows += run_tasks(mender, job.plan.tasks, job, folder, engine, progress)
                finish(receipts, earlier, engine, signer)
                folder.sweep()
                (locks / DONE_BY).write_text(array or "")
                fcntl.flock(run, fcntl.LOCK_UN)
    return Dataset.open(folder, job.key), new_rows


@dataclass(frozen=True)
class _Member:
    """One worker's whole share."""

    writer: ShardWriter
    counter: Path

    def __call__(self, _: int) -> Iterator[Finished]:
        while (task := self._next_task()) < self.writer.receipts.job.plan.tasks:
            yield from self.writer(task)

    def _next_task(self) -> int:
        with self.counter.open("r+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            task = int(file.read())
            os.pwrite(file.fileno(), b"%d" % (task + 1), 0)
        return task


def _refuse_unless_joined(job: Job, folder: Folder, locks: Path) -> None:
    """Leave no lock in a stranger's folder. Files that appear during the check are another member's."""
    try:
        refuse_other_work(folder, job)
    except SynthgenError:
        if not locks.exists():
            raise


def _share(run: BinaryIO, folder: Folder) -> None:
    try:
        fcntl.flock(run, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        raise SynthgenError(f"Another run is writing to {folder}. Wait for it to end, or name a new folder.") from None


@contextmanager
def _alone_with(path: Path) -> Iterator[None]:
    with open_lock(path) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
