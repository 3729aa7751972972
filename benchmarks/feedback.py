"""Does calibrating on some strategies make others, which were kept out, behave more as they do on history?

python benchmarks/feedback.py BARS [--effort 0.67] [--scenarios 96] [--seed 0] [--plant]

Fits the market twice with one seed, with and without the fed strategies. A gap is the distance from history's result
to the scenarios' median, in the scenarios' standard deviations; the true process would give about 1.
--plant opens a gap to close: it adds passing trends, which sum to zero, to 10 symbols over their last 1,500 bars.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from synthgen.api.backtesting import run_backtest
from synthgen.api.model import Model
from synthgen.backtest.catalogue import choose
from synthgen.backtest.feedback import strategy_statistics
from synthgen.market import History, read_history
from synthgen.models.standard import take_symbols
from synthgen.models.training import fit_model

FED = choose(["momentum", "reversal", "minimum-variance"])
KEPT_OUT = [
    *choose("momentum", {"lookback": [21, 252]}),
    *choose("reversal", {"lookback": [2, 21]}),
    *choose("forecast", {"every": 21}),
    *choose(["buy-and-hold", "volatility-target", "markowitz"]),
]
METRICS = ["annual_return", "alpha", "beta", "sharpe", "volatility", "max_drawdown", "var_99", "turnover"]


def with_trends(history: History) -> History:
    history = take_symbols(history[-1500:], np.arange(min(len(history.symbols), 10)))
    trends = lfilter([1], [1, -0.97], np.random.default_rng(0).normal(0, 0.0007, history.close.shape), 0)
    growth = np.exp((trends - trends.mean(1, keepdims=True)).cumsum(0))
    return replace(history, **{name: getattr(history, name) * growth for name in ("open", "high", "low", "close")})


def gaps(model: Model, history: History, scenarios: int) -> pd.DataFrame:
    result = run_backtest(model, FED + KEPT_OUT, real=history, scenarios=scenarios, workers=1)
    spread = result.scenarios.groupby("strategy", sort=False).std()
    return ((result.history - result.summary) / spread.where(spread > 1e-9))[METRICS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bars")
    parser.add_argument("--effort", type=float, default=0.67)
    parser.add_argument("--scenarios", type=int, default=96)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plant", action="store_true")
    args = parser.parse_args()
    history = with_trends(read_history(args.bars)) if args.plant else read_history(args.bars)
    for label, fed in ("Without feedback", []), ("With feedback", FED):
        began = time.process_time()
        model = fit_model(history, seed=args.seed, effort=args.effort, further=strategy_statistics(fed, history))
        seconds = time.process_time() - began
        found = gaps(Model(model), history, args.scenarios)
        parts = (np.sqrt(np.nanmean(x**2)) for x in (found[: len(FED)], found[len(FED) :]))
        print("{}, fitted in {:.0f} CPU seconds. RMS gap: fed {:.2f}, kept out {:.2f}".format(label, seconds, *parts))
        print(found.round(1).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
