"""The driver's side of an engine in which the driver is also a worker."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator
from typing import Any, Generic

from threadpoolctl import threadpool_limits

from synthgen.engines import Result
from synthgen.engines.worker import Reply


class Pool(Generic[Result]):
    """Workers take the next task when they are free, so one that starts late or runs slowly holds nobody up.

    The engine's threads wait for `begun`, `take` tasks for the other workers, and put what they send in `replies`.
    """

    def __init__(self, function: Callable[[int], Iterator[Result]], tasks: int) -> None:
        self.begun = threading.Event()
        self.replies: queue.SimpleQueue[tuple[Reply, Any]] = queue.SimpleQueue()
        self._function, self._tasks, self._finished = function, tasks, 0
        self._untaken, self._taking = iter(range(tasks)), threading.Lock()

    def take(self) -> int | None:
        with self._taking:
            return next(self._untaken, None)

    def results(self) -> Generator[Result, None, None]:
        self.begun.set()
        with threadpool_limits(1):
            for task in iter(self.take, None):
                for result in self._function(task):
                    yield result
                    yield from self._arrived()
                self._finished += 1
                yield from self._arrived()
        while self._finished < self._tasks:
            yield from self._receive()

    def _arrived(self) -> Iterator[Result]:
        while not self.replies.empty():
            yield from self._receive()

    def _receive(self) -> Iterator[Result]:
        kind, value = self.replies.get()
        if kind is Reply.FAILED:
            raise value
        if kind is Reply.RESULT:
            yield value
        else:
            self._finished += 1
