"""CPU seconds and peak memory of the commands that read a history, as whole processes on one core. Linux only.

python benchmarks/commands.py SHARED [--work FOLDER] [--markets NAME ...] [--commands NAME ...] [--effort 0.05]

Each cell is CPU seconds / MB, start-up included. `evaluate`, `export` and `query` read a dataset of 32 scenarios of
252 bars from the hawkes model; `export` writes one scenario. The 2,000 symbols are simulated. To keep the whole
table within six minutes, the gan is fitted to them only if --markets names them alone.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from multiprocessing import Process
from pathlib import Path
from typing import NamedTuple

SYNTHGEN = "taskset", "-c", min(os.sched_getaffinity(0)), Path(sys.executable).with_name("synthgen")
QUERY = "SELECT (COUNT(?symbol) AS ?count) WHERE { ?symbol a sg:SyntheticSymbol }"


class Market(NamedTuple):
    source: str | None  # None if simulated
    symbols: int
    bars: int  # the last so many


MARKETS = {
    "1-symbol": Market("us_daily", 1, 2520),
    "7-symbols": Market("us_daily", 7, 2520),
    "50-symbols": Market("us_daily", 50, 2520),
    "2000-symbols": Market(None, 2000, 252),
    "one-minute": Market("us_1min", 14, 12_090),
}


def commands(bars: Path, out: Path, effort: float) -> dict[str, tuple[object, ...]]:
    fits = {
        f"fit-{kind}": ("fit", bars, "--model", kind, "--effort", effort, "--out", out / kind)
        for kind in ("hawkes", "gnn-lstm", "gan")
    }
    return {
        "inspect": ("inspect", bars),
        "graph": ("graph", bars, "--out", out / "edges.csv"),
        **fits,
        "evaluate": ("evaluate", bars, out / "run"),
        "export": ("export", out / "run", "--format", "backtrader", "--out", out / "exported"),
        "query": ("query", out / "run", QUERY),
    }


def run(*arguments: object) -> str:
    process = subprocess.Popen(list(map(str, (*SYNTHGEN, *arguments))), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"synthgen {arguments[0]} failed.")
    return f"{usage.ru_utime + usage.ru_stime:.1f} / {usage.ru_maxrss / 1000:,.0f}"


def write_market(market: Market, shared: Path, path: Path) -> None:
    """Run it in a process of its own: a child's peak memory starts at its parent's."""
    import pandas as pd

    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.markets import simulated_bars

    if market.source:
        bars = pd.read_parquet(shared / "data" / f"{market.source}.parquet")
        bars = bars[bars.symbol.isin(bars.symbol.unique()[: market.symbols])].groupby("symbol").tail(market.bars)
    else:
        bars = simulated_bars(market.symbols, market.bars)
    bars.to_parquet(path, index=False)


def main() -> None:
    names = list(commands(Path(), Path(), 0))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "synthgen-commands"))
    parser.add_argument("--markets", nargs="+", choices=MARKETS, default=list(MARKETS))
    parser.add_argument("--commands", nargs="+", choices=names, default=names)
    parser.add_argument("--effort", type=float, default=0.05)
    arguments = parser.parse_args()
    chosen, out = [name for name in names if name in arguments.commands], arguments.work / "out"
    print(f"{'':13}{'bars':>7}", *(f"{name:>14}" for name in chosen))
    for name in arguments.markets:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        writer = Process(target=write_market, args=(MARKETS[name], arguments.shared, out / "bars.parquet"))
        writer.start()
        writer.join()
        print(f"{name:13}{MARKETS[name].bars:>7,}", end="")
        every = commands(out / "bars.parquet", out, arguments.effort)
        for command in chosen:
            if out / "run" in every[command] and not (out / "run").exists():
                if not (out / "hawkes").exists():
                    run(*every["fit-hawkes"])
                run("generate", out / "hawkes", "--out", out / "run", "--scenarios", 32, "--bars", 252)
            skipped = (name, command) == ("2000-symbols", "fit-gan") and len(arguments.markets) > 1
            print(f"{'' if skipped else run(*every[command]):>15}", end="", flush=True)
        print()
    shutil.rmtree(out)


if __name__ == "__main__":
    main()
