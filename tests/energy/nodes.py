"""Processes that stand for workers on named nodes."""

import os
import pickle
import subprocess
import sys
import time

WORKER = """
import pickle, sys
task = pickle.loads(bytes.fromhex(sys.argv[1]))
for seconds in sys.stdin:
    for reply in task(float(seconds)):
        print(reply, flush=True)
    print("done", flush=True)
"""


def nap(seconds):
    yield "codecarbon" in sys.modules
    time.sleep(seconds)


class Worker:
    """Like Spark's, it is reused and then killed."""

    def __init__(self, ledger, node, **environment):
        self.process = subprocess.Popen(
            [sys.executable, "-c", WORKER, pickle.dumps(ledger.cover(nap)).hex()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"SLURMD_NODENAME": node, "PYTHONPATH": os.pathsep.join(sys.path)} | environment,
        )

    def begin(self, seconds):
        """Whether it had to load codecarbon."""
        print(seconds, file=self.process.stdin, flush=True)
        return self.process.stdout.readline() == "True\n"

    def finish(self):
        assert self.process.stdout.readline() == "done\n"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
