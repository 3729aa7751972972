"""Threads of this process, for tasks that mostly wait on storage or hash."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain

from synthgen.engines import Engine, Result, usable_cores
from synthgen.engines.local import LocalEngine


class ThreadEngine:
    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or usable_cores()

    @classmethod
    def instead_of_local(cls, engine: Engine | None) -> Engine:
        """Threads start in no time, where the local engine's processes take a second."""
        if engine is None or isinstance(engine, LocalEngine):
            return cls(engine.workers if engine else None)
        return engine

    @contextmanager
    def __call__(self, function: Callable[[int], Iterator[Result]], tasks: int) -> Iterator[Iterator[Result]]:
        threads = ThreadPoolExecutor(self.workers)
        try:
            yield chain.from_iterable(threads.map(lambda task: list(function(task)), range(tasks)))
        finally:
            threads.shutdown(cancel_futures=True)
