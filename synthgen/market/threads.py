"""Work shared among the cores, for compiled kernels and Arrow calls, which release the interpreter's lock."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import pyarrow as pa

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_threads(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """The results in order. Items go out in runs, since handing one over can cost more than its work."""
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        runs = pool.map(lambda run: list(map(work, run)), split(items, 16 * pa.cpu_count()))
        return [result for run in runs for result in run]


def split(items: Sequence[_Item], most: int) -> list[Sequence[_Item]]:
    """At most this many runs of nearly equal length."""
    runs = max(min(most, len(items)), 1)
    return [items[start:stop] for start, stop in pairwise(len(items) * run // runs for run in range(runs + 1))]
