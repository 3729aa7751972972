"""Learns from real ESG scores their sectors' levels, their spread, their persistence and their controversies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from synthgen.knowledge.parameters import SCORES, Ratings
from synthgen.knowledge.relations import Relation, slope_of
from synthgen.market.notes import Notes

# Assumed where the table says too little.
ASSUMED_PERSISTENCE = 0.9  # over a year, of a company's distance from its sector
ASSUMED_SPREAD = 0.04  # of an angle, within a sector
ASSUMED_UNREST = 0.18  # the chance in a year of a step towards a more common level of controversy, in each direction
ASSUMED_LEVELS = np.array([0.7, 0.2, 0.07, 0.02, 0.008, 0.002])
FEWEST, MOST_SURPRISES = 20, 4096
SECTOR_PRIOR = 3  # average companies added to every sector's spread and controversies


def fit_ratings(
    ratings: pd.DataFrame, companies: pd.Series, sectors: pd.Series, relations: Sequence[Relation], notes: Notes
) -> Ratings:
    """`companies` gives the model's number for each symbol that is to be rated. Others' rows are learned too."""
    names = companies.index
    scores = ratings[list(SCORES)]
    if (strays := (scores < 0) | (scores > 100)).sum(axis=None) < 0.05 * scores.count().sum():  # such as -999
        notes.count("ESG scores outside 0 to 100, not learned from", strays.sum(axis=None))
        scores = scores.mask(strays)
    scores = scores.dropna(axis=1, how="all")
    pillars = scores.drop(columns=SCORES[-1], errors="ignore")
    error = (pillars.sum(axis=1, skipna=False) / ratings.total_score - 1).abs()
    summed = pillars.shape[1] > 1 and error.quantile(0.9) < 0.03
    floor, span = _scale(scores, summed)
    scores = pillars if summed else scores
    angles = np.arcsin(np.sqrt((scores - floor[scores.columns]) / span[scores.columns]))

    graded = ratings.controversy.dropna().isin(range(11)).all() and ratings.controversy.nunique() > 1
    if not graded:
        notes.say("The ESG table has no levels of controversy from 0 to 10, so rare ones are assumed")
    levels = ratings.controversy if graded else pd.Series(np.nan, ratings.index)
    latest = angles.assign(level=levels).groupby(ratings.symbol).last().reindex(names.union(ratings.symbol.unique()))
    group = sectors.reindex(latest.index).fillna("")
    group = group.where(latest.iloc[:, 0].groupby(group).transform("count") >= 3, "")
    means = latest.groupby(group).transform("mean").fillna(latest.mean())
    within, excess = (latest - means).drop(columns="level"), (latest - means).level.fillna(0)
    enough = within.count().min() >= FEWEST
    penalty = within.fillna(0).T @ excess / (excess @ excess) if enough and excess.any() else 0 * within.sum()
    usual = means.drop(columns="level") - np.outer(means.level.fillna(0), penalty)
    own = within - np.outer(excess, penalty)

    variance = (own**2).mean() if enough else 0 * penalty + ASSUMED_SPREAD**2
    squares = (own**2).groupby(group)
    spread = np.sqrt((squares.transform("sum") + SECTOR_PRIOR * variance) / (squares.transform("count") + SECTOR_PRIOR))
    surprises = (own / (spread + 1e-12)).dropna().to_numpy()[:MOST_SURPRISES]
    if len(surprises) < FEWEST:
        surprises = np.random.default_rng(0).standard_normal((MOST_SURPRISES, len(penalty)))
    deviations = angles - usual.loc[ratings.symbol].to_numpy() - np.outer(levels.fillna(0), penalty)
    persistence = _persistence(ratings, deviations, notes) ** 0.25
    rise, fall = _controversies(latest.level, group, names)
    return Ratings(
        symbol=companies.to_numpy(),
        usual=usual.loc[names].to_numpy(),
        last=own.loc[names].fillna(0).to_numpy(),
        scale=spread.loc[names].to_numpy() * np.sqrt(1 - persistence**2),
        level=latest.level.fillna(means.level.round()).fillna(0).loc[names].to_numpy(),
        rise=rise,
        fall=fall,
        penalty=penalty.to_numpy(),
        floor=floor[scores.columns].to_numpy(),
        span=span[scores.columns].to_numpy(),
        persistence=persistence,
        score=np.array([SCORES.index(name) for name in scores]),
        summed=np.array([summed]),
        response=np.array([slope_of(relations, "Price", "EsgScore")]),
        surprises=surprises - surprises.mean(0),
    )


def _scale(scores: pd.DataFrame, summed: bool) -> tuple[pd.Series, pd.Series]:
    """Each score's floor and span: the shortest common scale that holds the table, shared out if they are summed."""
    low, high = scores.min(axis=None), scores.max(axis=None)
    top = next((top for top in (1, 5, 10, 100) if high <= top), high)
    floor = pd.Series(min(low, 0.0), scores.columns)
    if not summed:
        return floor, top - floor
    highest = scores.drop(columns=SCORES[-1]).max().clip(lower=0.01)
    return floor, (highest * max(top / highest.sum(), 1)).reindex(scores.columns) - floor


def _persistence(ratings: pd.DataFrame, deviations: pd.DataFrame, notes: Notes) -> np.ndarray:
    """Over a year, from each company's last rating of each calendar year."""
    yearly = ratings.assign(year=ratings.timestamp.dt.year).drop_duplicates(["symbol", "year"], keep="last")
    years = yearly.groupby("symbol").timestamp.diff().dt.days / 365.25
    if years.count() < FEWEST:
        notes.say(
            f"The ESG table has too little history to learn persistence, so {ASSUMED_PERSISTENCE} a year is assumed"
        )
        return np.full(deviations.shape[1], ASSUMED_PERSISTENCE)
    now = deviations.loc[yearly.index]
    correlation = now.corrwith(now.groupby(yearly.symbol).shift()).clip(0.01, 1)
    return (correlation ** (1 / years.mean())).clip(upper=0.995).fillna(ASSUMED_PERSISTENCE).to_numpy()


def _controversies(levels: pd.Series, group: pd.Series, names: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """A quarter's chances to rise and to fall. By Metropolis's rule, they keep each sector's share of every level."""
    shares = np.tile(ASSUMED_LEVELS, (len(names), 1))
    if levels.notna().any():
        counts = pd.crosstab(group, levels).reindex(columns=np.arange(levels.max() + 1.0), fill_value=0)
        overall = (counts.sum() + 0.5) / (counts.sum() + 0.5).sum()
        shares = (counts.reindex(group[names]).fillna(0) + SECTOR_PRIOR * overall).to_numpy()
    padded = np.pad(shares, ((0, 0), (1, 1)))
    rise, fall = (ASSUMED_UNREST / 4 * np.minimum(other / shares, 1) for other in (padded[:, 2:], padded[:, :-2]))
    return rise, fall
