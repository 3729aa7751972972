"""A checksum for every data file. The manifest holds the root's digest, and the root holds each page's."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from synthgen.dataset.files import Checksum, write_json
from synthgen.dataset.manifest import damaged
from synthgen.dataset.plan import Plan

ROOT = "index/root.json"


def page_path(page: int) -> str:
    return f"index/page-{page:06}.json"


def write_index(
    folder: Path, plan: Plan, checksum_of: Callable[[int], Checksum], other_files: dict[str, Checksum]
) -> tuple[str, int]:
    """Write it a page at a time. Returns the root's digest and the bytes in all shards."""
    root, size = dict(other_files), 0
    for page in range(plan.pages):
        shards = {plan.path(shard): asdict(checksum_of(shard)) for shard in plan.shards_on(page)}
        root[page_path(page)] = write_json(folder, page_path(page), shards)
        size += sum(checksum["bytes"] for checksum in shards.values())
    return write_json(folder, ROOT, {name: asdict(checksum) for name, checksum in root.items()}).sha256, size


class Index:
    """Looks checksums up, holding one page in memory. Raises SynthgenError where the index itself is damaged."""

    def __init__(self, folder: Path, plan: Plan, digest: str) -> None:
        self._folder, self._plan, self._digest = folder, plan, digest
        self._page: tuple[int, dict[str, Any]] = (-1, {})

    @cached_property
    def root(self) -> dict[str, Checksum]:
        """The pages, and the data files that are not shards."""
        return {name: Checksum(**fields) for name, fields in self._read(ROOT, self._digest).items()}

    def checksum(self, shard: int) -> Checksum:
        page = shard // self._plan.page_shards
        if self._page[0] != page:
            self._page = page, self.read(page_path(page))
        return Checksum(**self._page[1][self._plan.path(shard)])

    def read(self, name: str) -> dict[str, Any]:
        """A JSON file that the root covers."""
        return self._read(name, self.root[name].sha256)

    def _read(self, name: str, sha256: str) -> dict[str, Any]:
        path = self._folder / name
        if not path.is_file():
            raise damaged(self._folder, f"{name} is missing")
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != sha256:
            raise damaged(self._folder, f"{name} has changed")
        return json.loads(content)
