"""A program that puts the Spark engine through its paces in one JVM, and prints what it saw as JSON."""

import json
import os
import signal
import sys
import time
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from synthgen.engines import open_engine
from synthgen.engines.spark_context import open_context
from synthgen.errors import SynthgenError


@dataclass
class Task:
    folder: Path
    fault: str | None = None
    secret: bytes = field(default_factory=lambda: os.urandom(2_000_000))  # no compression would hide it

    def __setstate__(self, state):
        vars(self).update(state)
        with (self.folder / "loads").open("a") as log:
            log.write(f"{os.getpid()}\n")

    def __call__(self, task):
        print("what a task prints stays off stdout")
        if task == 3 and self.fault == "raise":
            raise SynthgenError("As asked.")
        if task == 3 and self.fault == "die" and not (self.folder / "died").exists():
            (self.folder / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if task >= 4 and self.fault == "hang":
            time.sleep(1000)
        yield task
        yield [sys.executable, os.environ["OMP_NUM_THREADS"]]


def main(folder):
    engine, seen = open_engine("spark", 2), {}

    def numbers(function, tasks, most=None):
        with engine(function, tasks) as results:
            return sorted(islice((result for result in results if isinstance(result, int)), most))

    with engine(function := Task(folder), 100) as results:
        seen["results"] = list(results)
        files = [path.read_bytes() for path in (folder / "scratch").rglob("*") if path.is_file()]
    seen["loads"] = (folder / "loads").read_text().split()
    seen["largest_scratch"] = max(map(len, files))
    seen["leaks"] = sum(function.secret[5000:5064] in content for content in files)
    seen["survived"] = numbers(Task(folder, "die"), 6)
    try:
        numbers(Task(folder, "raise"), 6)
    except SynthgenError as error:
        seen["message"] = str(error)
    seen["early"] = numbers(Task(folder, "hang"), 10**9, most=4)
    seen["workers"] = engine.workers
    open_context(None)._jsc.sc().stop()  # as Spark does when no master admits it
    try:
        numbers(Task(folder), 1)
    except SynthgenError as error:
        seen["stopped"] = str(error)
    print(json.dumps(seen))
