"""Every forecaster on real headlines, split by time, for the index and for single stocks.

python benchmarks/news.py DATA TABLE.parquet [--quick]

DATA holds us_daily.parquet and sp500_index_daily.parquet. TABLE is what `synthgen news` made of its
news_headlines.parquet. The index reads all the headlines, and each stock its own. Scenarios come from a generator
that saw the training years alone. Intervals are 95%, from a bootstrap of blocks of whole days.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import synthgen
from synthgen.backtest.experiment.protocol import circular_blocks
from synthgen.backtest.forecast import buy_up_sell_down
from synthgen.backtest.market import Market
from synthgen.backtest.simulator import Trading, simulate
from synthgen.backtest.strategy import Strategy
from synthgen.market import read_history
from synthgen.news.annotation import read_stories
from synthgen.news.forecasters import FORECASTERS, open_forecaster
from synthgen.news.forecasters.evidence import Evidence

FIRST, TEST, LATE = "2007-01-01", "2013-01-01", "2014-08-13"  # from LATE on, the headlines are dated a day late
STOCKS, SCENARIOS, DRAWS = 15, 8, 1000
COST_BPS = {"Index": 1, "Stocks": 5}


def statistics(days: np.ndarray) -> np.ndarray:
    """Accuracy, MCC, RMSE in percent and Sharpe, from each day's confusion counts, squared errors and return."""
    hit, false_alarm, missed, rightly_down, squares = np.moveaxis(days[..., :5].sum(-2), -1, 0)
    total = hit + false_alarm + missed + rightly_down
    margins = (hit + false_alarm) * (hit + missed) * (rightly_down + false_alarm) * (rightly_down + missed)
    mcc = (hit * rightly_down - false_alarm * missed) / np.sqrt(margins.clip(1))
    sharpe = days[..., 5].mean(-1) / days[..., 5].std(-1) * 252**0.5
    return np.array([100 * (hit + rightly_down) / total, mcc, 100 * np.sqrt(squares / total), sharpe])


def report(name: str, forecasts: np.ndarray, evidence: Evidence, market: Market, split: int, cost: float) -> None:
    """Scored, and traded, after each bar that has news."""
    forecasts = np.where(evidence.count > 0, forecasts, np.nan)
    rule = Strategy(lambda past: buy_up_sell_down(forecasts[len(past) - 1]), name)
    returns = simulate(rule, market, Trading(cost), split).returns
    said, came = forecasts[split:-1], evidence.outcomes[split:-1]
    scored = np.isfinite(said + came)
    cells = [((said > 0) == up) & ((came > 0) == rose) for up in (True, False) for rose in (True, False)]
    days = np.column_stack([*(np.sum(x, 1, where=scored) for x in (*cells, (said - came) ** 2)), returns])
    rng = np.random.default_rng(0)
    draws = days[[circular_blocks(rng, len(days), len(days)) for _ in range(DRAWS)]]
    rows = zip(statistics(days), *np.quantile(statistics(draws), [0.025, 0.975], 1), (1, 3, 3, 2), strict=True)
    print(f"| {name} |", *(f"{x:.{d}f} ({low:.{d}f}, {high:.{d}f}) |" for x, low, high, d in rows), flush=True)


def scenarios(model: synthgen.Model, bars: int) -> Evidence:
    with tempfile.TemporaryDirectory() as folder:
        dataset, parts = model.write(folder, SCENARIOS, bars, workers=1), []
        for scenario in range(SCENARIOS):
            rows, table = dataset.read([scenario]).to_pandas(), dataset.table("sentiment", [scenario]).to_pandas()
            close = rows.pivot(index="timestamp", columns="symbol", values="close")
            parts.append(Evidence.of_table(close.columns.astype(str), close.index.to_numpy(), close.to_numpy(), table))
    return Evidence.joined(parts)


def compare(title: str, bars: pd.DataFrame, stories: pd.DataFrame, names: list[str], quick: bool) -> None:
    history = read_history(bars)
    evidence, split = Evidence.of(history, stories), int(history.times.searchsorted(np.datetime64(TEST)))
    scoring = evidence, Market.of(history), split, COST_BPS[title]
    print(f"\n{title}: {len(evidence) - split - 1} test days, {(evidence.count[split:-1] > 0).sum():,} forecasts")
    print("| Forecaster | Accuracy, % | MCC | RMSE, % | Sharpe after costs |\n| --- | --- | --- | --- | --- |")
    report("always up", np.full(evidence.close.shape, abs(np.nanmean(evidence.returns[:split]))), *scoring)
    for name in names:
        report(name, open_forecaster(name).fit(evidence[:split]).predict(evidence), *scoring)
    if quick:
        return
    tagged = stories.rename(columns={"text": "title"})
    model = synthgen.fit(bars[bars.timestamp < TEST], news=tagged[tagged.timestamp < TEST], effort=0.2)
    synthetic = scenarios(model, split)
    for name in filter(lambda name: not open_forecaster(name).reads_text, names):
        report(f"{name}, trained on scenarios", open_forecaster(name).fit(synthetic).predict(evidence), *scoring)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--quick", action="store_true", help="only the linear forecasters, on real data")
    arguments = parser.parse_args()
    stocks, index = (
        pd.read_parquet(arguments.data / f"{name}_daily.parquet").query("@FIRST <= timestamp < @LATE")
        for name in ("us", "sp500_index")
    )
    headlines = pd.read_parquet(arguments.table).query("timestamp < @LATE")
    stories = read_stories(headlines, stocks.symbol.unique().tolist(), None)
    listed = stocks.symbol[stocks.timestamp == stocks.timestamp.min()]
    mentioned = stories.symbols[stories.timestamp < TEST].explode()
    busiest = mentioned[mentioned.isin(listed)].value_counts().index[:STOCKS]
    names = [name for name in FORECASTERS if not arguments.quick or name.endswith(("svm", "var"))]
    compare("Index", index, stories.assign(symbols=[[index.symbol.iloc[0]]] * len(stories)), names, arguments.quick)
    own = stories.symbols.map(lambda symbols: [symbol for symbol in symbols if symbol in busiest])
    print("\nStocks:", *busiest)
    compare("Stocks", stocks[stocks.symbol.isin(busiest)], stories.assign(symbols=own), names, arguments.quick)


if __name__ == "__main__":
    main()
