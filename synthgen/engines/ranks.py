"""The processes of an MPI launch: joining them, waiting without spinning, and noticing one that dies."""

import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from synthgen.errors import SynthgenError, needs

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

Value = TypeVar("Value")

# The variables in which each launcher gives its size and rank. An mpiexec may run inside a Slurm step, so it is first.
LAUNCHERS = {
    "OMPI_COMM_WORLD_SIZE": "OMPI_COMM_WORLD_RANK",
    "PMI_SIZE": "PMI_RANK",
    "SLURM_STEP_NUM_TASKS": "SLURM_PROCID",
}
SHORTEST_SLEEP, LONGEST_SLEEP = 0.0001, 0.002
PULSE, PULSE_SECONDS, MISSED_PULSES = pickle.dumps(True), 1.0, 45


def launch() -> tuple[int, int] | None:
    """The size and rank that the launcher gave this process, if there was one."""
    for size, rank in LAUNCHERS.items():
        if size in os.environ and rank in os.environ:
            return int(os.environ[size]), int(os.environ[rank])
    return None


def join() -> "Intracomm":
    """A communicator of all the ranks, apart from any that the caller's own program uses."""
    size, rank = launch() or (1, 0)
    try:
        return _connect(size)
    except SynthgenError:
        if rank:
            sys.exit(0)  # a failure here could have the launcher kill the first task before it gives the reason
        raise


def _connect(launched: int) -> "Intracomm":
    # When killed, MPICH 5 leaves behind the memory that a node's ranks shared, and a later launch with the same job
    # number can fail on it. Messages as small as ours lose nothing if the ranks share none.
    os.environ.setdefault("MPIR_CVAR_NOLOCAL", "1")
    try:
        with needs("mpi"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "suspicious MPI execution environment")  # refused below, once
            from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise SynthgenError("mpi4py cannot load an MPI library. Load your site's, or run: pip install mpich") from error
    library = MPI.get_vendor()[0]
    if MPI.COMM_WORLD.size == 1 < launched:
        raise SynthgenError(
            f"{launched} tasks were launched, but each is rank 0 of 1: the launcher does not suit {library}. "
            "Use that library's own mpiexec, or srun with --mpi=pmi2 (MPICH, Intel MPI) or --mpi=pmix (Open MPI)."
        )
    if MPI.Query_thread() < MPI.THREAD_MULTIPLE:
        raise SynthgenError(f"This {library} runs without MPI_THREAD_MULTIPLE. Load an MPI that has it.")
    return MPI.COMM_WORLD.Dup()


def wait_for(poll: Callable[[], Value | None]) -> Value:
    """MPI's own waits spin, which takes a core from the workers and costs its energy."""
    sleep = SHORTEST_SLEEP
    while not (value := poll()):
        time.sleep(sleep)
        sleep = min(1.5 * sleep, LONGEST_SLEEP)
    return value


def receive(ranks: "Intracomm", source: int) -> Any:
    return wait_for(lambda: ranks.improbe(source)).recv()


@contextmanager
def or_abort(ranks: "Intracomm") -> Iterator[None]:
    """End every rank on a fault that cannot be passed on to rank 0's caller."""
    try:
        yield
    except BaseException as error:
        reason = error if isinstance(error, SynthgenError) else f"Rank {ranks.rank} failed: {error!r}."
        print(f"synthgen: {reason} Run the same command again to carry on.", file=sys.stderr, flush=True)
        ranks.Abort(1)


@contextmanager
def watching(ranks: "Intracomm") -> Iterator[None]:
    """End the launch if a rank dies. mpiexec would, but a plain srun leaves the others waiting for it."""
    leaving = threading.Event()
    thread = threading.Thread(target=_watch, args=(ranks.Dup(), leaving), daemon=True)
    thread.start()
    yield
    leaving.set()
    thread.join()


def _watch(ring: "Intracomm", leaving: threading.Event) -> None:
    """Each rank sends the next a pulse, True until its last. Counting them, not seconds, lets a job be suspended."""
    before, after = (ring.rank - 1) % ring.size, (ring.rank + 1) % ring.size
    expecting, missed = True, 0
    with or_abort(ring):
        while not leaving.wait(PULSE_SECONDS):
            ring.Isend(PULSE, after).Free()  # a send that waits could wait for ever on a dead rank
            missed += 1
            while pulse := ring.improbe(before):
                expecting, missed = pulse.recv(), 0
            if missed > MISSED_PULSES:
                raise SynthgenError(f"Rank {before} died, perhaps for want of memory.")
        ring.send(False, after)
        while expecting:
            expecting = receive(ring, before)
