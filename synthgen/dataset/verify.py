"""Check that a dataset is complete and unchanged."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from synthgen.dataset.index import ROOT, page_path
from synthgen.dataset.manifest import GRAPH, KNOWLEDGE, SEALED, check_signature
from synthgen.dataset.plan import BARS, Plan, ceil_div
from synthgen.dataset.reader import Dataset
from synthgen.engines import Engine
from synthgen.engines.threads import ThreadEngine
from synthgen.errors import SynthgenError
from synthgen.security.audit import audited
from synthgen.security.keys import PublicKey
from synthgen.storage import Folder

Progress = Callable[[str, int, int], None]  # the stage, then the work done and the total
TABLES = (BARS, "fundamentals", "esg", "indicators", "sentiment")
TASKS = 4096  # at most, so that a cluster's workers each read few pages of the index


def verify(
    location: str | Path | Folder,
    progress: Progress | None = None,
    public_key: PublicKey | str | Path | None = None,
    engine: Engine | None = None,
) -> Dataset:
    """Raises SynthgenError at the first file that is missing, changed or foreign. Needs no data key."""
    with audited("verify", location):
        dataset = Dataset.open(location)
        if public_key is not None:
            check_signature(dataset.folder, dataset.manifest, PublicKey.load(public_key))
        check_files(dataset, progress, engine)
    return dataset


def check_files(dataset: Dataset, progress: Progress | None, engine: Engine | None) -> None:
    plan, rows = dataset.plan, 0
    for name in dataset.index.root:
        if not name.startswith("index/"):  # the pages are checked with their shards
            dataset.index.read(name)
    refuse_foreign_files(dataset.folder, plan, (BARS, *dataset.tables))
    for name in GRAPH, KNOWLEDGE, GRAPH + SEALED, KNOWLEDGE + SEALED:
        if name not in dataset.index.root and dataset.folder.size(name) is not None:
            raise _foreign(dataset.folder, name)
    checker = _Checker(dataset, ceil_div(plan.shards, TASKS))
    with ThreadEngine.instead_of_local(engine)(checker, ceil_div(plan.shards, checker.width)) as checked:
        for shard in checked:
            rows += plan.rows_in(shard)
            if progress:
                progress("Verifying", rows, plan.rows)


def refuse_foreign_files(folder: Folder, plan: Plan, tables: Sequence[str]) -> None:
    """Readers take everything in a table's folder for data, so nothing else may lie there, nor in the index."""
    for subfolder in (*TABLES, "index"):
        for name in folder.files(subfolder):
            if not _planned(name, plan, tables):
                raise _foreign(folder, name)


@dataclass(frozen=True)
class _Checker:
    dataset: Dataset
    width: int  # shards a task

    def __call__(self, task: int) -> Iterator[int]:
        for shard in range(self.dataset.plan.shards)[task * self.width : (task + 1) * self.width]:
            for table in (BARS, *self.dataset.tables):
                self.dataset.check(shard, table)
            yield shard


def _foreign(folder: Folder, name: str) -> SynthgenError:
    return SynthgenError(f"{folder / name} is no part of this dataset. Move it elsewhere.")


def _planned(name: str, plan: Plan, tables: Sequence[str]) -> bool:
    numbered = re.search(r"-([0-9]+)\.\w+$", name)
    if not numbered:
        return name == ROOT
    number = int(numbered[1])
    is_shard = number < plan.shards and any(name == plan.path(number, table) for table in tables)
    return is_shard or (number < plan.pages and name == page_path(number))
