"""Once every shard is there: the graphs, the index and, last, the manifest."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from synthgen.dataset.checksums import Checksum, checksum_of
from synthgen.dataset.index import ROOT, Index, listing_bytes, page_path
from synthgen.dataset.job import Job
from synthgen.dataset.manifest import CONTROLS, GRAPH, KNOWLEDGE, SEALED, DamagedError, write_manifest
from synthgen.dataset.receipts import Receipts
from synthgen.energy.ledger import account
from synthgen.engines import Engine
from synthgen.engines.threads import ThreadEngine
from synthgen.errors import SynthgenError
from synthgen.knowledge.mirror import dataset_graph
from synthgen.security.keys import Signer
from synthgen.storage import json_bytes, writing_to

ENERGY_LOGS = "logs/energy"
READERS = 16  # of a page's receipts, each of which is a request


def finish(receipts: Receipts, earlier: dict[str, Any] | None, engine: Engine, signer: Signer | None) -> None:
    """`earlier` is the manifest of the dataset that is being repaired."""
    folder, job, plan = receipts.folder, receipts.job, receipts.job.plan
    with (engine if plan.pages > 1 else ThreadEngine())(_PageWriter(receipts), plan.pages) as results:
        pages = sorted(results, key=lambda result: result[0])
    files = _graphs(job, receipts.index)
    root = {name: checksum_of(content) for name, content in files.items()}
    files[ROOT] = listing_bytes(root | {page_path(page): checksum for page, checksum, _ in pages})
    digest = checksum_of(files[ROOT]).sha256
    if earlier and not job.key and digest != earlier["index_digest"]:
        raise SynthgenError(
            f"{folder}, made again, does not match its manifest. Use the CPU type and the library versions "
            "that the manifest names, or write to a new folder."
        )
    for name, content in files.items():
        folder.write(name, content)
    energy = account(folder / ENERGY_LOGS, plan.rows, earlier["energy"] if earlier else None, job.model.energy or None)
    description = {
        "rows": plan.rows,
        "bytes": sum(size for _, _, size in pages),
        "shards": plan.shards,
        "scenarios": plan.scenarios,
        "bars": plan.bars,
        "model_kind": job.model.kind,
        "calendar": job.model.calendar.to_dict(),
        "index_digest": digest,
        "cpu_types": energy["cpu_types"],
        "versions": {name: version(name) for name in ("synthgen", "numba", "numpy", "pyarrow")},
        "energy": energy,
        "symbols": None if job.key else list(job.model.symbols),
    }
    write_manifest(folder, job.identity() | description, signer)


def _graphs(job: Job, index: Index | None) -> dict[str, bytes]:
    """A repair keeps the sound ones, which another version of synthgen may have worded otherwise."""
    files = {
        GRAPH: json_bytes(job.model.graph.to_dict()),
        KNOWLEDGE: dataset_graph(job.model, job.identity(discreet=False), list(job.tables)),
    }
    if job.key:
        files[CONTROLS] = json_bytes(job.controls.to_dict())
        files = {name + SEALED: job.key.seal(content, name + SEALED) for name, content in files.items()}
    if index:
        for name in files:
            with suppress(DamagedError):
                files[name] = index.read(name)
    return files


@dataclass(frozen=True)
class _PageWriter:
    receipts: Receipts

    def __call__(self, page: int) -> Iterator[tuple[int, Checksum, int]]:
        """Gives the page's number and checksum, and the bytes in the files that it lists."""
        plan, folder = self.receipts.job.plan, self.receipts.folder
        shards = plan.shards_on(page)
        with writing_to(folder), ThreadPoolExecutor(READERS) as readers:
            files = {
                plan.path(shard, table): checksum
                for shard, receipt in zip(shards, readers.map(self.receipts.require, shards), strict=True)
                for table, checksum in receipt.items()
            }
            folder.write(page_path(page), content := listing_bytes(files))
        yield page, checksum_of(content), sum(file.bytes for file in files.values())
