"""A backtest of every scenario, against their generation and against bt on the same work.

python benchmarks/backtest.py MODEL [--scenarios 1000] [--bars 2520] [--workers N]

MODEL should have 50 symbols of daily bars. Ours are whole processes, with start-up and Parquet. bt is timed on a few
scenarios that are already in memory, and scaled up as if it used every worker perfectly. Exits 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import bt
import numpy as np
import pandas as pd

import synthgen
from synthgen.engines import usable_cores

WARM_UP, EVERY, COST = 126, 21, 0.001


def timed(*arguments: object) -> np.ndarray:
    """Wall and CPU seconds."""
    before = os.times()
    subprocess.run([sys.executable, "-m", "synthgen", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    spent = np.subtract(os.times(), before)
    return np.array([spent[4], spent[2] + spent[3]])


def momentum_in_bt(close: pd.DataFrame) -> float:
    """The built-in momentum at its defaults, with the weights worked out ahead, as is quickest for bt."""
    gains = (close.shift(5) / close.shift(WARM_UP))[WARM_UP:-1:EVERY]
    count = round(0.3 * close.shape[1])
    weights = (gains.rank(axis=1, ascending=False, method="first") <= count) / count
    strategy = bt.Strategy("momentum", [bt.algos.WeighTarget(weights), bt.algos.Rebalance()])
    fee = lambda units, price: abs(units) * price * COST  # noqa: E731
    test = bt.Backtest(strategy, close[WARM_UP:], commissions=fee, integer_positions=False, progress_bar=False)
    test.run()
    return test.strategy.prices.iloc[-1] / 100 - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--scenarios", type=int, default=1000)
    parser.add_argument("--bars", type=int, default=2520)
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--bt-scenarios", type=int, default=4)
    args = parser.parse_args()
    size = ("--scenarios", args.scenarios, "--bars", args.bars, "--workers", args.workers)
    timed("backtest", args.model, "--scenarios", 1, "--bars", 9)  # fills numba's cache
    with tempfile.TemporaryDirectory() as folder:
        seconds = {"generate": timed("generate", args.model, "--out", folder, *size)}
        seconds["backtest of the dataset"] = timed("backtest", folder, "--strategy", "momentum", *size)
        seconds["backtest of the model"] = timed("backtest", args.model, "--strategy", "momentum", *size)
        few = range(args.bt_scenarios)
        ours = synthgen.run_backtest(folder, "momentum", scenarios=len(few), workers=1).scenarios.total_return
        frames = [
            x.pivot(index="timestamp", columns="symbol", values="close")
            for x in (synthgen.load(folder, [k]) for k in few)
        ]
    frames = [frame.set_axis(frame.columns.astype(str), axis=1) for frame in frames]
    began = time.process_time()
    theirs = np.array([momentum_in_bt(frame) for frame in frames])
    seconds["bt"] = (time.process_time() - began) * args.scenarios / len(few) / np.array([args.workers, 1])
    print(pd.DataFrame(seconds, ["wall seconds", "CPU seconds"]).T.round(1))
    apart = np.abs((1 + ours.to_numpy()) / (1 + theirs) - 1).max()
    print(f"Final equities differ from bt's by at most {apart:.3%}")
    met = apart < 0.002
    for peer, target in ("generate", 1), ("bt", 10):
        wall, cpu = seconds[peer] / seconds["backtest of the dataset"]
        print(f"The dataset's backtest is {wall:.1f} times as fast as {peer} ({cpu:.1f} in CPU time); target {target}")
        met &= wall >= target
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
