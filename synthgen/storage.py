"""A folder on a disk or in S3, whose files appear whole or not at all."""

import errno
import io
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow import fs

from synthgen.errors import SynthgenError

S3 = "s3://"
PARTIAL = ".partial-"  # begins the name of a file that is still being written
UNSEEN = re.compile(rf"{re.escape(PARTIAL)}[0-9a-f]{{32}}|\.DS_Store")  # macOS leaves the second where users look


class UnreachableError(SynthgenError, OSError):
    """S3 did not answer, or refused."""


@dataclass(frozen=True)
class Folder:
    """It pickles as its location alone: each process finds S3's settings and keys in its own environment."""

    location: str

    @classmethod
    def at(cls, location: "str | os.PathLike[str] | Folder") -> "Folder":
        if isinstance(location, Folder):
            return location
        if not isinstance(location, str | os.PathLike):
            raise SynthgenError(f"A {type(location).__name__} is not a path. Name a file or a folder.")
        if not (text := os.fspath(location)):  # as from a variable that was never set
            raise SynthgenError("The path is empty. Name a file or a folder.")
        if text.startswith(S3):
            if "@" in text.split("/")[2]:
                raise SynthgenError("An s3:// address must hold no keys. Set AWS_ACCESS_KEY_ID and its secret instead.")
            if not text.split("/")[2]:
                raise SynthgenError(f"{text} names no bucket. Write s3://bucket/prefix.")
            return cls(text.rstrip("/"))
        if "://" in text:
            raise SynthgenError(f"Cannot reach {text}. Give a path, or an address that starts with s3://.")
        return cls(str(Path(text).expanduser() if text.partition("/")[0] == "~" else Path(text)))

    def __str__(self) -> str:
        return self.location

    def __truediv__(self, name: str) -> "Folder":
        return Folder.at(f"{self.location}/{name}")

    def absolute(self) -> "Folder":
        """The same folder for a worker that starts somewhere else."""
        return Folder(str(self.local.absolute())) if self.local else self

    @property
    def local(self) -> Path | None:
        return None if self.location.startswith(S3) else Path(self.location)

    def on_disk(self) -> Path:
        """For what cannot go to S3."""
        if self.local is None:
            raise SynthgenError(f"This cannot be written to {self}. Name a folder on a disk.")
        return self.local

    @property
    def filesystem(self) -> fs.FileSystem:
        return fs.LocalFileSystem() if self.local else _bucket(self.root.split("/")[0])

    @property
    def root(self) -> str:
        """The folder's path on its file system."""
        return str(self.local.resolve()) if self.local else self.location.removeprefix(S3)

    def size(self, name: str) -> int | None:
        """None unless there is such a file."""
        with self._reaching():
            info = self.filesystem.get_file_info(self._path(name))
        return info.size if info.is_file else None

    def open(self, name: str) -> pa.NativeFile:
        if self.local and self.size(name) is None:  # a pipe or a device would never end
            raise FileNotFoundError(errno.ENOENT, "No such file", str(self / name))
        with self._reaching():
            return self.filesystem.open_input_file(self._path(name))

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def read_json(self, name: str) -> dict[str, Any] | None:
        """The object in a file, or None if the file is absent or holds anything else."""
        try:
            value = json.loads(self.read(name))
        except (FileNotFoundError, ValueError):
            return None
        return value if isinstance(value, dict) else None

    @contextmanager
    def creating(self, name: str) -> Iterator[BinaryIO]:
        """The file gets its name once the block ends without an error. For S3 it is held in memory until then."""
        path = self._path(name)
        if not self.local:
            yield (held := io.BytesIO())
            with self.filesystem.open_output_stream(path, compression=None) as upload:
                upload.write(held.getbuffer())
            return
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        partial = self.local / f"{PARTIAL}{uuid.uuid4().hex}"
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def write(self, name: str, content: bytes) -> None:
        with self.creating(name) as file:
            file.write(content)

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, json_bytes(value))

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.filesystem.delete_file(self._path(name))

    def files(self, sub: str = "", outside: Container[str] = ()) -> Iterator[str]:
        """Whole files under `sub`, by their names in this folder, but for those in the subfolders `outside`.

        One directory is listed at a time.
        """
        for base, is_folder in self._entries(self._path(sub)):
            name = f"{sub.rstrip('/')}/{base}" if sub else base
            if is_folder and name not in outside:
                yield from self.files(name, outside)
            elif not (is_folder or UNSEEN.fullmatch(base)):
                yield name

    def sweep(self) -> None:
        """Remove what killed writers left. Nobody else may be writing."""
        for partial in self.local.glob(f"{PARTIAL}*") if self.local else ():
            partial.unlink(missing_ok=True)

    def free_bytes(self) -> int | None:
        """None for S3, which has no limit."""
        return shutil.disk_usage(_nearest(self.local)).free if self.local else None

    def refuse_unwritable(self) -> None:
        """Fail now, rather than after minutes of work. Leaves nothing behind."""
        with writing_to(self):
            if self.local:
                tempfile.TemporaryFile(dir=_nearest(self.local)).close()
            else:
                self.write(probe := f"{PARTIAL}{uuid.uuid4().hex}", b"")
                self.delete(probe)

    def _entries(self, path: str) -> list[tuple[str, bool]]:
        """Each name in a directory, and whether it is a folder. A link is not."""
        if not self.local:
            with self._reaching():
                found = self.filesystem.get_file_info(fs.FileSelector(path, allow_not_found=True))
            return [(info.base_name, info.type == fs.FileType.Directory) for info in found]
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(path) as entries:  # it asks nothing of a file
            return [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
        return []

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if self.local or isinstance(error, FileNotFoundError):
                raise
            raise UnreachableError(
                f"Cannot reach {self}: {' '.join(str(error).split())}. Check AWS_ENDPOINT_URL, AWS_REGION and the keys."
            ) from error

    def _path(self, name: str) -> str:
        root = self.root
        path = (os.path.realpath if self.local else os.path.normpath)(f"{root}/{name}")
        if not PurePosixPath(path).is_relative_to(root):
            raise SynthgenError(f"{self / name} leads outside {self}. Replace the link with what it points to.")
        return path


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"


@contextmanager
def writing_to(folder: Folder | Path) -> Iterator[None]:
    """Explain a failure of the file system."""
    try:
        yield
    except UnreachableError:
        raise
    except OSError as error:
        remedy = "Make room" if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else "Mend that"
        raise SynthgenError(
            f"Cannot write to {folder}: {error.strerror or error}. {remedy} and run the same command again."
        ) from error


@cache
def _bucket(name: str) -> fs.FileSystem:
    return fs.FileSystem.from_uri(S3 + name)[0]


def _nearest(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())
