"""One job, long enough to interrupt, which every engine must turn into the same files."""

from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pytest

import synthgen
from tests.commands import wait_for
from tests.gate import Gate

SCENARIOS, BARS, SEED, SHARD_ROWS = 160, 2500, 5, 160_000


@dataclass
class Run:
    model: Path
    out: Path
    digest: str  # of the index that one worker writes, which holds every file's checksum
    gate: Gate
    kept: dict = field(default_factory=dict)

    @property
    def arguments(self):
        size = "--scenarios", SCENARIOS, "--bars", BARS, "--seed", SEED, "--shard-rows", SHARD_ROWS
        return self.model, "--out", self.out, *size

    def shards(self):
        return {path: path.stat().st_mtime_ns for path in self.out.glob("bars/*.parquet")}

    def processes(self):
        """The synthgen commands that write this run, apart from their launchers."""
        return [
            process
            for process in psutil.process_iter(["name", "cmdline"])
            if process.info["name"] == "synthgen" and str(self.out) in (process.info["cmdline"] or ())
        ]

    def hold(self, variable, count):
        """The `count` workers by their value of `variable`, once they wait at the gate."""
        processes = self.gate.held(count)
        self.kept = self.shards()
        assert len(self.kept) == count
        return {int(process.environ()[variable]): process for process in processes}

    def assert_unfinished(self):
        wait_for(lambda: not self.processes())
        with pytest.raises(synthgen.SynthgenError, match="unfinished"):
            synthgen.verify(self.out)

    def assert_complete(self):
        """Returns the manifest."""
        manifest = synthgen.verify(self.out).manifest
        assert manifest["index_digest"] == self.digest
        assert self.shards().items() > self.kept.items()
        assert not list(self.out.glob(".partial-*"))
        return manifest
