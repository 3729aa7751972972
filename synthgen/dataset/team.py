"""Independent runs of one command, such as a Slurm array's tasks, that share a dataset's work.

Each member holds a shared lock while it lives. Its workers draw task numbers from a counter, and leave a mark for each
task until it is done. The first one in resets both. The last one out redoes the marked tasks, which killed members
had taken, and finishes the dataset.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from synthgen.dataset.claim import begin, in_use, locks_of, open_lock, refuse_other_work, take
from synthgen.dataset.finishing import finish
from synthgen.dataset.job import Job
from synthgen.dataset.manifest import intact_manifest
from synthgen.dataset.reader import Dataset
from synthgen.dataset.shards import Finished, ShardWriter
from synthgen.dataset.sizing import refuse_without_room
from synthgen.dataset.writer import prepare, run_tasks
from synthgen.engines import Engine
from synthgen.errors import SynthgenError
from synthgen.progress import Progress
from synthgen.security.keys import Signer
from synthgen.storage import Folder, writing_to

RUN, DOOR, COUNTER, TAKEN, DONE_BY = "run", "door", "counter", "taken", "done-by"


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
                    refuse_without_room(job, folder)
                    begin(folder, job)
                    (locks / COUNTER).write_text("0")
                    shutil.rmtree(locks / TAKEN, ignore_errors=True)
                (locks / TAKEN).mkdir(exist_ok=True)
                _share(run, folder)
            member = _Member(ShardWriter(receipts), locks)
            new_rows = run_tasks(member, engine.workers, job, folder, engine, progress)
            with _alone_with(locks / DOOR):
                fcntl.flock(run, fcntl.LOCK_UN)
                if not take(run):
                    return None, new_rows
                if undone := sorted(int(mark.name) for mark in (locks / TAKEN).iterdir()):
                    new_rows += run_tasks(partial(member.redo, undone), len(undone), job, folder, engine, progress)
                finish(receipts, earlier, engine, signer)
                folder.sweep()
                (locks / DONE_BY).write_text(array or "")
                fcntl.flock(run, fcntl.LOCK_UN)
    return Dataset.open(folder, job.key), new_rows


@dataclass(frozen=True)
class _Member:
    """One worker's whole share."""

    writer: ShardWriter
    locks: Path

    def __call__(self, _: int) -> Iterator[Finished]:
        for task in iter(self._take, None):
            yield from self._do(task)

    def redo(self, tasks: list[int], number: int) -> Iterator[Finished]:
        return self._do(tasks[number])

    def _do(self, task: int) -> Iterator[Finished]:
        yield from self.writer(task)
        (self.locks / TAKEN / str(task)).unlink(missing_ok=True)

    def _take(self) -> int | None:
        with (self.locks / COUNTER).open("r+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if (task := int(file.read())) >= self.writer.receipts.job.plan.tasks:
                return None
            (self.locks / TAKEN / str(task)).touch()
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
        raise in_use(folder) from None


@contextmanager
def _alone_with(path: Path) -> Iterator[None]:
    with open_lock(path) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
