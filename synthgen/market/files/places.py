"""The files that a path, folder or glob stands for, on a disk or in S3."""

import glob
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from synthgen.errors import SynthgenError
from synthgen.storage import S3, Folder

PARQUET = (".parquet", ".parq", ".pq")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXT = (".csv", ".tsv", ".txt", ".prn", ".mst")
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
ARCHIVE = ".zip"


@dataclass(frozen=True)
class File:
    location: str  # a local path or an s3:// address

    @classmethod
    def at(cls, location: "str | os.PathLike[str] | File") -> "File":
        folder = Folder.at(str(location) if isinstance(location, File) else os.fspath(location))
        return cls(str(folder.local.expanduser() if folder.local else folder))

    def __str__(self) -> str:
        return self.location

    @property
    def path(self) -> Path:
        """For naming symbols and telling formats. In S3 it is /bucket/key."""
        return Path(self.location.replace(S3, "/", 1))

    @property
    def size(self) -> int | None:
        """None unless there is such a file."""
        if self.location.startswith(S3):
            bucket, key = _bucket_and_key(self.location)
            return bucket.size(key)
        return self.path.stat().st_size if self.path.is_file() else None

    def open(self) -> pa.NativeFile:
        if self.location.startswith(S3):
            bucket, key = _bucket_and_key(self.location)
            return bucket.open(key)
        return pa.OSFile(self.location)  # unlike a Folder, it follows links wherever they lead


def find_files(item: str | os.PathLike[str]) -> list[File]:
    """In a folder, hidden files and those of other kinds are passed over."""
    asked = File.at(item)
    try:
        found = _in_bucket(asked) if asked.location.startswith(S3) else _on_disk(asked.path)
    except OSError as error:
        raise SynthgenError(f"Cannot list {asked}: {error}. Check the address and your right to read it.") from None
    if found is None:
        raise SynthgenError(f"No file matches {item}. Check the path.")
    return found


def stem_of(path: PurePath) -> str:
    """The name without the endings of a format that is read."""
    packed = path.suffix.lower() in COMPRESSED or path.suffixes[-2:] == [".csv", ARCHIVE]
    bare = path.with_suffix("") if packed else path
    return bare.stem if bare.suffix.lower() in (*PARQUET, *EXCEL, *TEXT, ARCHIVE) else path.name


def text_members(archive: ZipFile) -> list[str]:
    return [name for name in sorted(archive.namelist()) if name.lower().endswith(TEXT) and "__MACOSX" not in name]


def _on_disk(path: Path) -> list[File] | None:
    if path.is_dir():
        inside = sorted(file for file in path.rglob("*") if _is_table(file.relative_to(path).parts) and file.is_file())
        return _without_unpacked([File(str(file)) for file in inside])
    if path.exists():
        return [File(str(path))]
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    return [file for match in matches for file in _on_disk(Path(match)) or []] if matches else None


def _in_bucket(asked: File) -> list[File] | None:
    if asked.size is not None:
        return [asked]
    bucket, key = _bucket_and_key(asked.location)
    fixed = re.split(r"[*?\[]", f"{key}/")[0].rpartition("/")[0]
    pattern, found, matched = PurePath(key).parts, [], False
    for parts in sorted(PurePath(name).parts for name in bucket.files(fixed)):
        if (rest := _after(pattern, parts)) is not None:
            matched = True
            if not rest or _is_table(rest):
                found.append(File("/".join((str(bucket), *parts))))
    return _without_unpacked(found) if matched else None


def _after(pattern: Sequence[str], parts: Sequence[str]) -> Sequence[str] | None:
    """What is left of a name once the pattern has matched it or one of its folders; None if it matches neither."""
    if not pattern or pattern == ("**",):
        return parts
    if not parts or (parts[0].startswith(".") and not pattern[0].startswith(".")):
        return None
    if pattern[0] == "**":
        here = _after(pattern[1:], parts)
        return _after(pattern, parts[1:]) if here is None else here
    return _after(pattern[1:], parts[1:]) if parts[0] == pattern[0] or fnmatchcase(parts[0], pattern[0]) else None


def _bucket_and_key(location: str) -> tuple[Folder, str]:
    bucket, _, key = location.removeprefix(S3).partition("/")
    return Folder.at(S3 + bucket), key


def _is_table(parts: Sequence[str]) -> bool:
    return not any(part.startswith((".", "_", "~$")) for part in parts) and stem_of(PurePath(parts[-1])) != parts[-1]


def _without_unpacked(files: list[File]) -> list[File]:
    """Leaves out each archive whose text files are all among the others."""
    names = {file.path.name for file in files}

    def is_unpacked(file: File) -> bool:
        with suppress(BadZipFile), file.open() as stream, ZipFile(stream) as archive:  # refused later, if damaged
            return all(Path(member).name in names for member in text_members(archive))
        return False

    return [file for file in files if not (file.path.suffix.lower() == ARCHIVE and is_unpacked(file))]
