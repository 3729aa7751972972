"""The executors of a Spark cluster. Only the function, task numbers and small results pass through Spark."""

import pickle
import queue
import re
import uuid
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic

from synthgen.engines import Result
from synthgen.engines.spark_context import open_context
from synthgen.engines.spark_task import Failure, Postbox, run_tasks
from synthgen.errors import SynthgenError

if TYPE_CHECKING:
    from pyspark import SparkContext

PARTITIONS_A_WORKER = 2  # in one wave
MOST_TASKS_A_PARTITION = 16
WAVES_AT_ONCE = 6  # later ones take the cores that a straggler would leave idle


class SparkEngine:
    """A task's results reach the driver when that task ends. Spark starts on first use, and stays until exit."""

    def __init__(self, workers: int | None = None) -> None:
        self._asked = workers

    @cached_property
    def workers(self) -> int:
        context = open_context(self._asked)
        with _explained():
            if not str(context.master).startswith("local"):
                context.parallelize([], 1).count()  # waits for the cluster to grant executors
            return context.defaultParallelism

    @contextmanager
    def __call__(self, function: Callable[[int], Iterator[Result]], tasks: int) -> Iterator[Iterator[Result]]:
        context, pickled = open_context(self._asked), pickle.dumps(function)
        with _explained():
            run: _Run[Result] = _Run(context, pickled, tasks)
        with closing(run):
            yield run.results()


def waves(tasks: int, workers: Callable[[], int]) -> Iterator[range]:
    """The tasks as a series of Spark jobs; a range's step is the tasks in one partition.

    Partitions hold one task at first, so that results come early, and at last, so that workers end together.
    """
    start, step = 0, 1
    while start < tasks:
        partitions = PARTITIONS_A_WORKER * workers()
        step = max(min(step, (tasks - start) // (2 * partitions)), 1)
        yield range(start, min(start + step * partitions, tasks), step)
        start, step = start + step * partitions, min(4 * step, MOST_TASKS_A_PARTITION)


class _Run(Generic[Result]):
    """Results travel in an accumulator, which Spark updates once for each partition, however often it was tried."""

    def __init__(self, context: "SparkContext", function: bytes, tasks: int) -> None:
        self._context, self._tag = context, f"synthgen-{uuid.uuid4()}"
        self._waves, self._unheard = waves(tasks, _explained()(lambda: context.defaultParallelism)), tasks
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._postbox: Any = context.accumulator([], Postbox(self._inbox))
        self._function = context.broadcast(function)
        self._threads = ThreadPoolExecutor(WAVES_AT_ONCE)
        self._running: set[Future[None]] = set()

    def results(self) -> Generator[Result, None, None]:
        self._submit()
        while self._running:
            message = self._inbox.get()
            if isinstance(message, Future):
                self._running.remove(message)
                message.result()
            elif isinstance(results := pickle.loads(message), Failure):
                raise results.error
            else:
                self._unheard -= 1
                yield from results
            self._submit()
        if self._unheard:  # Spark only logs an update that it could not deliver
            raise SynthgenError("Spark lost the results of some tasks. Run the same command again to carry on.")

    def close(self) -> None:
        with suppress(Exception):  # Spark itself may be what failed
            if self._running:
                self._context.setLogLevel("OFF")  # or it reports each cancelled task as lost
            while wait(self._running, timeout=0.1).not_done:
                self._context.cancelJobsWithTag(self._tag)
            self._function.unpersist()
        self._threads.shutdown(wait=False)

    def _submit(self) -> None:
        """One wave at a time, or a later one might overtake the first."""
        if len(self._running) < WAVES_AT_ONCE and (wave := next(self._waves, None)):
            future = self._threads.submit(self._run_wave, wave)
            self._running.add(future)
            future.add_done_callback(self._inbox.put)

    def _run_wave(self, wave: range) -> None:
        with _explained():
            self._context.addJobTag(self._tag)
            self._context.setJobDescription(f"Tasks {wave.start:,} to {wave.stop - 1:,}")
            work = partial(run_tasks, self._function, self._postbox, wave)
            self._context.parallelize([], len(wave)).mapPartitionsWithIndex(work).collect()


@contextmanager
def _explained() -> Iterator[None]:
    """Spark's pages of Java and Python frames, cut down to the line that names the cause."""
    try:
        yield
    except Exception as error:
        causes = re.findall(r"^(?:: )?[\w.]+(?:Error|Exception): (.*)", str(error), re.MULTILINE) or [str(error)]
        raise SynthgenError(
            f"Spark gave up: {causes[-1].strip().rstrip('.')}. See that the master runs and has the same secret, and "
            "that every executor has synthgen and enough memory. Then run the same command again to carry on."
        ) from error
