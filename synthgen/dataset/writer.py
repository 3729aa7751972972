"""Make a dataset, or finish or repair one."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from synthgen.dataset.claim import claim, refuse_other_work
from synthgen.dataset.finishing import ENERGY_LOGS, finish
from synthgen.dataset.index import Index
from synthgen.dataset.job import Job
from synthgen.dataset.manifest import check_signature, intact_manifest, write_manifest
from synthgen.dataset.overlap import overlapped
from synthgen.dataset.reader import Dataset
from synthgen.dataset.receipts import Receipts
from synthgen.dataset.shards import Finished, ShardWriter
from synthgen.dataset.sizing import refuse_without_room
from synthgen.dataset.verify import check_files
from synthgen.energy.ledger import Ledger
from synthgen.engines import Engine
from synthgen.errors import SynthgenError
from synthgen.progress import Progress
from synthgen.security.audit import audited
from synthgen.security.keys import Signer
from synthgen.storage import Folder, writing_to


class Written(NamedTuple):
    dataset: Dataset
    new_rows: int  # the others were already there


def write_dataset(
    job: Job,
    location: str | Path | Folder,
    engine: Engine,
    progress: Progress | None = None,
    signer: Signer | None = None,
) -> Written:
    folder, new_rows = Folder.at(location), 0
    with audited("generate", folder), writing_to(folder):
        refuse_other_work(folder, job)
        earlier = intact_manifest(folder)
        if earlier and _is_whole(Dataset(folder, earlier), engine, progress):
            if signer and "signature" in earlier:
                check_signature(folder, earlier, signer.public_key)
            elif signer:
                write_manifest(folder, earlier, signer)
        else:
            receipts = prepare(job, folder, earlier, signer)
            refuse_without_room(job, folder)
            with claim(folder, job):
                new_rows = run_tasks(ShardWriter(receipts), job.plan.tasks, job, folder, engine, progress)
                finish(receipts, earlier, engine, signer)
        return Written(Dataset.open(folder, job.key), new_rows)


def prepare(job: Job, folder: Folder, earlier: dict[str, Any] | None, signer: Signer | None) -> Receipts:
    """`earlier` is the manifest of a dataset that is to be repaired. A signed one is repaired only by its signer."""
    if earlier and "signature" in earlier:
        if signer is None:
            raise SynthgenError(f"{folder} is signed, and a repair must sign it again. Name its key with --sign.")
        check_signature(folder, earlier, signer.public_key)
    index = Index(folder.absolute(), job.plan, earlier["index_digest"]) if earlier else None
    return Receipts(folder.absolute(), job, index)


def run_tasks(
    function: Callable[[int], Iterator[Finished]],
    tasks: int,
    job: Job,
    folder: Folder,
    engine: Engine,
    progress: Progress | None,
) -> int:
    """With every node metered. Returns the rows that were new."""
    plan, rows, new_rows = job.plan, 0, 0
    ledger = Ledger(folder.absolute() / ENERGY_LOGS, "generate", job.device)
    with ledger, overlapped(engine, job)(ledger.cover(function), tasks) as results:
        if progress:
            progress("Generating", 0, plan.rows)
        job.warm_up()
        for shard, made in results:
            rows += plan.rows_in(shard)
            new_rows += plan.rows_in(shard) * made
            if progress:
                progress("Generating", rows, plan.rows)
    return new_rows


def _is_whole(dataset: Dataset, engine: Engine, progress: Progress | None) -> bool:
    try:
        check_files(dataset, progress, engine)
    except SynthgenError:
        return False
    return True
