"""Make a dataset, or finish or repair one."""

from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from synthgen.dataset.claim import claim, refuse_other_work
from synthgen.dataset.encoding import encode, row_groups
from synthgen.dataset.files import free_bytes, read_json, write_json, writing_to
from synthgen.dataset.index import Index, write_index
from synthgen.dataset.job import Job
from synthgen.dataset.manifest import GRAPH, intact_manifest, write_manifest
from synthgen.dataset.reader import Dataset
from synthgen.dataset.receipts import Receipts
from synthgen.dataset.shards import ShardWriter
from synthgen.dataset.units import format_bytes
from synthgen.dataset.verify import Progress, verify
from synthgen.energy.account import Reading, account
from synthgen.engines import Engine
from synthgen.errors import SynthgenError

ENERGY_LOGS = "logs/energy"
MOST_COLUMN_BYTES = 9  # a value that does not compress at all, with its share of the overhead


class Written(NamedTuple):
    dataset: Dataset
    new_rows: int  # the others were already there


def write_dataset(job: Job, folder: Path, engine: Engine, progress: Progress | None = None) -> Written:
    with writing_to(folder):
        refuse_other_work(folder, job)
        with suppress(SynthgenError):
            return Written(verify(folder, progress), 0)
        earlier = intact_manifest(folder)
        receipts = Receipts(folder, job.plan, Index(folder, job.plan, earlier["index_digest"]) if earlier else None)
        _refuse_without_room(job, folder, job.plan.rows - receipts.rows_written())
        with claim(folder, job):
            new_rows = _write_shards(job, receipts, engine, progress)
            _finish(job, receipts, earlier)
    return Written(Dataset.open(folder), new_rows)


def _refuse_without_room(job: Job, folder: Path, rows: int) -> None:
    free = free_bytes(folder)
    if rows * len(job.model.schema) * MOST_COLUMN_BYTES <= free:
        return
    sample = next(row_groups(job.task_tiles(0)))
    needed = rows * encode(job.model.schema, [sample]).bytes / len(sample)
    if needed > free:
        raise SynthgenError(
            f"This run needs about {format_bytes(needed)}, and {folder} has {format_bytes(free)} free. "
            "Make room, write elsewhere, or ask for fewer scenarios or bars."
        )


def _write_shards(job: Job, receipts: Receipts, engine: Engine, progress: Progress | None) -> int:
    def log(reading: Reading) -> None:
        write_json(receipts.folder, f"{ENERGY_LOGS}/{reading.attempt}.json", asdict(reading))

    plan, rows, new_rows = job.plan, 0, 0
    with engine(ShardWriter(job, receipts), plan.tasks) as results:
        from synthgen.energy.meter import Meter  # loads while the engine's workers start

        with Meter("generate", log):
            if progress:
                progress("Generating", 0, plan.rows)
            job.warm_up()
            for shard, made in results:
                rows += plan.rows_in(shard)
                new_rows += plan.rows_in(shard) * made
                if progress:
                    progress("Generating", rows, plan.rows)
    return new_rows


def _finish(job: Job, receipts: Receipts, earlier: dict[str, Any] | None) -> None:
    folder, model, plan = receipts.folder, job.model, job.plan
    other_files = {GRAPH: write_json(folder, GRAPH, model.graph.to_dict())}
    digest, size = write_index(folder, plan, receipts.require, other_files)
    if earlier and digest != earlier["index_digest"]:
        raise SynthgenError(
            f"{folder}, made again, does not match its manifest. Use the CPU type and the library versions "
            "that the manifest names, or write to a new folder."
        )
    readings = _energy_readings(folder, earlier)
    description = {
        "rows": plan.rows,
        "bytes": size,
        "shards": plan.shards,
        "scenarios": plan.scenarios,
        "bars": plan.bars,
        "model_kind": model.kind,
        "intraday": model.calendar.intraday,
        "index_digest": digest,
        "cpu_types": sorted({reading.cpu_type for reading in readings}),
        "versions": {name: version(name) for name in ("synthgen", "numba", "numpy", "pyarrow")},
        "energy": account(readings, plan.rows),
        "symbols": list(model.symbols),
    }
    write_manifest(folder, job.identity() | description)


def _energy_readings(folder: Path, earlier: dict[str, Any] | None) -> list[Reading]:
    """Every attempt once. The manifest remembers those whose logs were not kept with a finished dataset."""
    logs = filter(None, map(read_json, (folder / ENERGY_LOGS).glob("*.json")))
    records = [*logs, *(earlier["energy"]["attempts"] if earlier else ())]
    attempts = {record["attempt"]: Reading(**record) for record in records}
    return sorted(attempts.values(), key=lambda reading: reading.started)
