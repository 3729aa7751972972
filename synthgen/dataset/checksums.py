"""What tells a sound file from a damaged one."""

import hashlib
from dataclasses import asdict, dataclass
from typing import Any

from synthgen.storage import Folder

READ_BYTES = 8 << 20  # each read from S3 is a request


@dataclass(frozen=True)
class Checksum:
    bytes: int
    sha256: str
    content: str | None = None  # a keyed digest of an encrypted table's values: its bytes differ at every writing

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def same_rows(self, other: "Checksum") -> bool:
        return self.content == other.content if self.content else self == other

    def fits(self, folder: Folder, name: str) -> bool:
        if folder.size(name) != self.bytes:
            return False
        digest = hashlib.sha256()
        with folder.open(name) as file:
            while piece := file.read_buffer(READ_BYTES):
                digest.update(piece)
        return digest.hexdigest() == self.sha256


def checksum_of(content: bytes) -> Checksum:
    return Checksum(len(content), hashlib.sha256(content).hexdigest())
