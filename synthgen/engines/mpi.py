"""The ranks of an MPI launch. Rank 0 runs the caller's program and works too; a thread of it deals out the tasks.

In each round, rank 0 broadcasts the function. It answers a rank that is free with a task's number, and sends each
rank one None, when the tasks or the round are over. The rank answers that with None, its last word in the round.
"""

import atexit
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn

from threadpoolctl import threadpool_limits

from synthgen.engines import WORKER_SETTINGS, Result
from synthgen.engines.pool import Pool
from synthgen.engines.ranks import join, launch, or_abort, receive, wait_for, watching
from synthgen.engines.worker import Reply
from synthgen.errors import SynthgenError

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


class MpiEngine:
    """Every rank is a worker, or the first `workers` are. On ranks above 0, making the engine never returns."""

    def __init__(self, workers: int | None = None) -> None:
        self._ranks = _lead_or_serve()
        if workers and workers > self._ranks.size == 1 and not launch():
            raise SynthgenError(f"MPI's workers come from its launcher. Put `mpiexec -n {workers}` before the command.")
        self.workers = min(workers or self._ranks.size, self._ranks.size)

    @contextmanager
    def __call__(self, function: Callable[[int], Iterator[Result]], tasks: int) -> Iterator[Iterator[Result]]:
        pool, stopping = Pool(function, tasks), threading.Event()
        workers = max(min(self.workers, tasks), 1)
        _broadcast(self._ranks, (workers, pickle.dumps(function)))
        dealer = threading.Thread(target=self._deal, args=(pool, workers, stopping), daemon=True)
        results = pool.results()

        def stop() -> None:
            """Each rank stops at its next result, and none works once this returns."""
            stopping.set()
            pool.begun.set()
            dealer.join()

        dealer.start()
        atexit.register(stop)  # a generator that a traceback holds never leaves the round
        try:
            yield results
        finally:
            stop()
            atexit.unregister(stop)
            results.close()

    def _deal(self, pool: Pool[Any], workers: int, stopping: threading.Event) -> None:
        from mpi4py.MPI import Status

        ranks, sender = self._ranks, Status()
        employed, present = set(range(1, workers)), workers - 1

        def tell(rank: int, task: int | None) -> None:
            ranks.send(task, rank)
            if task is None:
                employed.remove(rank)

        def listen() -> Any:
            while stopping.is_set() and employed:
                tell(next(iter(employed)), None)
            return ranks.improbe(status=sender)

        pool.begun.wait()
        with or_abort(ranks):
            while present:
                reply = wait_for(listen).recv()
                if reply is None:
                    present -= 1
                    continue
                if reply[0] is not Reply.READY:
                    pool.replies.put(reply)
                if reply[0] is not Reply.RESULT and sender.source in employed:
                    tell(sender.source, None if reply[0] is Reply.FAILED else pool.take())


@cache
def _lead_or_serve() -> "Intracomm":
    ranks, duties = join(), ExitStack()
    if ranks.size > 1:
        duties.enter_context(watching(ranks))
    if ranks.rank:
        _serve(ranks, duties)
    duties.callback(_broadcast, ranks, None)
    atexit.register(duties.close)
    return ranks


def _serve(ranks: "Intracomm", duties: ExitStack) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # rank 0 answers Ctrl-C, and stops the others
    os.environ.update(WORKER_SETTINGS)
    with or_abort(ranks), duties:
        for workers, pickled in iter(lambda: _broadcast(ranks), None):
            if ranks.rank < workers:
                _work(ranks, pickled)
    sys.exit(0)  # not os._exit: MPICH signs off in an exit handler, or else mpiexec kills rank 0 and loses its status


def _work(ranks: "Intracomm", pickled: bytes) -> None:
    def send(reply: tuple[Reply, Any] | None) -> None:
        wait_for(ranks.isend(reply, 0).Test)

    try:
        function = pickle.loads(pickled)
        send((Reply.READY, None))
        with threadpool_limits(1):
            for task in iter(lambda: receive(ranks, 0), None):
                for result in function(task):
                    send((Reply.RESULT, result))
                    if ranks.iprobe(0):
                        break
                else:
                    send((Reply.FINISHED, None))
    except Exception as error:
        error.add_note(f"On rank {ranks.rank}:\n{traceback.format_exc()}")
        send((Reply.FAILED, error))
        receive(ranks, 0)
    send(None)


def _broadcast(ranks: "Intracomm", value: Any = None) -> Any:
    wait_for(ranks.Ibarrier().Test)  # the wait between rounds may be long, and a broadcast spins
    return ranks.bcast(value)
