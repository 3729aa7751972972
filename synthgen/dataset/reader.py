"""Read a finished dataset."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from synthgen.dataset.compact import stored_names, with_prices
from synthgen.dataset.index import Index
from synthgen.dataset.manifest import CONTROLS, GRAPH, MANIFEST, SEALED, damaged, holds_dataset, read_manifest
from synthgen.dataset.open_shard import OpenShard
from synthgen.dataset.plan import BARS, Plan
from synthgen.dataset.tiles import by_block, select, to_table
from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.calendar import Calendar
from synthgen.market.notes import some
from synthgen.models.checks import validate_calendar, validate_graph
from synthgen.models.saving import holds_model
from synthgen.security.audit import audited
from synthgen.security.keys import DataKey
from synthgen.storage import Folder

if TYPE_CHECKING:
    from synthgen.models.fitted import FittedModel

KEYS = ("scenario", "symbol", "timestamp")


def open_either(location: str | Path | Folder, key: DataKey | str | Path | None = None) -> "Dataset | FittedModel":
    """The dataset or the model in a folder."""
    if holds_dataset(folder := Folder.at(location)):
        return Dataset.open(folder, key)
    if not holds_model(folder):
        raise SynthgenError(f"There is no dataset or model in {folder}. Name the --out folder of generate or fit.")
    from synthgen.models.fitted import FittedModel

    return FittedModel.load(folder, key)


def how_many(wanted: int | None, held: int, what: str) -> int:
    """Of a dataset's scenarios or bars: all by default, and never fewer than were asked for."""
    if wanted is not None and not (isinstance(wanted, Integral) and 1 <= wanted <= held):
        raise SynthgenError(f"Cannot use {wanted!r} {what} of a dataset that has {held:,}. Ask for 1 to {held:,}.")
    return wanted or held


def refuse_unknown(what: str, asked: Sequence[str], known: Sequence[str]) -> None:
    if unknown := set(asked).difference(known):
        raise SynthgenError(f"There is no {what} {str(min(unknown))[:100]!r}. Choose one of {some(known, 20)}.")


class Dataset:
    """A folder that `generate` has finished. A file is checked against its checksum before it is read."""

    def __init__(self, folder: Folder, manifest: dict[str, Any], key: DataKey | None = None) -> None:
        self.folder, self.manifest, self._key = folder, manifest, key
        with self._judging(MANIFEST):
            self.plan = Plan(**manifest["plan"])
            self.index = Index(folder, self.plan, manifest["index_digest"])
            self.tables: tuple[str, ...] = tuple(name for name in manifest["tables"] if name != BARS)
        self.scenarios, self.bars = self.plan.scenarios, self.plan.bars
        self.encrypted = bool(manifest.get("encrypted_for"))
        self._open: OpenShard | None = None

    @classmethod
    def open(cls, location: str | Path | Folder, key: DataKey | str | Path | None = None) -> "Dataset":
        """An encrypted dataset opens without its key, but then shows only its manifest."""
        with audited("read", folder := Folder.at(location)):
            return cls(folder, read_manifest(folder), DataKey.optional(key))

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.folder.absolute(), self.manifest, self._key)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        shape = f"{self.scenarios:,} scenarios × {self.bars:,} bars × {self.plan.symbols:,} symbols"
        return f"<Dataset {self.folder}: {shape}>"

    @property
    def symbols(self) -> tuple[str, ...]:
        return self.graph.symbols

    @property
    def controls(self) -> dict[str, Any]:
        """The start and the stress that the scenarios were drawn under."""
        return json.loads(self.file(CONTROLS)) if self.encrypted else self.manifest["controls"]

    @cached_property
    def calendar(self) -> Calendar:
        with self._judging(MANIFEST):
            validate_calendar(calendar := Calendar.from_dict(self.manifest["calendar"]))
        return calendar

    @cached_property
    def graph(self) -> InfluenceGraph:
        with self._judging(GRAPH):
            validate_graph(graph := InfluenceGraph.from_dict(json.loads(self.file(GRAPH))))
            if len(graph.symbols) != self.plan.symbols:
                raise ValueError("it has another number of symbols")
        return graph

    def report_path(self, name: str) -> Path:
        """Where a report goes by default. It is plain, so it stays out of an encrypted dataset's folder."""
        if self.folder.local is None or self.encrypted:
            return Path(f"{Path(self.folder.root).name}-{name}")
        return self.folder.local / "reports" / name

    def file(self, name: str) -> bytes:
        """A data file that is not a shard, such as graph.ttl."""
        key = self._needed_key()
        return key.unseal(self.index.read(name + SEALED), name + SEALED) if key else self.index.read(name)

    def table(self, name: str, scenarios: Sequence[int] | None = None) -> pa.Table:
        """These scenarios' rows of the bars, or of one of `tables`. Each series is in time order."""
        return self.read(scenarios) if name == BARS else pa.concat_tables(self.table_parts(name, scenarios))

    def table_parts(self, name: str, scenarios: Sequence[int] | None = None) -> Iterator[pa.Table]:
        """The rows of one of `tables`, a shard at a time."""
        import pyarrow.compute as pc

        if name not in self.tables:
            raise SynthgenError(f"{self.folder} has no {name} table. It has: {', '.join((BARS, *self.tables))}.")
        for task, chosen in by_block(self._chosen(scenarios), self.plan.task_scenarios, self.scenarios):
            for shard in self.plan.shards_of(task):
                rows = self._parquet(shard, name).read()
                yield rows.filter(pc.is_in(rows["scenario"], pa.array(chosen, pa.int32())))

    def read(self, scenarios: Sequence[int] | None = None, bars: int | None = None) -> pa.Table:
        """The first `bars` bars of these scenarios, ordered by scenario, symbol and time."""
        return to_table(self.batches(scenarios, bars))

    def batches(
        self, scenarios: Sequence[int] | None = None, bars: int | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[pa.RecordBatch]:
        """The same rows in bounded memory, as the tiles that the model drew. Opens only the shards that hold them.

        `columns` chooses among those that follow scenario, symbol and timestamp.
        """
        blocks = by_block(self._chosen(scenarios), self.plan.block, self.scenarios)
        bars = how_many(bars, self.bars, "bars")
        self._needed_key()
        return self._tiles(blocks, bars, columns)

    def check(self, shard: int, table: str = BARS) -> None:
        name = self.plan.path(shard, table)
        if not self.index.checksum(shard, table).fits(self.folder, name):
            raise damaged(self.folder, f"{name} {'is missing' if self.folder.size(name) is None else 'has changed'}")

    @contextmanager
    def _judging(self, name: str) -> Iterator[None]:
        """A checksum shows only that a file is as its author left it, and the author may be anyone."""
        try:
            yield
        except (ValueError, LookupError, TypeError) as error:
            raise damaged(self.folder, f"{name} is not sound ({error})") from error

    def _chosen(self, scenarios: Sequence[int] | None) -> Sequence[int]:
        return range(self.scenarios) if scenarios is None else scenarios

    def _needed_key(self) -> DataKey | None:
        if not self.encrypted:
            return None
        if self._key is None:
            raise SynthgenError(f"{self.folder} is encrypted. Name its data.key with --key.")
        if self._key.fingerprint != self.manifest["encrypted_for"]:
            raise SynthgenError(f"{self._key.path} is not the key of {self.folder}. Name the one that encrypted it.")
        return self._key

    def _parquet(self, shard: int, table: str) -> pq.ParquetFile:
        key = self._needed_key()
        self.check(shard, table)
        decryption = key.parquet_decryption() if key else None
        with self._judging(name := self.plan.path(shard, table)):
            file = pq.ParquetFile(self.folder.open(name), decryption_properties=decryption)
            zones = {getattr(kind, "tz", None) for kind in file.schema_arrow.types}
            if zones - {None, self.calendar.zone}:
                raise ValueError("its time zone is not the calendar's")  # pandas takes some names for a file's path
        return file

    def _tiles(
        self, blocks: Iterator[tuple[int, list[int]]], bars: int, columns: Sequence[str] | None
    ) -> Iterator[pa.RecordBatch]:
        names = None if columns is None else [*dict.fromkeys([*KEYS, *columns])]
        stored = names and stored_names(names, self.manifest["layout"])
        for block, scenarios in blocks:
            for bar in range(0, bars, self.plan.chunk_bars):
                number, rows = self.plan.locate(block, bar)
                shard = self._shard(number)
                refuse_unknown("column", columns or (), shard.columns)
                yield with_prices(select(shard.read(rows, stored), scenarios, bars - bar))

    def _shard(self, number: int) -> OpenShard:
        """The last shard stays open, so that reading scenario after scenario checks and decodes it once."""
        shard = self._open
        if shard is None or shard.number != number:
            shard = self._open = OpenShard(number, self._parquet(number, BARS))
        return shard
