"""Every way to make or read bars, on markets and runs of odd shapes. One core, as whole processes. Linux only.

python benchmarks/shapes.py SHARED [--work FOLDER] [--shapes NAME ...] [--features NAME ...] [--rows 36e6]

Each cell is millions of bars a CPU second, start-up included. The first shape is the headline's.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import synthgen

BIN = Path(sys.executable).parent
ONE_CORE = ("taskset", "-c", min(os.sched_getaffinity(0)))


class Shape(NamedTuple):
    market: str
    bars: int | None  # None for a single scenario that holds all the rows
    kind: str = "gnn-lstm"
    symbols: int | None = None  # the first few, or that many invented ones


SHAPES = {
    "us_5min": Shape("us_5min", 16_000),
    "daily": Shape("us_daily", 2520),
    "one-minute": Shape("us_1min", 20_000),
    "1-symbol": Shape("us_daily", 2520, symbols=1),
    "7-symbols": Shape("commodities_daily", 2520),
    "2000-symbols": Shape("us_daily", 252, symbols=2000),
    "one-long": Shape("us_5min", None),
    "million-short": Shape("commodities_daily", 5),
    "gan": Shape("us_5min", 16_000, "gan"),
    "hawkes": Shape("us_5min", 16_000, "hawkes"),
}


def commands(model: Path, scenarios: int, bars: int, out: Path) -> dict[str, tuple[object, ...]]:
    """In order: those from `verify` on read what `generate` wrote."""
    cli, size = BIN / "synthgen", ("--scenarios", scenarios, "--bars", bars)
    generate = cli, "generate", model, *size, "--workers", 1, "--out"
    backtest, mpi = (cli, "backtest", out / "run", "--workers", 1), (BIN / "mpiexec", "-n", 1)

    def python(program: str) -> tuple[object, ...]:
        start = f"import sys, synthgen; model, out = sys.argv[1:]; size = {scenarios}, {bars}"
        return sys.executable, "-c", f"{start}\n{program}", model, out

    return {
        "generate": (*generate, out / "run"),
        "compact": (*generate, out / "compact", "--layout", "compact"),
        "mpi": (*mpi, *generate, out / "mpi", "--engine", "mpi"),
        "spark": (*generate, out / "spark", "--engine", "spark"),
        "Model.write": python("synthgen.load(model).write(out + '/py', *size)"),
        "Model.stream": python("for _ in synthgen.load(model).stream(*size): pass"),
        "Model.generate": python("synthgen.load(model).generate(*size)"),
        "verify": (cli, "verify", out / "run"),
        "stream": (cli, "stream", out / "run"),
        "load": python("synthgen.load(out + '/run')"),
        "backtest": backtest,
        "backtest-mpi": (*mpi, *backtest, "--engine", "mpi"),
        "backtest-spark": (*backtest, "--engine", "spark"),
        "backtest-python": python("synthgen.run_backtest(out + '/run', workers=1)"),
    }


def seconds(command: tuple[object, ...]) -> float:
    """Of CPU, but by the clock for Spark, whose JVM and workers are not counted among the children."""
    clock = time.perf_counter if "spark" in command else lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    before = clock()
    subprocess.run(list(map(str, (*ONE_CORE, *command))), check=True, stdout=subprocess.DEVNULL)
    return clock() - before


def model_for(shape: Shape, shared: Path, work: Path) -> Path:
    """Fitted briefly, since a model's speed does not depend on its training."""
    path = work / "-".join(str(part) for part in (shape.market, shape.kind, shape.symbols) if part)
    market = work / "markets" / f"{shape.market}.parquet"
    if not path.exists():
        if not market.parent.exists():
            subprocess.run([sys.executable, shared / "yardstick/markets.py", market.parent], check=True)
        bars = pd.read_parquet(market if market.exists() else shared / "data" / market.name)
        names = bars.symbol.unique()
        if (shape.symbols or 0) > len(names):
            model = synthgen.load(model_for(shape._replace(symbols=None), shared, work)).grown(shape.symbols)
        else:
            model = synthgen.fit(bars[bars.symbol.isin(names[: shape.symbols])], shape.kind, effort=0.05)
        model.save(path)
    return path


def main() -> None:
    features = list(commands(Path(), 0, 0, Path()))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "synthgen-shapes"))
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--features", nargs="+", choices=features, default=features)
    parser.add_argument("--rows", type=float, default=36e6)
    arguments = parser.parse_args()
    chosen, out = [name for name in features if name in ("generate", *arguments.features)], arguments.work / "out"
    print(f"{'':14}{'scenarios':>10}{'bars':>10}", *(f"{name:>15}" for name in chosen))
    for name in arguments.shapes:
        path = model_for(shape := SHAPES[name], arguments.shared, arguments.work)
        model = synthgen.load(path)
        series_bars = arguments.rows / len(model.symbols)
        bars = shape.bars or round(series_bars)
        scenarios = 16 * max(round(series_bars / bars / 16), 1) if shape.bars else 1
        next(model.stream(scenarios, bars))  # compiles the kernel
        shutil.rmtree(out, ignore_errors=True)
        print(f"{name:14}{scenarios:>10,}{bars:>10,}", end="")
        for command in map(commands(path, scenarios, bars, out).get, chosen):
            print(f"{scenarios * bars * len(model.symbols) / seconds(command) / 1e6:16.2f}", end="", flush=True)
        print()
    shutil.rmtree(out, ignore_errors=True)


if __name__ == "__main__":
    main()
