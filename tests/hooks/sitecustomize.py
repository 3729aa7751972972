"""Python imports this at its start in the processes that `tests.gate.Gate` watches."""

import itertools
import os
import sys
import time
from pathlib import Path

GATE, SHARDS = Path(os.environ["GATE"]), itertools.count()


def hold_at_the_second_shard(event, arguments):
    if event == "os.rename" and Path(arguments[1]).parent == (GATE / "closed").resolve() and next(SHARDS) == 1:
        (GATE / f"held-{os.getpid()}").touch()
        while (GATE / "closed").is_symlink():
            time.sleep(0.01)


sys.addaudithook(hold_at_the_second_shard)
