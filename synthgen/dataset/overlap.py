"""One process drives a GPU, and its threads run the tasks: they share each wave, and encode while the next is drawn."""

import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

from synthgen.dataset.job import Job
from synthgen.dataset.plan import ceil_div
from synthgen.engines import Engine, Result, usable_cores
from synthgen.engines.local import LocalEngine
from synthgen.sampling.waves import wave_scenarios

WAVES_A_GROUP = 8  # a worker on a cluster draws a wave or two more than its group of tasks needs


def overlapped(engine: Engine, job: Job) -> Engine:
    """The engine that should run this job's tasks. Any other gives the same bars, but draws each wave many times."""
    if job.device == "cpu":
        return engine
    plan = job.plan
    if isinstance(engine, LocalEngine):
        return _Threaded(LocalEngine(1), engine.workers, threads=engine.workers, group=max(plan.tasks, engine.workers))
    group = ceil_div(WAVES_A_GROUP * wave_scenarios(plan.symbols, plan.bars), plan.task_scenarios)
    return _Threaded(engine, engine.workers, threads=None, group=min(group, ceil_div(plan.tasks, engine.workers)))


@dataclass
class _Threaded:
    engine: Engine
    workers: int
    threads: int | None  # None for each worker's own cores
    group: int

    def __call__(
        self, function: Callable[[int], Iterator[Result]], tasks: int
    ) -> AbstractContextManager[Iterator[Result]]:
        run = partial(_run_group, function, range(tasks), self.group, self.threads)
        return self.engine(run, ceil_div(tasks, self.group))


def _run_group(
    function: Callable[[int], Iterator[Result]], tasks: range, group: int, threads: int | None, number: int
) -> Iterator[Result]:
    untaken, stopped = iter(tasks[number * group : (number + 1) * group]), threading.Event()
    replies: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def work() -> None:
        for task in untaken:
            for result in function(task):
                replies.put(result)
                if stopped.is_set():
                    return

    working = threads or usable_cores()
    with ThreadPoolExecutor(working) as pool:
        try:
            for _ in range(working):
                pool.submit(work).add_done_callback(replies.put)
            while working:
                if isinstance(reply := replies.get(), Future):
                    reply.result()
                    working -= 1
                else:
                    yield reply
        finally:
            stopped.set()
