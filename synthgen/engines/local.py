"""All the cores of one machine: the calling process is one worker, and each of the others is a fresh interpreter.

A fork is unsafe once torch has started its threads, and multiprocessing's spawn runs the caller's script again.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from synthgen.engines import WORKER_SETTINGS, Result, usable_cores
from synthgen.engines.pool import Pool
from synthgen.engines.worker import Reply, send
from synthgen.errors import SynthgenError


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


class _Pool(Pool[Result]):
    def __init__(self, function: Callable[[int], Iterator[Result]], tasks: int) -> None:
        super().__init__(function, tasks)
        self._pickled = pickle.dumps(function)
        self._workers: list[tuple[subprocess.Popen[bytes], threading.Thread]] = []

    def add_worker(self) -> None:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from synthgen.engines.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | WORKER_SETTINGS | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C reaches this process alone, which then stops the others
        )
        thread = threading.Thread(target=self._feed, args=(process,), daemon=True)
        thread.start()
        self._workers.append((process, thread))

    def stop(self) -> None:
        for process, _ in self._workers:
            process.kill()
        self.begun.set()
        for _, thread in self._workers:
            thread.join()

    def _feed(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process:
            try:
                send(process.stdin, self._pickled)
                pickle.load(process.stdout)  # it has loaded the function
                self.begun.wait()
                for task in iter(self.take, None):
                    send(process.stdin, task)
                    kind = Reply.RESULT
                    while kind is Reply.RESULT:
                        kind, value = pickle.load(process.stdout)
                        self.replies.put((kind, value))
            except Exception:
                process.kill()
                self.replies.put((Reply.FAILED, _death(process.wait())))


def _death(status: int) -> SynthgenError:
    cause = f"signal {-status}" if status < 0 else f"exit status {status}"
    return SynthgenError(
        f"A worker died ({cause}). Run the same command again to carry on, with fewer workers if memory ran out."
    )
