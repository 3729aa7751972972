"""The sentiment table's links to returns and volatility, real against drawn, and what the table costs to draw.

python benchmarks/news_table.py DATA MODEL

DATA holds us_daily.parquet, news_headlines.parquet and companies_2026.csv; MODEL was fitted to some of those stocks.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from synthgen.dataset.job import Job
from synthgen.knowledge.sources import read_companies
from synthgen.market import read_history
from synthgen.models.fitted import FittedModel
from synthgen.news.forecasters.evidence import Evidence
from synthgen.news.learning import learn_news

LATE_FROM = "2014-08-13"  # from here the headlines are dated a day late
LAGS = (-5, -2, -1, 0, 1, 2, 5)
SCENARIOS = 16


def links(evidence: Evidence) -> pd.DataFrame:
    """Correlations of news with the bar that many later, pooled over symbols after standardising each."""

    def standard(values: np.ndarray) -> pd.DataFrame:
        frame = pd.DataFrame(values)
        return (frame - frame.mean()) / frame.std()

    tone = standard(np.where(evidence.count > 0, evidence.tone, np.nan))
    count, move, size = map(standard, (evidence.count, evidence.returns, np.abs(evidence.returns)))
    pairs = {
        "tone, return": (tone, move),
        "tone, |return|": (tone, size),
        "count, |return|": (count, size),
        "count, return": (count, move),
        "count, count": (count, count),
        "tone, tone": (tone, tone),
    }
    rows = {
        name: [pd.Series(news.values.ravel()).corr(pd.Series(other.shift(-lag).values.ravel())) for lag in LAGS]
        for name, (news, other) in pairs.items()
    }
    return pd.DataFrame(rows, LAGS).T


def summary(evidence: Evidence) -> list[float]:
    count, tone = evidence.count, evidence.tone[evidence.count > 0]
    return [count.mean(), count.std(), (count > 0).mean(), tone.mean(), tone.std(), (tone == 0).mean()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    arguments = parser.parse_args()
    plain = FittedModel.load(arguments.model)
    history = read_history(pd.read_parquet(arguments.data / "us_daily.parquet").query("symbol in @plain.symbols"))
    headlines = pd.read_parquet(arguments.data / "news_headlines.parquet").query("timestamp < @LATE_FROM")
    start = time.process_time()
    news = learn_news(headlines, history, read_companies(arguments.data / "companies_2026.csv"))
    print(f"Learnt from {len(headlines):,} headlines in {time.process_time() - start:.0f} CPU s", *news.notes, sep="\n")
    first, last = history.times.searchsorted(news.series.timestamp.agg(["min", "max"]).to_numpy())
    real = Evidence.of_table(history.symbols, history.times, history.close, news.series)[first : last + 1]

    jobs = [Job.of(model, SCENARIOS, len(real)) for model in (plain, replace(plain, attachments=news.attachments))]
    for title, job in zip(("Bars alone", "With the table"), jobs, strict=True):
        job.warm_up()
        start = time.process_time()
        draws = list(job.draws(range(SCENARIOS)))
        print(f"{title}: {job.plan.rows / (time.process_time() - start) / 1e6:.1f} M bars a CPU second, unencoded")
    bars = pa.Table.from_batches([tile for tile, _ in draws]).to_pandas()
    table = pa.Table.from_batches([tables["sentiment"] for _, tables in draws]).to_pandas()
    drawn = []
    for scenario, rows in bars.groupby("scenario"):
        close = rows.pivot(index="timestamp", columns="symbol", values="close")
        own = table[table.scenario == scenario]
        drawn.append(Evidence.of_table(close.columns.astype(str), close.index.to_numpy(), close.to_numpy(), own))
    both = {"real": links(real), "drawn": sum(map(links, drawn)) / SCENARIOS}
    print(pd.concat(both).swaplevel().loc[both["real"].index].round(3).to_string())
    names = ["mean count", "its deviation", "bars with news", "mean tone", "its deviation", "tone of 0"]
    shapes = {"real": summary(real), "drawn": np.mean(list(map(summary, drawn)), 0)}
    print(pd.DataFrame(shapes, names).round(3).to_string())


if __name__ == "__main__":
    main()
