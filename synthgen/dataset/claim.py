"""One folder holds one job, and one run at a time works on it."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

from synthgen.dataset.job import Job
from synthgen.dataset.manifest import JOB, intact_manifest
from synthgen.dataset.strays import refuse_strays
from synthgen.engines.ranks import launch
from synthgen.errors import SynthgenError
from synthgen.storage import Folder

LOCKS = "receipts/locks"
MODEL = "model"  # a dataset's folder may keep the model that made it
NOT_DATA = (LOCKS, MODEL, "logs", "work")  # what may be there before a dataset begins


def refuse_occupied(folder: Folder) -> None:
    """Refuse a folder in which a new dataset cannot begin."""
    if folder.local and folder.local.is_file():
        raise SynthgenError(f"{folder} is a file. Name a new or empty folder.")
    if name := next(folder.files(outside=NOT_DATA), None):
        raise SynthgenError(f"{folder} already holds other files, such as {name}. Name a new or empty folder.")


def refuse_other_work(folder: Folder, job: Job) -> None:
    """Refuse a folder that holds anything but this job's own output. Writes nothing."""
    held = intact_manifest(folder) or folder.read_json(JOB)
    if held is None:
        refuse_occupied(folder)
    elif differences := list(_differences(held, job.identity())):
        raise SynthgenError(
            f"{folder} holds another run: {'; '.join(differences)}. Name a new folder, or repeat that run's arguments."
        )


@contextmanager
def claim(folder: Folder, job: Job) -> Iterator[None]:
    """Be the only run in the folder. The system frees the lock when the process ends, however it ends."""
    with open_lock(locks_of(folder) / "run") as lock:
        if not take(lock):
            raise in_use(folder)
        begin(folder, job)
        try:
            yield
        finally:
            folder.sweep()


def in_use(folder: Folder) -> SynthgenError:
    tasks, _ = launch() or (1, 0)
    remedy = "Wait for it to end, or name a new folder"
    if tasks > 1:
        remedy += f". If it is one of the {tasks} tasks launched with this one, give them --engine mpi"
    return SynthgenError(f"Another run is writing to {folder}. {remedy}.")


def begin(folder: Folder, job: Job) -> None:
    """For whoever is alone in the folder."""
    refuse_other_work(folder, job)
    refuse_strays(folder, job.plan, job.schemas, job.key is not None)
    folder.sweep()
    folder.write_json(JOB, job.identity())


def locks_of(folder: Folder) -> Path:
    """S3 has no locks, so runs that write there meet in their user's home, which a cluster's nodes share."""
    if folder.local:
        return folder.local.absolute() / LOCKS
    return platformdirs.user_state_path("synthgen") / "locks" / hashlib.sha256(folder.root.encode()).hexdigest()


def open_lock(path: Path) -> BinaryIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a+b", buffering=0)


def take(lock: BinaryIO) -> bool:
    """Hold it alone, unless another process holds it."""
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _differences(held: dict[str, Any], wanted: dict[str, Any]) -> Iterator[str]:
    if held.get("model_digest") != wanted.get("model_digest"):
        yield "its model or starting date differs"
        return
    if held.get("encrypted_for") != wanted.get("encrypted_for"):
        yield "it is encrypted with another key" if held.get("encrypted_for") else "it is not encrypted"
        return
    for name, value in wanted.items():
        if isinstance(value, dict) and isinstance(held.get(name), dict):
            yield from _differences(held[name], value)
        elif held.get(name) != value:
            yield f"{name} is {held.get(name)} there and {value} here"
