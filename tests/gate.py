"""Holds a real run half-way, however fast or slow the machine, so that a test can interrupt it there."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.commands import wait_for


@dataclass
class Gate:
    """Each worker stores one shard, and waits just before its second gets its name. Give each at least two."""

    folder: Path

    @property
    def environment(self):
        """For the run. What its killed processes leave in their temporary folder goes with the gate."""
        return {
            "GATE": str(self.folder),
            "PYTHONPATH": str(Path(__file__).parent / "hooks"),
            "TMPDIR": str(self.folder),
        }

    def held(self, workers, alive=lambda: True):
        """The workers' processes, once all of them wait."""

        def all_wait():
            assert alive(), "The run ended early"
            return len(marks := list(self.folder.glob("held-*"))) == workers and marks

        return [psutil.Process(int(mark.name.removeprefix("held-"))) for mark in wait_for(all_wait)]

    def open(self):
        (self.folder / "closed").unlink(missing_ok=True)


@contextmanager
def gate_before(out):
    """A closed gate for the dataset in `out`."""
    with TemporaryDirectory(prefix="gate-", ignore_cleanup_errors=True) as folder:
        Path(folder, "closed").symlink_to(out / "bars")
        yield Gate(Path(folder))
