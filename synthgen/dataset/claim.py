"""One folder holds one job, and one run at a time works on it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from synthgen.dataset.files import PARTIAL, files_under, read_json, write_json
from synthgen.dataset.job import Job
from synthgen.dataset.manifest import JOB, intact_manifest
from synthgen.dataset.verify import refuse_foreign_files
from synthgen.errors import SynthgenError

LOCK = "receipts/lock"
MODEL = "model"  # a dataset's folder may keep the model that made it


def refuse_occupied(folder: Path) -> None:
    """Refuse a folder in which a new dataset cannot begin."""
    if folder.exists() and not folder.is_dir():
        raise SynthgenError(f"{folder} is a file. Name a new or empty folder.")
    for name in files_under(folder):
        if name != LOCK and not name.startswith((f"{PARTIAL}/", f"{MODEL}/")):
            raise SynthgenError(f"{folder} already holds other files, such as {name}. Name a new or empty folder.")


def refuse_other_work(folder: Path, job: Job) -> None:
    """Refuse a folder that holds anything but this job's own output. Writes nothing."""
    held = intact_manifest(folder) or read_json(folder / JOB)
    if held is None:
        refuse_occupied(folder)
    elif differences := list(_differences(held, job.identity())):
        raise SynthgenError(
            f"{folder} holds another run: {'; '.join(differences)}. Name a new folder, or repeat that run's arguments."
        )
    else:
        refuse_foreign_files(folder, job.plan)


@contextmanager
def claim(folder: Path, job: Job) -> Iterator[None]:
    """The system frees the lock when the process ends, however it ends."""
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise SynthgenError(f"Another run is writing to {folder}. Wait for it to end, or name a new folder.") from None
    try:
        refuse_other_work(folder, job)
        shutil.rmtree(folder / PARTIAL, ignore_errors=True)
        write_json(folder, JOB, job.identity())
        yield
    finally:
        shutil.rmtree(folder / PARTIAL, ignore_errors=True)
        lock.release()


def _differences(held: dict[str, Any], wanted: dict[str, Any]) -> Iterator[str]:
    if held.get("model_digest") != wanted.get("model_digest"):
        yield "its model or starting date differs"
        return
    for name, value in wanted.items():
        if isinstance(value, dict) and isinstance(held.get(name), dict):
            yield from _differences(held[name], value)
        elif held.get(name) != value:
            yield f"{name} is {held.get(name)} there and {value} here"
