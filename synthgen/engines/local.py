"""All the cores of one machine: the calling process is one worker, and each of the others is a fresh interpreter.

A fork is unsafe once torch has started its threads, and multiprocessing's spawn runs the caller's script again.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Generic

from threadpoolctl import threadpool_limits

from synthgen.engines import Result, usable_cores
from synthgen.engines.worker import Reply, send
from synthgen.errors import SynthgenError

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class LocalEngine:
    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or usable_cores()

    @contextmanager
    def __call__(self, function: Callable[[int], Iterator[Result]], tasks: int) -> Iterator[Iterator[Result]]:
        pool = _Pool(function, tasks)
        results = pool.results()
        try:
            for _ in range(min(self.workers, tasks) - 1):
                pool.add_worker()
            yield results
        finally:
            pool.stop()
            results.close()


class ArrayEngine(LocalEngine):
    """The cores of one task in a job array, which shares a dataset's work with the others through its folder."""


class _Pool(Generic[Result]):
    """Workers take the next task when they are free, so one that starts late or runs slowly holds nobody up."""

    def __init__(self, function: Callable[[int], Iterator[Result]], tasks: int) -> None:
        self._function, self._pickled, self._tasks = function, pickle.dumps(function), tasks
        self._untaken, self._taking = iter(range(tasks)), threading.Lock()
        self._begun = threading.Event()
        self._replies: queue.SimpleQueue[tuple[Reply, Any]] = queue.SimpleQueue()
        self._finished = 0
        self._workers: list[tuple[subprocess.Popen[bytes], threading.Thread]] = []

    def add_worker(self) -> None:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from synthgen.engines.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C reaches this process alone, which then stops the others
        )
        thread = threading.Thread(target=self._feed, args=(process,), daemon=True)
        thread.start()
        self._workers.append((process, thread))

    def results(self) -> Generator[Result, None, None]:
        self._begun.set()
        with threadpool_limits(1):
            for task in iter(self._take, None):
                for result in self._function(task):
                    yield result
                    while not self._replies.empty():
                        yield from self._receive()
                self._finished += 1
        while self._finished < self._tasks:
            yield from self._receive()

    def stop(self) -> None:
        for process, _ in self._workers:
            process.kill()
        self._begun.set()
        for _, thread in self._workers:
            thread.join()

    def _take(self) -> int | None:
        with self._taking:
            return next(self._untaken, None)

    def _receive(self) -> Iterator[Result]:
        kind, value = self._replies.get()
        if kind is Reply.FAILED:
            raise value
        if kind is Reply.RESULT:
            yield value
        else:
            self._finished += 1

    def _feed(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process:
            try:
                send(process.stdin, self._pickled)
                pickle.load(process.stdout)  # it has loaded the function
                self._begun.wait()
                for task in iter(self._take, None):
                    send(process.stdin, task)
                    kind = Reply.RESULT
                    while kind is Reply.RESULT:
                        kind, value = pickle.load(process.stdout)
                        self._replies.put((kind, value))
            except Exception:
                process.kill()
                self._replies.put((Reply.FAILED, _death(process.wait())))


def _death(status: int) -> SynthgenError:
    cause = f"signal {-status}" if status < 0 else f"exit status {status}"
    return SynthgenError(
        f"A worker died ({cause}). Run the same command again to carry on, with fewer workers if memory ran out."
    )
