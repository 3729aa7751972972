"""Statistics of a table of reports, ratings or news, by which a generated one is held against the real one."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthgen.knowledge.parameters import SCORES
from synthgen.knowledge.series import Levels, earlier, log_of, log_shares, period_months

DISTRIBUTIONS, PERSISTENCE, LINKS = ASPECTS = "distributions", "persistence", "links to returns"
GROUPS, FEWEST, MOST_DAYS = 8, 8, 50_000
YEAR = pd.Timedelta(days=365)
Measures = dict[tuple[str, str], float]  # by aspect and name


class Statistic(NamedTuple):
    table: str
    aspect: str
    name: str
    value: float
    standard_error: float


def report_features(reports: pd.DataFrame, prices: Levels, sectors: pd.Series) -> pd.DataFrame:
    reports = reports.reindex(columns=reports.columns.union(["revenue", "net_income"]))
    yearly, price = 12 / period_months(reports), prices.at(reports.symbol, reports.period_end)
    value = np.exp(price + log_shares(reports))
    now = pd.DataFrame(
        {
            "net margin": reports.net_income / reports.revenue,
            "equity over assets": reports.total_equity / reports.total_assets,
            "log revenue over assets": log_of(yearly * reports.revenue / reports.total_assets),
            "earnings yield": yearly * reports.net_income / value,
            "log price over sales": log_of(value / (yearly * reports.revenue)),
        }
    )
    logs = pd.DataFrame({"revenue growth": log_of(reports.revenue), "return": price})
    now = now.join(logs - earlier(reports, logs, 12))
    return now.join(earlier(reports, now, 12).add_prefix("earlier ")).assign(symbol=reports.symbol)


def measure_reports(features: pd.DataFrame) -> Measures:
    names = [name for name in features if f"earlier {name}" in features and name != "return"]
    margin = features["net margin"] - features["earlier net margin"]
    return {
        **_quantiles(features[names], (0.25, 0.5, 0.75)),
        **{
            (PERSISTENCE, f"{name}, a year apart"): _alike(features[name], features[f"earlier {name}"])
            for name in names
        },
        (LINKS, "revenue growth and the year's return"): _alike(features["revenue growth"], features["return"]),
        (LINKS, "change of margin and the year's return"): _alike(margin, features["return"]),
        (LINKS, "revenue growth and the return before"): _alike(features["revenue growth"], features["earlier return"]),
    }


def rating_features(ratings: pd.DataFrame, prices: Levels, sectors: pd.Series) -> pd.DataFrame:
    scores = ratings.reindex(columns=[*SCORES, "controversy"]).rename(columns=lambda name: name.replace("_", " "))
    years = ratings[["symbol"]].assign(period_end=ratings.timestamp.dt.to_period("Y").dt.start_time)
    last = ~years.duplicated(keep="last") & years.period_end.notna()
    before = earlier(years[last], scores[last], 12).add_prefix("earlier ")
    move = prices.at(ratings.symbol, ratings.timestamp) - prices.at(ratings.symbol, ratings.timestamp - YEAR)
    return scores.join(before).assign(symbol=ratings.symbol, sector=ratings.symbol.map(sectors), move=move)


def measure_ratings(features: pd.DataFrame) -> Measures:
    names = [name for name in features if f"earlier {name}" in features]
    measures = _quantiles(features[names[:-1]], (0.1, 0.5, 0.9))
    if features.controversy.count() >= FEWEST:
        measures[DISTRIBUTIONS, "controversy, mean"] = features.controversy.mean()
        measures[DISTRIBUTIONS, "controversy, deviation"] = features.controversy.std()
    for name in names:
        between = features[name].groupby(features.sector).transform("mean")
        measures[DISTRIBUTIONS, f"{name} and its sector's"] = _alike(features[name], between)
        measures[PERSISTENCE, f"{name}, a year apart"] = _alike(features[name], features[f"earlier {name}"])
    change = features["total score"] - features["earlier total score"]
    measures[LINKS, "total score and the year's return"] = _alike(features["total score"], features.move)
    measures[LINKS, "change of total score and the year's return"] = _alike(change, features.move)
    return measures


def news_features(news: pd.DataFrame, prices: Levels, sectors: pd.Series) -> pd.DataFrame:
    """A row for each symbol and day with news, or a sample of them."""
    days = news.assign(day=news.timestamp.dt.normalize(), tone=news.tone * news["count"])
    days = days.groupby(["symbol", "day"], as_index=False)[["count", "tone"]].sum()
    now = pd.DataFrame({"log stories in a day": np.log(days["count"]), "tone": days.tone / days["count"]})
    now["log days since the last story"] = np.log(days.groupby("symbol").day.diff().dt.days)
    days = days.join(now.groupby(days.symbol).shift().add_prefix("earlier ")).drop(columns="tone").join(now)
    days = days.sample(min(len(days), MOST_DAYS), random_state=0)
    before, on, after = (prices.at(days.symbol, days.day + pd.Timedelta(days=shift)) for shift in (-1, 0, 5))
    return days.assign(move=on - before, later=after - on)


def measure_news(features: pd.DataFrame) -> Measures:
    names = [name for name in features if f"earlier {name}" in features]
    return {
        **_quantiles(features[["tone"]], (0.1, 0.5, 0.9)),
        **{(DISTRIBUTIONS, f"{name}, mean"): features[name].mean() for name in names},
        **{
            (PERSISTENCE, f"{name} and the last"): _alike(features[name], features[f"earlier {name}"]) for name in names
        },
        (LINKS, "tone and the day's return"): _alike(features.tone, features.move),
        (LINKS, "tone and the next five days' return"): _alike(features.tone, features.later),
        (LINKS, "stories and the size of the day's return"): _alike(features["count"], features.move.abs()),
    }


TABLES = {
    "fundamentals": (report_features, measure_reports),
    "esg": (rating_features, measure_ratings),
    "sentiment": (news_features, measure_news),
}


def measure(name: str, table: pd.DataFrame, prices: Levels, sectors: pd.Series) -> Measures:
    features, statistics = TABLES[name]
    return statistics(features(table, prices, sectors))


def real_statistics(tables: Mapping[str, pd.DataFrame | None], prices: Levels, sectors: pd.Series) -> list[Statistic]:
    """Of the companies that have prices."""
    found = []
    for name, (features, statistics) in TABLES.items():
        if (table := tables.get(name)) is not None and len(table := table[table.symbol.isin(prices.symbols)]):
            found += _with_errors(name, features(table, prices, sectors), statistics)
    return found


def _with_errors(table: str, features: pd.DataFrame, statistics: Callable[[pd.DataFrame], Measures]) -> list[Statistic]:
    """By the jackknife, leaving out a group of companies at a time."""
    company, names = pd.factorize(features.symbol)
    if (groups := min(GROUPS, len(names))) < 3:
        return []
    trials = pd.DataFrame([statistics(features[company % groups != left]) for left in range(groups)])
    errors = (trials.std(ddof=0, skipna=False) * (groups - 1) ** 0.5).to_dict()
    found = (Statistic(table, *key, float(x), errors.get(key, np.nan)) for key, x in statistics(features).items())
    return [one for one in found if np.isfinite(one.value + one.standard_error)]


def _quantiles(values: pd.DataFrame, levels: tuple[float, ...]) -> Measures:
    table = values.loc[:, values.count() >= FEWEST].quantile(list(levels))
    return {(DISTRIBUTIONS, f"{name}, quantile {level}"): table.at[level, name] for name in table for level in levels}


def _alike(one: pd.Series, other: pd.Series) -> float:
    """Rank correlation."""
    both = one.notna() & other.notna()
    one, other = one[both], other[both]
    return one.rank().corr(other.rank()) if len(one) >= FEWEST and min(one.nunique(), other.nunique()) > 1 else np.nan
