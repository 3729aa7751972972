"""Engines only map a function over numbered tasks."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from synthgen.errors import SynthgenError

Result = TypeVar("Result")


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
    from synthgen.engines.local import LocalEngine

    if name != "local":
        raise SynthgenError(f"There is no engine named {name!r}. Use --engine local.")
    if workers is not None and workers < 1:
        raise SynthgenError(f"Cannot run on {workers} workers. Ask for at least 1.")
    return LocalEngine(workers or usable_cores())


def usable_cores() -> int:
    """The cores that this process may run on, which taskset, Slurm or a container may have narrowed."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
