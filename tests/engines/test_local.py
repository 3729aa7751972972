import os

import psutil
import pytest

from synthgen.engines import open_engine
from synthgen.errors import SynthgenError
from tests.engines.tasks import Meeting


def run(function, tasks, workers):
    with open_engine("local", workers)(function, tasks) as results:
        return list(results)


def test_every_task_runs_once_and_every_worker_takes_part(tmp_path):
    tasks, processes = zip(*run(Meeting(tmp_path, 3), 20, workers=3), strict=True)
    assert sorted(tasks) == list(range(20))
    assert len(set(processes)) == 3
    assert set(filter(psutil.pid_exists, processes)) == {os.getpid()}


@pytest.mark.parametrize(("fault", "message"), [("raise", "as asked"), ("die", r"worker died \(signal 9\)")])
def test_a_failing_worker_gives_a_message(tmp_path, fault, message):
    with pytest.raises(SynthgenError, match=message):
        run(Meeting(tmp_path, 2, fault), 2, workers=2)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="Only Linux pins a process to cores")
def test_the_default_is_the_cores_that_the_process_may_use():
    cores = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, [min(cores)])
        assert open_engine().workers == 1
    finally:
        os.sched_setaffinity(0, cores)
    assert open_engine().workers == len(cores)


@pytest.mark.parametrize(("name", "workers"), [("abacus", 1), ("local", 0)])
def test_bad_choices_are_refused(name, workers):
    with pytest.raises(SynthgenError, match=f"{name}|{workers} workers"):
        open_engine(name, workers)
