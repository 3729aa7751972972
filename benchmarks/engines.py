"""Spark's and MPI's rates over the local engine's, and the events job's memory. Linux only; use an idle machine.

python benchmarks/engines.py rates MODEL [--rows 120e6] [--rounds 1] [--engines spark mpi]
python benchmarks/engines.py memory [--rows 1e6] [--format csv] [--engine local]

Rates leave out start-up: the clock runs from when each worker could have written two shards, to the last shard.
Memory is of one file in order of time, then of ten times the symbols, and of ten times the bars.
Exits 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from speed import CHECKOUT, SYNTHGEN, Figure, output

import synthgen
from synthgen.engines import usable_cores

sys.path.append(str(CHECKOUT))
from tests.markets import simulated_bars

BARS, SYMBOLS = 1000, 40
os.environ["PATH"] = os.pathsep.join([str(SYNTHGEN.parent), os.environ["PATH"]])


def generate(engine: str, model: Path, scenarios: int) -> tuple[float, str]:
    """Bars a second, and the digest of what was written."""
    workers = usable_cores()
    launcher = ("mpiexec", "-n", workers) if engine == "mpi" else ()
    with tempfile.TemporaryDirectory() as out:
        plan = "--scenarios", scenarios, "--bars", BARS, "--engine", engine, "--workers", workers
        manifest = json.loads(output(*launcher, SYNTHGEN, "generate", model, "--out", out, *plan, "--json"))
        shards = sorted((path.stat().st_mtime, path) for path in Path(out, "bars").rglob("*.parquet"))
        (started, _), *timed = shards[2 * workers - 1 :]
        rows = sum(pq.read_metadata(path).num_rows for _, path in timed)
        return rows / (timed[-1][0] - started), manifest["index_digest"]


def rates(arguments: argparse.Namespace) -> Iterator[Figure]:
    scenarios = int(arguments.rows / BARS / len(synthgen.load(arguments.model).symbols))
    runs = defaultdict(list)
    for engine in ["local", *arguments.engines] * arguments.rounds:
        runs[engine].append(generate(engine, arguments.model, scenarios))
    medians = {engine: statistics.median(rate for rate, _ in results) for engine, results in runs.items()}
    yield Figure(f"Local engine on {usable_cores()} cores, M bars/s", medians["local"] / 1e6)
    for engine in arguments.engines:
        yield Figure(f"{engine} over local", medians[engine] / medians["local"], at_least=0.9)
    yield Figure("Distinct datasets", len({digest for results in runs.values() for _, digest in results}), at_most=1)


def peaks(*command: object) -> dict[str, float]:
    """The highest resident megabytes of the driver, of any one worker and of the JVM, as the kernel recorded them."""
    job, highest = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), {}
    while job.poll() is None:
        for process in (job, *job.children(recursive=True)):
            with suppress(psutil.Error, OSError):  # it has ended
                driving = any(word.endswith("events.py") for word in process.cmdline())
                role = "JVM" if process.name() == "java" else "driver" if driving else "worker"
                lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
                sizes = (int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM"))
                highest[role] = max([highest.get(role, 0), *sizes])
        time.sleep(0.2)
    if job.returncode:
        raise subprocess.CalledProcessError(job.returncode, job.args)
    return highest


def memory(arguments: argparse.Namespace) -> Iterator[Figure]:
    bars, first = int(arguments.rows / SYMBOLS), {}
    shapes = {"1x": (SYMBOLS, bars), "10x the symbols": (10 * SYMBOLS, bars), "10x the bars": (SYMBOLS, 10 * bars)}
    for name, shape in shapes.items():
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, f"bars.{arguments.format}")
            table = pa.table(simulated_bars(*shape, "1min")).sort_by("timestamp")
            (pq.write_table if arguments.format == "parquet" else pyarrow.csv.write_csv)(table, source)
            program, started = "spark-submit" if arguments.engine == "spark" else sys.executable, time.perf_counter()
            job = CHECKOUT / "jobs/events.py", source, "--out", Path(folder, "events"), "--engine", arguments.engine
            used = peaks(program, *job, "--workers", 1)
            yield Figure(f"{name}: seconds for {len(table):,} rows", time.perf_counter() - started)
        yield from (Figure(f"{name}: peak MB of the {role}", size) for role, size in sorted(used.items()))
        if first:
            yield Figure(f"{name}: their sum over that at 1x", sum(used.values()) / sum(first.values()), at_most=1.25)
        first = first or used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(required=True)
    (timing := modes.add_parser("rates")).set_defaults(measure=rates)
    timing.add_argument("model", type=Path)
    timing.add_argument("--rows", type=float, default=120e6)
    timing.add_argument("--rounds", type=int, default=1)
    timing.add_argument("--engines", nargs="+", default=["spark", "mpi"])
    (sizing := modes.add_parser("memory")).set_defaults(measure=memory)
    sizing.add_argument("--rows", type=float, default=1e6)
    sizing.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    sizing.add_argument("--engine", choices=["spark", "local"], default="spark")
    arguments, met = parser.parse_args(), True
    for figure in arguments.measure(arguments):
        print(figure, flush=True)
        met &= figure.met
    sys.exit(not met)


if __name__ == "__main__":
    main()
