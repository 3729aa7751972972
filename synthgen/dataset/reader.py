"""Read a finished dataset."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from synthgen.dataset.index import Index
from synthgen.dataset.manifest import GRAPH, damaged, read_manifest
from synthgen.dataset.plan import Plan
from synthgen.dataset.tiles import by_block, select, to_table
from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph


class Dataset:
    """A folder that `generate` has finished. A shard is checked against its checksum before it is read."""

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder, self.manifest = folder, manifest
        self.plan = Plan(**manifest["plan"])
        self.index = Index(folder, self.plan, manifest["index_digest"])
        self.symbols: tuple[str, ...] = tuple(manifest["symbols"])
        self.scenarios, self.bars = self.plan.scenarios, self.plan.bars
        self._open: _Shard | None = None

    @classmethod
    def open(cls, folder: str | Path) -> "Dataset":
        return cls(Path(folder), read_manifest(Path(folder)))

    def __repr__(self) -> str:
        shape = f"{self.scenarios:,} scenarios × {self.bars:,} bars × {len(self.symbols):,} symbols"
        return f"<Dataset {self.folder}: {shape}>"

    @cached_property
    def graph(self) -> InfluenceGraph:
        return InfluenceGraph.from_dict(self.index.read(GRAPH))

    def read(self, scenarios: Sequence[int], bars: int | None = None) -> pa.Table:
        """The first `bars` bars of these scenarios, ordered by scenario, symbol and time."""
        return to_table(self.batches(scenarios, bars))

    def batches(self, scenarios: Sequence[int] | None = None, bars: int | None = None) -> Iterator[pa.RecordBatch]:
        """The same rows in bounded memory, as the tiles that the model drew. Opens only the shards that hold them."""
        blocks = by_block(range(self.scenarios) if scenarios is None else scenarios, self.plan.block, self.scenarios)
        if bars is not None and bars < 1:
            raise SynthgenError(f"Cannot read {bars:,} bars. Ask for at least 1.")
        return self._tiles(blocks, min(bars or self.bars, self.bars))

    def checked_path(self, shard: int) -> Path:
        name = self.plan.path(shard)
        path = self.folder / name
        if not self.index.checksum(shard).fits(path):
            raise damaged(self.folder, f"{name} {'has changed' if path.exists() else 'is missing'}")
        return path

    def _tiles(self, blocks: Iterator[tuple[int, list[int]]], bars: int) -> Iterator[pa.RecordBatch]:
        for block, scenarios in blocks:
            for bar in range(0, bars, self.plan.chunk_bars):
                shard, rows = self.plan.locate(block, bar)
                yield select(self._shard(shard).read(rows), scenarios, bars - bar)

    def _shard(self, number: int) -> "_Shard":
        """The last shard stays open, so that reading scenario after scenario checks and decodes it once."""
        shard = self._open
        if shard is None or shard.number != number:
            shard = self._open = _Shard(number, self.checked_path(number))
        return shard


class _Shard:
    """Keeps the last row group that it decoded. No tile spans two row groups."""

    def __init__(self, number: int, path: Path) -> None:
        self.number, self._path, self._metadata = number, path, pq.read_metadata(path)
        sizes = (self._metadata.row_group(group).num_rows for group in range(self._metadata.num_row_groups))
        self._starts = list(accumulate(sizes, initial=0))
        self._decoded: tuple[int, pa.Table] = (-1, None)

    def read(self, rows: range) -> pa.RecordBatch:
        wanted, (group, table) = bisect(self._starts, rows.start) - 1, self._decoded
        if group != wanted:
            with pq.ParquetFile(self._path, metadata=self._metadata) as file:
                table = file.read_row_group(wanted).combine_chunks()
            self._decoded = wanted, table
        return table.slice(rows.start - self._starts[wanted], len(rows)).to_batches()[0]
