"""How a company's own series move together, fitted only for the pairs that the ontology allows."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from synthgen.knowledge.reasoning import Knowledge
from synthgen.knowledge.series import Levels, earlier, log_of
from synthgen.market.history import History

FEWEST_CHANGES, SIGNIFICANCE = 30, 0.05
SMOOTHING = "30D"  # of volume and sentiment


class Relation(NamedTuple):
    driver: str  # a sg:Series
    follower: str
    slope: float
    p_value: float
    observations: int


def allowed_pairs(knowledge: Knowledge) -> list[tuple[str, str]]:
    rows = knowledge.rows("SELECT ?a ?b WHERE { ?a sg:mayDrive ?b }")
    return sorted((a.rpartition("#")[2], b.rpartition("#")[2]) for a, b in rows)


def slope_of(relations: Iterable[Relation], driver: str, follower: str) -> float:
    """Zero unless the relation is allowed and history bears it out."""
    return sum(r.slope for r in relations if (r.driver, r.follower) == (driver, follower) and r.p_value < SIGNIFICANCE)


def own_series(
    history: History, reports: pd.DataFrame | None, ratings: pd.DataFrame | None, news: pd.DataFrame | None
) -> dict[str, Levels | pd.DataFrame]:
    """Fast series as levels; slow ones as `symbol, start, end, change`."""
    volume = pd.DataFrame(history.channels["volume"], history.times).resample("D").mean().rolling(SMOOTHING).mean()
    series: dict[str, Levels | pd.DataFrame] = {
        "Price": Levels.prices(history),
        "Volume": Levels(history.symbols, volume.index.to_numpy(), np.log(volume.where(volume > 0).to_numpy())),
    }
    if reports is not None:
        levels = pd.DataFrame({"Revenue": log_of(reports.revenue), "Margin": reports.net_income / reports.revenue})
        # A year apart, so that seasons cancel.
        before = earlier(reports, levels.assign(start=reports.period_end), 12)
        spans = pd.DataFrame({"symbol": reports.symbol, "start": before.start, "end": reports.period_end})
        series |= {name: spans.assign(change=levels[name] - before[name]) for name in levels}
    if ratings is not None:
        level = log_of(ratings.total_score.fillna(ratings.filter(like="_score").sum(axis=1))).groupby(ratings.symbol)
        start = ratings.groupby("symbol").timestamp.shift()
        series["EsgScore"] = ratings[["symbol"]].assign(start=start, end=ratings.timestamp, change=level.diff())
    if news is not None and len(news):
        tone = news.groupby([news.timestamp.dt.normalize(), "symbol"], observed=True).tone.mean()
        tone = tone.unstack().rolling(SMOOTHING).mean()
        series["Sentiment"] = Levels(list(tone), tone.index.to_numpy("M8[us]"), tone.to_numpy())
    return series


def fit_relations(series: Mapping[str, Levels | pd.DataFrame], allowed: Iterable[tuple[str, str]]) -> list[Relation]:
    """Rank correlation within each year, times the ratio of the spreads. Errors are clustered by company."""
    relations = []
    for driver, follower in allowed:
        if driver not in series or follower not in series:
            continue
        slow = [one for one in (series[driver], series[follower]) if isinstance(one, pd.DataFrame)]
        spans = slow[0] if slow else _months(series["Price"])
        pairs = pd.DataFrame({"x": _change(series[driver], spans), "y": _change(series[follower], spans)}).dropna()
        spans = spans.loc[pairs.index]
        pairs -= pairs.groupby(spans.end.dt.year).transform("median")
        spread = pairs.quantile(0.75) - pairs.quantile(0.25)
        if len(pairs) >= FEWEST_CHANGES and (spread > 0).all():
            ranks = pairs.rank()
            x, y = ((ranks - ranks.mean()) / ranks.std()).to_numpy().T / np.sqrt(len(pairs) - 1)
            scores = pd.Series(x * (y - (x @ y) * x), pairs.index)
            error = max(np.linalg.norm(scores.groupby(spans.symbol).sum()), np.linalg.norm(scores), 1e-9)
            slope, p_value = x @ y * spread.y / spread.x, 2 * ndtr(-abs(x @ y) / error)
            relations.append(Relation(driver, follower, float(slope), float(p_value), len(pairs)))
    return relations


def _months(levels: Levels) -> pd.DataFrame:
    ends = pd.date_range(levels.times[0], levels.times[-1], freq="ME", unit="us")
    spans = pd.DataFrame({"start": ends[:-1], "end": ends[1:]})
    return spans.merge(pd.DataFrame({"symbol": list(levels.symbols)}), how="cross")


def _change(series: Levels | pd.DataFrame, spans: pd.DataFrame) -> np.ndarray:
    if isinstance(series, Levels):
        return series.at(spans.symbol, spans.end) - series.at(spans.symbol, spans.start)
    return spans[["symbol", "end"]].merge(series, how="left").change.to_numpy()
