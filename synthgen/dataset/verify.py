"""Check that a dataset is complete and unchanged."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from synthgen.dataset.manifest import check_signature
from synthgen.dataset.plan import BARS, ceil_div
from synthgen.dataset.reader import Dataset
from synthgen.dataset.strays import refuse_strays, refuse_unsigned
from synthgen.engines import Engine
from synthgen.engines.threads import ThreadEngine
from synthgen.progress import Progress
from synthgen.security.audit import audited
from synthgen.security.keys import PublicKey
from synthgen.storage import Folder

TASKS = 4096  # at most, so that a cluster's workers each read few pages of the index


def verify(
    folder: str | Path | Folder,
    *,
    public_key: PublicKey | str | Path | None = None,
    progress: Progress | None = None,
    engine: Engine | None = None,
) -> Dataset:
    """Raises SynthgenError at the first file that is missing, changed or foreign. Needs no data key."""
    with audited("verify", folder):
        dataset = Dataset.open(folder)
        if public_key is not None:
            check_signature(dataset.folder, dataset.manifest, PublicKey.load(public_key))
            refuse_unsigned(dataset.folder, dataset.index.root, (BARS, *dataset.tables))
        check_files(dataset, progress, engine)
    return dataset


def check_files(dataset: Dataset, progress: Progress | None, engine: Engine | None) -> None:
    plan, rows = dataset.plan, 0
    for name in dataset.index.root:
        if not name.startswith("index/"):  # the pages are checked with their shards
            dataset.index.read(name)
    refuse_strays(dataset.folder, plan, (BARS, *dataset.tables), dataset.encrypted)
    checker = _Checker(dataset, ceil_div(plan.shards, TASKS))
    with ThreadEngine.instead_of_local(engine)(checker, ceil_div(plan.shards, checker.width)) as checked:
        for shard in checked:
            rows += plan.rows_in(shard)
            if progress:
                progress("Verifying", rows, plan.rows)


@dataclass(frozen=True)
class _Checker:
    dataset: Dataset
    width: int  # shards a task

    def __call__(self, task: int) -> Iterator[int]:
        for shard in range(self.dataset.plan.shards)[task * self.width : (task + 1) * self.width]:
            for table in (BARS, *self.dataset.tables):
                self.dataset.check(shard, table)
            yield shard
