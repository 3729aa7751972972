"""What is known of each shard while a dataset is made or repaired."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from synthgen.dataset.files import Checksum, read_json, write_json
from synthgen.dataset.index import Index
from synthgen.dataset.plan import Plan
from synthgen.errors import SynthgenError


@dataclass(frozen=True)
class Receipts:
    """A worker files a shard's checksum here before the shard gets its name. A sound index outranks them."""

    folder: Path
    plan: Plan
    index: Index | None = None

    def file(self, shard: int, checksum: Checksum) -> None:
        write_json(self.folder, self._path(shard), asdict(checksum))

    def find(self, shard: int) -> Checksum | None:
        if self.index:
            with suppress(SynthgenError):
                return self.index.checksum(shard)
        receipt = read_json(self.folder / self._path(shard))
        return Checksum(**receipt) if receipt and receipt.keys() == {"bytes", "sha256"} else None

    def require(self, shard: int) -> Checksum:
        checksum = self.find(shard)
        if checksum is None:
            raise SynthgenError(f"{self.folder / self._path(shard)} has vanished. Run the same command again.")
        return checksum

    def rows_written(self) -> int:
        """Judged by the sizes of the shards, without reading them."""
        rows = 0
        if (self.folder / "bars").is_dir():
            for shard in range(self.plan.shards):
                checksum = self.find(shard)
                if checksum and checksum.fits_size(self.folder / self.plan.path(shard)):
                    rows += self.plan.rows_in(shard)
        return rows

    def _path(self, shard: int) -> str:
        return f"receipts/{shard // self.plan.page_shards:06}/{shard}.json"
