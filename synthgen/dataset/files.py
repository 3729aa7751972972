"""Whole files and their checksums."""

import errno
import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synthgen.errors import SynthgenError

PARTIAL = "receipts/partial"  # on the dataset's own file system, so that a rename is atomic, and outside bars/


@dataclass(frozen=True)
class Checksum:
    bytes: int
    sha256: str

    def fits_size(self, path: Path) -> bool:
        return path.is_file() and path.stat().st_size == self.bytes

    def fits(self, path: Path) -> bool:
        if not self.fits_size(path):
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


@contextmanager
def partial_file(folder: Path) -> Iterator[Path]:
    """A name to write under until the file is whole. Whatever still has that name afterwards is removed."""
    path = folder / PARTIAL / f"{uuid.uuid4().hex}.tmp"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def publish(partial: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.replace(path)


def write_json(folder: Path, name: str, value: Any) -> Checksum:
    content = json.dumps(value, indent=1).encode() + b"\n"
    with partial_file(folder) as partial:
        partial.write_bytes(content)
        publish(partial, folder / name)
    return Checksum(len(content), hashlib.sha256(content).hexdigest())


def read_json(path: Path) -> dict[str, Any] | None:
    """The object in a file, or None if the file is absent or holds anything else."""
    try:
        value = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return value if isinstance(value, dict) else None


def files_under(folder: Path, name: str = "") -> Iterator[str]:
    """Paths relative to `folder`, listing one directory at a time. macOS leaves a .DS_Store wherever a user looks."""
    for directory, _, files in os.walk(folder / name, followlinks=True):
        yield from (Path(directory, file).relative_to(folder).as_posix() for file in files if file != ".DS_Store")


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Explain a failure of the file system."""
    try:
        yield
    except OSError as error:
        remedy = "Make room" if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else "Mend that"
        raise SynthgenError(
            f"Cannot write to {folder}: {error.strerror or error}. {remedy} and run the same command again."
        ) from error


def refuse_unwritable(folder: Path) -> None:
    """Fail now, rather than after minutes of work. Leaves nothing behind."""
    with writing_to(folder):
        tempfile.TemporaryFile(dir=_nearest(folder)).close()


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(_nearest(folder)).free


def _nearest(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())
