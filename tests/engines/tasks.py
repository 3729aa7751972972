"""A task that workers can import."""

import os
import signal
from dataclasses import dataclass, field
from pathlib import Path

from synthgen.errors import SynthgenError
from tests.commands import wait_for


@dataclass
class Meeting:
    """No task ends until all the workers have begun one. Every worker but the caller then suffers the fault."""

    folder: Path
    workers: int
    fault: str | None = None
    caller: int = field(default_factory=os.getpid)

    def __call__(self, task):
        (self.folder / str(os.getpid())).touch()
        wait_for(lambda: len(list(self.folder.iterdir())) == self.workers)
        print("what a task prints does not disturb its replies")
        if os.getpid() != self.caller:
            if self.fault == "raise":
                raise SynthgenError("as asked")
            if self.fault == "die":
                os.kill(os.getpid(), signal.SIGKILL)
        yield task, os.getpid()
