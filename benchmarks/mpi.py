"""MPI's rate over the local engine's, on the same cores. Run it on an idle machine; it exits 1 below 0.9.

python benchmarks/mpi.py MODEL [--rows 100e6] [--workers N] [--rounds 3]

Start-up is left out: the clock runs from when as many shards exist as there are workers, to the last shard.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

import synthgen
from synthgen.engines import usable_cores

PROGRAMS = Path(sys.executable).parent
BARS = 1000


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(engine: str, model: Path, scenarios: int, workers: int) -> tuple[float, float, str]:
    """Bars a second, CPU seconds with start-up, and the digest of what was written."""
    launcher = [PROGRAMS / "mpiexec", "-n", workers] if engine == "mpi" else []
    with tempfile.TemporaryDirectory() as out:
        size = "--scenarios", scenarios, "--bars", BARS, "--engine", engine, "--workers", workers
        command = *launcher, PROGRAMS / "synthgen", "generate", model, "--out", out, *size, "--json"
        before = cpu_seconds()
        manifest = json.loads(subprocess.check_output(list(map(str, command))))
        shards = sorted((path.stat().st_mtime, path) for path in Path(out, "bars").rglob("*.parquet"))
        rows = sum(pq.read_metadata(path).num_rows for _, path in shards[workers:])
        return rows / (shards[-1][0] - shards[workers - 1][0]), cpu_seconds() - before, manifest["index_digest"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--rows", type=float, default=100e6)
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    scenarios = int(arguments.rows / BARS / len(synthgen.load(arguments.model).symbols))
    runs: dict[str, list[tuple[float, float, str]]] = {"local": [], "mpi": []}
    for _ in range(arguments.rounds):
        for engine, results in runs.items():
            results.append(measure(engine, arguments.model, scenarios, arguments.workers))
    rates = {engine: statistics.median(run[0] for run in results) for engine, results in runs.items()}
    for engine, results in runs.items():
        print(
            f"{engine:<6}{rates[engine] / 1e6:6.2f} M bars/s {statistics.median(run[1] for run in results):6.1f} CPU s"
        )
    ratio, same = rates["mpi"] / rates["local"], len({run[2] for results in runs.values() for run in results}) == 1
    print(f"MPI over local: {ratio:.2f} (at least 0.9). The files are {'the same' if same else 'DIFFERENT'}.")
    sys.exit(ratio < 0.9 or not same)


if __name__ == "__main__":
    main()
