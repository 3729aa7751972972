"""The files that pass between stages. They hold real history, so an encrypted run encrypts them too."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

from synthgen.dataset.claim import in_use, locks_of, open_lock, take
from synthgen.errors import SynthgenError
from synthgen.storage import Folder, writing_to

if TYPE_CHECKING:
    from synthgen.security.keys import DataKey

MARK = "synthgen-work.json"
GROUP_ROWS = 1 << 14  # readers take a few symbols or a stretch of time from a file


@dataclass(frozen=True)
class Store:
    folder: Folder
    key: "DataKey | None" = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "folder", self.folder.absolute())

    def __truediv__(self, name: str) -> "Store":
        return Store(self.folder / name, self.key)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be alone in a folder that is new or that a job marked as its own, and in which anything may be cleared."""
        folder = self.folder
        if folder.local and folder.local.is_file():
            raise SynthgenError(f"{folder} is a file. Name a new or empty folder.")
        if not self.holds(MARK) and (name := next(folder.files(), None)):
            raise SynthgenError(f"{folder} already holds other files, such as {name}. Name a new or empty folder.")
        with writing_to(folder):
            folder.write_json(MARK, {})
            lock = open_lock(locks_of(folder) / "work")
        with lock:
            if not take(lock):
                raise in_use(folder)
            folder.sweep()
            yield

    def holds(self, name: str) -> bool:
        return self.folder.size(name) is not None

    def write_table(self, name: str, table: pa.Table, **settings: Any) -> None:
        encryption = self.key.parquet_encryption() if self.key else None
        with writing_to(self.folder), self.folder.creating(name) as file:
            pq.write_table(table, file, GROUP_ROWS, encryption_properties=encryption, **settings)

    @contextmanager
    def open_table(self, name: str) -> Iterator[pq.ParquetFile]:
        with self._reading(name), self.folder.open(name) as file:
            yield pq.ParquetFile(file, decryption_properties=self.key.parquet_decryption() if self.key else None)

    def write_arrays(self, name: str, arrays: dict[str, np.ndarray]) -> None:
        self._write(name, safetensors.numpy.save({label: np.ascontiguousarray(x) for label, x in arrays.items()}))

    def read_arrays(self, name: str) -> dict[str, np.ndarray]:
        with self._reading(name):
            return safetensors.numpy.load(self._read(name))

    def write_json(self, name: str, value: Any) -> None:
        self._write(name, json.dumps(value).encode())

    def read_json(self, name: str) -> Any:
        with self._reading(name):
            return json.loads(self._read(name))

    def clear(self) -> None:
        if self.folder.local and self.folder.local.exists():
            shutil.rmtree(self.folder.local)
        elif not self.folder.local:
            self.folder.filesystem.delete_dir_contents(self.folder.root, missing_dir_ok=True)

    def _write(self, name: str, content: bytes) -> None:
        with writing_to(self.folder):
            self.folder.write(name, self.key.seal(content, name) if self.key else content)

    def _read(self, name: str) -> bytes:
        content = self.folder.read(name)
        return self.key.unseal(content, name) if self.key else content

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowInvalid, safetensors.SafetensorError, json.JSONDecodeError, UnicodeError) as error:
            raise SynthgenError(
                f"Cannot read {self.folder / name}, which an earlier step wrote ({str(error).splitlines()[0]}). "
                "See that every node has that folder; if it is damaged, remove it and run the job again."
            ) from error
