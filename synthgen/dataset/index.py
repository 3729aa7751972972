"""A checksum for every data file. The manifest holds the root's digest, and the root holds each page's."""

import json
import threading
from functools import cached_property
from typing import Any

from synthgen.dataset.checksums import Checksum, checksum_of
from synthgen.dataset.manifest import damaged
from synthgen.dataset.plan import BARS, Plan
from synthgen.storage import Folder, json_bytes

ROOT = "index/root.json"


def page_path(page: int) -> str:
    return f"index/page-{page:06}.json"


def listing_bytes(checksums: dict[str, Checksum]) -> bytes:
    """A page, or the root."""
    return json_bytes({file: checksum.to_dict() for file, checksum in checksums.items()})


class Index:
    """Looks checksums up, holding one page for each thread. Raises DamagedError where the index itself is damaged."""

    def __init__(self, folder: Folder, plan: Plan, digest: str) -> None:
        self._folder, self._plan, self._digest = folder, plan, digest
        self._held = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self._folder, self._plan, self._digest)

    @cached_property
    def root(self) -> dict[str, Checksum]:
        """The pages, and the data files that are not shards."""
        return self._listing(ROOT, self._read(ROOT, self._digest))

    def checksum(self, shard: int, table: str = BARS) -> Checksum:
        wanted, (page, listing) = shard // self._plan.page_shards, getattr(self._held, "page", (-1, {}))
        if page != wanted:
            listing = self._listing(page_path(wanted), self.read(page_path(wanted)))
            self._held.page = wanted, listing
        return self._entry(listing, self._plan.path(shard, table))

    def read(self, name: str) -> bytes:
        """A file that the root covers."""
        return self._read(name, self._entry(self.root, name).sha256)

    def _entry(self, listing: dict[str, Checksum], name: str) -> Checksum:
        if name not in listing:
            raise damaged(self._folder, f"its index lacks {name}")
        return listing[name]

    def _listing(self, name: str, content: bytes) -> dict[str, Checksum]:
        try:
            entries: dict[str, Any] = json.loads(content)
            return {file: Checksum(**fields) for file, fields in entries.items()}
        except (ValueError, TypeError, AttributeError):
            raise damaged(self._folder, f"{name} is not an index") from None

    def _read(self, name: str, sha256: str) -> bytes:
        try:
            content = self._folder.read(name)
        except FileNotFoundError:
            raise damaged(self._folder, f"{name} is missing") from None
        if checksum_of(content).sha256 != sha256:
            raise damaged(self._folder, f"{name} has changed")
        return content
