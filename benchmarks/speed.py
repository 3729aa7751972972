"""Speed, size and memory of generation, as whole processes. Linux only; run it on an idle machine.

python benchmarks/speed.py SHARED [speed workers memory help demo big] [--work FOLDER] [--scale 0.1]

SHARED holds `yardstick/` and `data/`. Exits 1 if a target is missed.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from synthgen.sampling.layout import BLOCK

CHECKOUT = Path(__file__).resolve().parent.parent
SYNTHGEN = Path(sys.executable).with_name("synthgen")
ONE_CORE = ("taskset", "-c", min(os.sched_getaffinity(0)))
SCENARIOS, BARS = 1024, 16_000


class Figure(NamedTuple):
    name: str
    value: float
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def met(self) -> bool:
        return self.at_least <= self.value <= self.at_most

    def __str__(self) -> str:
        target = f">= {self.at_least:g}" if self.at_least > 0 else f"<= {self.at_most:g}" * (self.at_most < math.inf)
        return f"{self.name:<58}{self.value:>10.2f}  {target:<9}{'' if self.met else 'MISSED'}"


def output(*command: object, cwd: Path | None = None) -> str:
    return subprocess.check_output(list(map(str, command)), text=True, cwd=cwd)


def seconds(*command: object, cwd: Path | None = None) -> float:
    started = time.perf_counter()
    output(*command, cwd=cwd)
    return time.perf_counter() - started


def peak_megabytes(*command: object) -> float:
    """The highest resident memory of any one process of the command, as the kernel recorded it."""
    process, peak = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error, OSError):
            for each in (process, *process.children()):
                lines = Path(f"/proc/{each.pid}/status").read_text().splitlines()
                peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return peak * 1024 / 1e6


class Benchmark:
    """Markets and the us_5min model are kept in `work`, and used again if they are there."""

    def __init__(self, shared: Path, work: Path, scale: float, scratch: Path) -> None:
        self.yardstick, self.work, self.scale, self.out = shared / "yardstick", work, scale, scratch / "run"

    def speed(self) -> Iterator[Figure]:
        peer = json.loads(output(*ONE_CORE, sys.executable, self.yardstick / "speed.py", self._market("us_5min")))
        yield Figure("DCC-GARCH on one core, M bars/s", peer["dcc_garch_bars_per_s"] / 1e6)
        yield Figure("pyarrow alone, with nothing to draw, M bars/s", peer["write_only_bars_per_s"] / 1e6)
        for layout, target in {"plain": 4, "compact": 5}.items():
            command = self._generate(self._scaled(SCENARIOS), BARS, workers=1)
            taken, manifest = seconds(*ONE_CORE, *command, "--layout", layout), self._manifest()
            rate, size = manifest["rows"] / taken, manifest["bytes"] / manifest["rows"]
            yield Figure(f"{layout}: us_5min on one core, M bars/s", rate / 1e6)
            yield Figure(f"{layout}: speed over DCC-GARCH's", rate / peer["dcc_garch_bars_per_s"], at_least=target)
            yield Figure(f"{layout}: bytes a bar", size)
            yield Figure(f"{layout}: size over DCC-GARCH's", size / peer["bytes_per_bar"], at_most=0.75)

    def workers(self) -> Iterator[Figure]:
        one, two = (seconds(*self._generate(self._scaled(256), BARS, workers)) for workers in (1, 2))
        yield Figure("two workers, M bars/s", self._manifest()["rows"] / two / 1e6)
        yield Figure("two workers over one", one / two, at_least=1.7)

    def memory(self) -> Iterator[Figure]:
        scenarios = self._scaled(32)
        shapes = (scenarios, BARS), (10 * scenarios, BARS), (scenarios, 10 * BARS)
        base, wide, long = (peak_megabytes(*self._generate(*shape, workers=2)) for shape in shapes)
        yield Figure("peak memory of a worker, MB", max(base, wide, long), at_most=1000)
        yield Figure("memory at 10 times the scenarios, over the base", wide / base, at_most=1.25)
        yield Figure("memory at 10 times the bars, over the base", long / base, at_most=1.25)

    def help(self) -> Iterator[Figure]:
        yield Figure("--help, s", statistics.median(seconds(SYNTHGEN, "--help") for _ in range(7)), at_most=0.5)

    def demo(self) -> Iterator[Figure]:
        """A new environment, so nothing is compiled or cached."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            output(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, CHECKOUT)
            output(sys.executable, "-m", "venv", folder / "venv")
            output(folder / "venv/bin/pip", "install", "--quiet", *folder.glob("*.whl"))
            taken = seconds(folder / "venv/bin/synthgen", "demo", "--out", "demo", cwd=folder)
        yield Figure("first demo from a wheel, s", taken, at_most=120)

    def big(self) -> Iterator[Figure]:
        model = self.work / "us_daily.model"
        if not model.exists():
            yield Figure("us_daily: fit, s", seconds(SYNTHGEN, "fit", self._market("us_daily"), "--out", model))
        shutil.rmtree(self.out, ignore_errors=True)
        command = SYNTHGEN, "generate", model, "--out", self.out, "--scenarios", self._scaled(4400), "--bars", 4576
        estimate = json.loads(output(*command, "--dry-run", "--json"))
        taken, manifest = seconds(*command), self._manifest()
        yield Figure("us_daily: M bars", manifest["rows"] / 1e6, at_least=1000 * self.scale)
        yield Figure("us_daily: generate, s", taken)
        yield Figure("us_daily: verify, s", seconds(SYNTHGEN, "verify", self.out))
        yield Figure("us_daily: bytes a bar", manifest["bytes"] / manifest["rows"])
        yield Figure("us_daily: joules a million bars", manifest["energy"]["joules_per_million_bars"])
        yield Figure("us_daily: share of the time metered", manifest["energy"]["attributed_share"], at_least=0.9)
        yield Figure("us_daily: dry run's bytes over the real ones", estimate["bytes"] / manifest["bytes"])
        yield Figure("us_daily: dry run's time over the real one", estimate["seconds"] / taken)

    def _scaled(self, scenarios: int) -> int:
        return BLOCK * max(math.ceil(scenarios * self.scale / BLOCK), 2)

    def _market(self, name: str) -> Path:
        path = self.work / "markets" / f"{name}.parquet"
        if not path.exists():
            output(sys.executable, self.yardstick / "markets.py", path.parent)
        return path

    def _generate(self, scenarios: int, bars: int, workers: int) -> tuple[object, ...]:
        """The command for a new us_5min run, with the kernel already compiled and the last run cleared away."""
        model = self.work / "us_5min.model"
        if not model.exists():
            output(SYNTHGEN, "fit", self._market("us_5min"), "--out", model)
        command = SYNTHGEN, "generate", model, "--out", self.out, "--workers", workers
        shutil.rmtree(self.out, ignore_errors=True)
        output(*command, "--scenarios", 1, "--bars", 1)
        shutil.rmtree(self.out)
        return *command, "--scenarios", scenarios, "--bars", bars

    def _manifest(self) -> dict:
        return json.loads((self.out / "manifest.json").read_text())


def main() -> None:
    parts = ["speed", "workers", "memory", "help", "demo", "big"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--work", type=Path, help="keep markets and models here, to use them again")
    parser.add_argument("--scale", type=float, default=1.0, help="a multiple of the scenarios; targets are for 1")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    if arguments.work:
        arguments.work.mkdir(parents=True, exist_ok=True)
    missed = False
    with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
        benchmark = Benchmark(
            arguments.shared, (arguments.work or Path(scratch)).resolve(), arguments.scale, Path(scratch)
        )
        for part in arguments.parts or parts:
            for figure in getattr(benchmark, part)():
                print(figure, flush=True)
                missed |= not figure.met
    sys.exit(missed)


if __name__ == "__main__":
    main()
