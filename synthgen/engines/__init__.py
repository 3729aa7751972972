"""Engines only map a function over numbered tasks."""

import os
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from synthgen.errors import SynthgenError

Result = TypeVar("Result")
ENGINES = {
    "local": "local:LocalEngine",
    "spark": "spark:SparkEngine",
    "mpi": "mpi:MpiEngine",
    "array": "local:ArrayEngine",
}
# Environment variables, which their libraries read on import.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
KEEP_MEMORY = {"MIMALLOC_PURGE_DELAY": "60000"}  # ms for which Arrow's pool keeps a freed block, to use it again
WORKER_SETTINGS = ONE_THREAD | KEEP_MEMORY


class Engine(Protocol):
    workers: int

    def __call__(
        self, function: Callable[[int], Iterator[Result]], tasks: int
    ) -> AbstractContextManager[Iterator[Result]]:
        """Run `function(0)` to `function(tasks - 1)`, and pass on all that they yield, in any order.

        Entering starts the workers, the first result asked for starts the tasks, and leaving stops both.
        The function and its results must pickle.
        """


def open_engine(name: str = "local", workers: int | None = None) -> Engine:
    """On MPI's ranks above 0 this serves rank 0, and never returns."""
    if name not in ENGINES:
        raise SynthgenError(f"There is no engine named {name!r}. Choose one of {', '.join(ENGINES)}.")
    if workers is not None and workers < 1:
        raise SynthgenError(f"Cannot run on {workers} workers. Ask for at least 1.")
    return pkgutil.resolve_name(f"{__name__}.{ENGINES[name]}")(workers)


def usable_cores() -> int:
    """The cores that this process may run on, which taskset, Slurm or a container may have narrowed."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
