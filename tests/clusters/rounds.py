"""A user's program for the MPI engine: python -m tests.clusters.rounds CASE FOLDER"""

import itertools
import json
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from synthgen.engines import open_engine, ranks
from synthgen.errors import SynthgenError
from tests.commands import wait_for
from tests.engines.tasks import Meeting

CASE, FOLDER = sys.argv[1], Path(sys.argv[2])
RANK = int(os.environ.get("PMI_RANK", 0))
NEVER_LEFT = ExitStack()


def hold_rank_0(task):
    """The others wait until rank 0 has a task, and that lasts until they have done all the rest."""
    (FOLDER / f"task-{task}-{RANK}").touch()
    wait_for(lambda: any(FOLDER.glob("task-*-0")) if RANK else len(list(FOLDER.glob("task-*"))) == 30)
    yield RANK


def endless(task):
    for count in itertools.count():
        (FOLDER / f"last-{RANK}").write_text(str(count))
        time.sleep(0.002)
        yield RANK


def unloadable():
    raise SynthgenError("as asked")


class Unloadable:
    def __reduce__(self):
        return unloadable, ()

    def __call__(self, task):
        yield from endless(task)


def run(function, tasks, workers=None):
    with open_engine("mpi", workers)(function, tasks) as results:
        return list(results)


def meeting(name, workers, fault=None):
    (FOLDER / name).mkdir()
    return Meeting(FOLDER / name, workers, fault)


def sound():
    report = {"all": run(meeting("all", 3), 20), "two": run(meeting("two", 2), 20, 2), "none": run(endless, 0)}
    with open_engine("mpi")(endless, 1000) as results:
        heard = set()
        while len(heard) < 3:
            heard.add(next(results))
    on_leaving = [path.read_text() for path in sorted(FOLDER.glob("last-*"))]
    report["held"] = run(hold_rank_0, 30)
    report["stopped"] = on_leaving == [path.read_text() for path in sorted(FOLDER.glob("last-*"))]
    (FOLDER / "report.json").write_text(json.dumps(report))
    NEVER_LEFT.enter_context(open_engine("mpi")(endless, 1000))


try:
    open_engine("mpi")
    print("past the engine")
    if CASE == "sound":
        sound()
    elif CASE == "die":
        with open_engine("mpi")(meeting("fault", 3, CASE), 3) as results:
            for _ in results:
                ranks.PULSE_SECONDS = 0.02  # only now that the others die, or a slow one would be taken for dead
    else:
        run(Unloadable() if CASE == "unloadable" else meeting("fault", 3, CASE), 3)
except SynthgenError as error:
    sys.exit(str(error))
