"""One job, long enough to interrupt, which every engine must turn into the same files."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pytest

import synthgen
from tests.commands import has_ended, wait_for

SCENARIOS, BARS, SEED, SHARD_ROWS = 320, 2500, 5, 160_000


@dataclass
class Run:
    model: Path
    out: Path
    digest: str  # of the index that one worker writes, which holds every file's checksum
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

    def freeze(self, variable, count):
        """Suspend the run once it has a shard, and give its `count` processes by their value of `variable`."""
        processes = wait_for(lambda: len(found := self.processes()) == count and found)
        wait_for(lambda: self.shards() or any(map(has_ended, processes)))
        assert self.shards(), "The run ended early"
        for process in processes:
            process.suspend()
        self.kept = self.shards()
        return {int(process.environ()[variable]): process for process in processes}

    def thaw(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.resume()

    def assert_unfinished(self):
        wait_for(lambda: not self.processes())
        with pytest.raises(synthgen.SynthgenError, match="unfinished"):
            synthgen.verify(self.out)

    def assert_complete(self):
        """Returns the manifest."""
        manifest = synthgen.verify(self.out).manifest
        assert manifest["index_digest"] == self.digest
        assert self.shards().items() > self.kept.items()
        assert not [name for _, _, names in os.walk(self.out) for name in names if name.endswith(".tmp")]
        return manifest
