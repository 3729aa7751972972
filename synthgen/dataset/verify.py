"""Check that a dataset is complete and unchanged."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from synthgen.dataset.files import files_under
from synthgen.dataset.index import ROOT, page_path
from synthgen.dataset.plan import Plan
from synthgen.dataset.reader import Dataset
from synthgen.engines import usable_cores
from synthgen.errors import SynthgenError

Progress = Callable[[str, int, int], None]  # the stage, then the work done and the total


def verify(folder: str | Path, progress: Progress | None = None) -> Dataset:
    """Raises SynthgenError at the first file that is missing, changed or foreign."""
    dataset = Dataset.open(folder)
    plan, rows = dataset.plan, 0
    for name in dataset.index.root:
        dataset.index.read(name)
    refuse_foreign_files(dataset.folder, plan)
    with ThreadPoolExecutor(usable_cores()) as threads:
        for page in range(plan.pages):
            shards = plan.shards_on(page)
            for shard, _ in zip(shards, threads.map(dataset.checked_path, shards), strict=True):
                rows += plan.rows_in(shard)
                if progress:
                    progress("Verifying", rows, plan.rows)
    return dataset


def refuse_foreign_files(folder: Path, plan: Plan) -> None:
    """Readers take everything under bars/ for data, so nothing else may lie there, nor in the index."""
    for subfolder in ("bars", "index"):
        for name in files_under(folder, subfolder):
            if not _planned(name, plan):
                raise SynthgenError(f"{folder / name} is no part of this dataset. Move it elsewhere.")


def _planned(name: str, plan: Plan) -> bool:
    numbered = re.search(r"-([0-9]+)\.\w+$", name)
    if not numbered:
        return name == ROOT
    number = int(numbered[1])
    return (number < plan.shards and name == plan.path(number)) or (number < plan.pages and name == page_path(number))
