"""Files that lie in a dataset's folder and are no part of it."""

from collections.abc import Collection, Iterable

from synthgen.dataset.index import ROOT, page_path
from synthgen.dataset.manifest import GRAPH, KNOWLEDGE, MANIFEST, SEALED
from synthgen.dataset.plan import BARS, Plan
from synthgen.errors import SynthgenError
from synthgen.storage import Folder

TABLES = (BARS, "fundamentals", "esg", "indicators", "sentiment")
UNCOVERED = ("reports", "logs", "receipts", "model", "work")  # the folders that no index or signature covers


def refuse_strays(folder: Folder, plan: Plan, tables: Collection[str], encrypted: bool) -> None:
    """Those that a reader would take for data: in a table's folder or the index, or a graph of the other kind."""
    for subfolder in dict.fromkeys((*TABLES, *tables, "index")):
        _refuse_unplanned(folder, folder.files(subfolder), plan, tables)
    graphs = (name if encrypted else name + SEALED for name in (GRAPH, KNOWLEDGE))
    _refuse_unplanned(folder, (name for name in graphs if folder.size(name) is not None), plan, tables)


def refuse_unsigned(folder: Folder, listed: Collection[str], tables: Collection[str]) -> None:
    """The rest: with these refused too, a signature vouches for every file outside the uncovered folders."""
    for name in folder.files(outside={*UNCOVERED, *tables, "index"}):
        if name != MANIFEST and name not in listed:
            raise _stray(folder, name)


def _refuse_unplanned(folder: Folder, names: Iterable[str], plan: Plan, tables: Collection[str]) -> None:
    for name in names:
        table, page = name.partition("/")[0], name.removeprefix("index/page-").removesuffix(".json")
        is_page = page.isdecimal() and int(page) < plan.pages and name == page_path(int(page))
        if not (name == ROOT or is_page or (table in tables and plan.shard_at(name, table) is not None)):
            raise _stray(folder, name)


def _stray(folder: Folder, name: str) -> SynthgenError:
    return SynthgenError(f"{folder / name} is no part of this dataset. Move it elsewhere.")
