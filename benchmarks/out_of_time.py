"""Fit the first 80% of each market, start from there, and count how often the real rest falls inside the bands.

python benchmarks/out_of_time.py SHARED --markets yardstick

The model is fitted once. It is then started from the split and from later dates, knowing the bars up to each, since
one start gives only one draw of the market. Symbols move together, so the counts are noisier than their size suggests.
"""

import sys

import numpy as np
import pandas as pd
from realism import fitted, generate, options

from synthgen.market import read_history

HORIZONS = (1, 5, 21, 63, 252)
BANDS = (0.9, 0.99)


def outcomes(close: np.ndarray, start: np.ndarray, horizons: dict) -> dict:
    """Each symbol's cumulative log return and realised volatility, from closes that are (..., bars, symbols)."""
    path = np.log(close / start)
    squares = np.cumsum(np.diff(path, axis=-2, prepend=0) ** 2, -2)
    found = {("return", name): path[..., bars - 1, :] for name, bars in horizons.items()}
    return found | {("volatility", name): squares[..., bars - 1, :] for name, bars in horizons.items() if bars > 1}


def coverage(model, history, split: int, args) -> pd.DataFrame:
    rest, rows = len(history.times) - split, []
    for number, origin in enumerate(np.unique(np.linspace(split, split + rest - 22, args.starts).astype(int))):
        horizons = {bars: bars for bars in HORIZONS if origin + bars <= len(history.times)}
        if origin == split:
            horizons["rest"] = rest
        bars, start = max(horizons.values()), history.close[origin - 1]
        started = model.started_from(history[:origin])
        panels = generate(started, list(history.symbols), args.scenarios, bars, args.seed + number)
        drawn = [outcomes(panel.close, start, horizons) for panel in panels]
        for key, real in outcomes(history.close[origin : origin + bars], start, horizons).items():
            row = {"measure": key[0], "bars": key[1], "at split": origin == split, "cases": len(real)}
            for band in BANDS:
                levels = (1 - band) / 2, (1 + band) / 2
                low, high = np.quantile([one[key] for one in drawn], levels, axis=0, method="weibull")
                row[f"{band:.0%}"] = ((low <= real) & (real <= high)).mean()
            rows.append(row)
    table, shares = pd.DataFrame(rows).set_index(["measure", "bars"]), [f"{band:.0%}" for band in BANDS]
    groups = table.groupby(level=[0, 1], sort=False)
    parts = {"from the split": table.loc[table["at split"], shares], "from every start": groups[shares].mean()}
    return pd.concat(parts | {"cases": groups[["cases"]].sum().rename(columns={"cases": ""})}, axis=1)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--starts", type=int, default=24, help="dates to start from, the split first")
    parser.add_argument("--scenarios", type=int, default=400, help="from each start; the 99%% band needs 200")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    sys.path.insert(0, str(args.shared / "yardstick"))
    import cuts

    tables = {}
    for name in cuts.chosen(args.markets):
        bars = pd.read_parquet(cuts.market_file(name, args.work))
        times = bars.timestamp.drop_duplicates().sort_values()
        split = len(times) * 4 // 5
        model, _ = fitted(read_history(bars[bars.timestamp < times.iloc[split]]), f"{name}-early", args)
        tables[name] = coverage(model, read_history(bars), split, args)
        print(f"\n{name}\n{tables[name].round(3).to_string()}", flush=True)
    mean = pd.concat(tables).drop(columns="cases", level=0).groupby(level=[1, 2], sort=False).mean()
    print(f"\nmean over markets\n{mean.round(3).to_string()}")


if __name__ == "__main__":
    main()
