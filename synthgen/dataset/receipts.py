"""What is known of each shard while a dataset is made or repaired."""

import json
from contextlib import suppress
from dataclasses import dataclass

from synthgen.dataset.checksums import Checksum
from synthgen.dataset.index import Index
from synthgen.dataset.job import Job
from synthgen.dataset.manifest import DamagedError
from synthgen.errors import SynthgenError
from synthgen.storage import Folder

Receipt = dict[str, Checksum]  # by table


@dataclass(frozen=True)
class Receipts:
    """A worker files a shard's checksums here before its files get their names. A sound index outranks them."""

    folder: Folder
    job: Job
    index: Index | None = None

    def file(self, shard: int, receipt: Receipt) -> None:
        fields = {table: checksum.to_dict() for table, checksum in receipt.items()}
        self.folder.write_json(self._path(shard), fields | {"tag": self._tag(shard, receipt)})

    def find(self, shard: int) -> Receipt | None:
        filed = self._filed(shard)
        if self.index:
            with suppress(DamagedError):
                listed = {table: self.index.checksum(shard, table) for table in self.job.schemas}
                # An encrypted file that was made again holds the listed rows in other bytes.
                return filed if filed and same_rows(filed, listed) else listed
        return filed

    def require(self, shard: int) -> Receipt:
        receipt = self.find(shard)
        if receipt is None:
            raise SynthgenError(f"{self.folder / self._path(shard)} has vanished. Run the same command again.")
        return receipt

    def lacking(self, shard: int) -> set[str]:
        """The tables whose file is missing or damaged."""
        receipt = self.find(shard)
        if receipt is None:
            return set(self.job.schemas)
        return {table for table in receipt if not receipt[table].fits(self.folder, self.job.plan.path(shard, table))}

    def _filed(self, shard: int) -> Receipt | None:
        try:
            fields = self.folder.read_json(self._path(shard)) or {}
            receipt = {table: Checksum(**fields[table]) for table in self.job.schemas}
            return receipt if fields["tag"] == self._tag(shard, receipt) else None
        except (KeyError, TypeError):
            return None

    def _tag(self, shard: int, receipt: Receipt) -> str | None:
        """An encrypted repair believes receipts, so only the key's holder may write one."""
        if self.job.key is None:
            return None
        checksums = {table: checksum.to_dict() for table, checksum in receipt.items()}
        return self.job.key.tag(json.dumps([self.job.identity(), shard, checksums], sort_keys=True).encode())

    def _path(self, shard: int) -> str:
        return f"receipts/{shard // self.job.plan.page_shards:06}/{shard}.json"


def same_rows(one: Receipt, other: Receipt) -> bool:
    return all(checksum.same_rows(other[table]) for table, checksum in one.items())
