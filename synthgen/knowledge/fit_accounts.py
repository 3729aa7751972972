"""Learns from real reports how each company's accounts are shaped, and how they change."""

import zlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from synthgen.knowledge.parameters import AMOUNTS, RATIOS, Accounts
from synthgen.knowledge.relations import Relation, slope_of
from synthgen.knowledge.series import (
    Levels,
    closing_month,
    earlier,
    log_of,
    log_shares,
    of_peers,
    period_months,
    trimmed,
)
from synthgen.market.notes import Notes

# Assumed where the table says too little: a ratio's level, and the mean size of a year's change.
ASSUMED = pd.DataFrame(
    {
        "gross": (0.4, 0.015), "operating": (0.15, 0.025), "net": (0.1, 0.025), "cash": (0.17, 0.03),
        "intensity": (0.4, 0.08), "solvency": (0.37, 0.03), "growth": (0, 0.07), "issuance": (0, 0.02),
    },
    ["level", "change"],
)  # fmt: skip
ASSUMED_PERSISTENCE, ASSUMED_PRICE_EARNINGS = 0.6, 18.0
CHEAPEST, DEAREST = 0.4, 4.0  # times the typical price-earnings ratio
LASTING = 0.5  # the part of a company's premium or discount, in logs, that it keeps for good
HIGHEST_PRICE_SALES = 40  # beyond this or the cheapest ratio, shares and prices are in different units
FEWEST_CHANGES, MOST_SURPRISES = 30, 4096
_NEEDS = {
    "revenue": ["revenue"],
    "cost_of_revenue gross_profit": ["gross_profit"],
    "operating_expenses": ["gross_profit", "operating_income"],
    "operating_income": ["operating_income"],
    "interest_and_tax": ["operating_income", "net_income"],
    "net_income net_payout earnings_per_share": ["net_income"],
    "operating_cash_flow": ["operating_cash_flow"],
}


def fit_accounts(
    reports: pd.DataFrame,
    companies: pd.Series,
    sectors: pd.Series,
    prices: Levels,
    relations: Sequence[Relation],
    notes: Notes,
) -> Accounts:
    """`companies` gives the model's number for each symbol that is to report. Other companies' rows are learned too."""
    months, names = period_months(reports), companies.index
    everyone = names.union(reports.symbol.unique())
    month = pd.Series(closing_month(reports), reports.index)
    size = log_of(reports.revenue).fillna(log_of(reports.total_assets * months / 12) - ASSUMED.intensity.level)
    season = _seasons(reports, size, month, months)
    levels = _levels(reports, size, size - season)
    assumed = ASSUMED.assign(intensity=ASSUMED.intensity + np.array([np.log(12 / months), 0]))

    def by_company(values: pd.DataFrame, summary: str) -> pd.DataFrame:
        return values.groupby(reports.symbol).agg(summary).reindex(everyone)

    def filled(values: pd.DataFrame) -> pd.DataFrame:
        return values.fillna(of_peers(values, sectors)).fillna(assumed.loc["level"]).loc[names]

    medians = by_company(levels, "median")
    usual = filled(_viable(medians, sectors))
    last = by_company(levels, "last").loc[names].fillna(usual)
    price = pd.Series(prices.at(reports.symbol, reports.period_end), reports.index).to_frame("price")
    moves = (price - earlier(reports, price, months)).price
    response = pd.Series(0.0, ASSUMED.columns)
    response[["operating", "net"]] = slope_of(relations, "Price", "Margin")
    response["growth"] = slope_of(relations, "Price", "Revenue")
    changes = levels - earlier(reports, levels, months)
    issuance = np.nan_to_num(changes.issuance.median())
    changes = trimmed(changes - np.outer((moves - moves.mean()).fillna(0), response) - changes.median())

    persistence = np.full(RATIOS, ASSUMED_PERSISTENCE ** (months / 12))
    own = by_company(changes.abs(), "mean")
    scale = of_peers(own, sectors).fillna(ASSUMED.loc["change"] * np.sqrt(months / 12))
    scale = np.sqrt(scale * own.fillna(scale))  # a few years say little of one company
    if changes.growth.count() < FEWEST_CHANGES:
        notes.say("Too few reports in a row to learn how accounts change, so that is assumed")
        surprises = np.random.default_rng(0).laplace(size=(MOST_SURPRISES, changes.shape[1]))
    else:
        two_apart = (levels - earlier(reports, levels, 2 * months)).abs().median()
        learned = (two_apart / (levels - earlier(reports, levels, months)).abs().median()) ** 2 - 1
        persistence = learned[:RATIOS].clip(0.1, 0.95 ** (months / 12)).fillna(persistence[0]).to_numpy()
        standard = (changes / scale.loc[reports.symbol].to_numpy())[changes.growth.notna()].fillna(0)
        surprises = standard.sample(min(len(standard), MOST_SURPRISES), random_state=0).to_numpy()
    shrink = np.r_[np.sqrt((1 + persistence) / 2), 1, 1]  # from a change to the surprise that is in it

    value = by_company((price.price + levels.issuance - levels.growth).to_frame("multiple"), "median").multiple
    multiple, credible = _multiples(value.loc[names], usual.net, months, names.isin(reports.symbol), notes)
    ends = by_company(reports[["period_end"]].assign(month=month), "last").loc[names]
    then = pd.Series(prices.at(names, ends.period_end), names)
    latest = pd.DataFrame(prices.values, columns=list(prices.symbols)).ffill().iloc[-1][names]
    shares = last.issuance.where(credible, multiple + last.growth - then.fillna(latest))
    seasons = season.groupby([reports.symbol, month % 12]).mean().unstack().reindex(names, columns=range(12)).fillna(0)
    lacking = [group for group, needed in _NEEDS.items() if reports[needed].isna().all().any()]
    for column in ("total_assets", "total_equity"):
        if reports[column].isna().all():
            notes.say(f"The fundamentals have no {column}, so a usual ratio is assumed for every company")
    return Accounts(
        symbol=companies.to_numpy(),
        month=ends.month.fillna(month.mode().max()).to_numpy(),
        delay=_delays(reports, names, months),
        revenue=last.growth.to_numpy(),
        shares=shares.to_numpy(),
        multiple=multiple.to_numpy(),
        usual=usual.to_numpy()[:, :RATIOS],
        last=last.to_numpy()[:, :RATIOS],
        scale=scale.loc[names].to_numpy() * shrink,
        season=seasons.to_numpy(),
        months=np.array([months]),
        issuance=np.array([np.clip(issuance, -0.03 * months / 12, 0.03 * months / 12)]),
        persistence=persistence,
        response=response.to_numpy()[: RATIOS + 1],
        surprises=surprises - surprises.mean(0),
        shown=~np.isin(AMOUNTS, " ".join(lacking).split()),
    )


def _levels(reports: pd.DataFrame, size: pd.Series, steady: pd.Series) -> pd.DataFrame:
    """The ratios, and the logs of revenue and shares under the names of their changes."""
    flows = reports[["gross_profit", "operating_income", "net_income", "operating_cash_flow"]]
    margins = flows.div(np.exp(size), axis=0).clip(-2, 1).set_axis(ASSUMED.columns[:4], axis=1)
    return margins.assign(
        intensity=log_of(reports.total_assets) - steady,
        solvency=(reports.total_equity / reports.total_assets).clip(-1, 1),
        growth=steady,
        issuance=log_shares(reports),
    )


def _seasons(reports: pd.DataFrame, size: pd.Series, month: pd.Series, months: int) -> pd.Series:
    """Each report's usual distance from the average of the year around it."""
    count, by_symbol = 12 // months, size.groupby(reports.symbol)
    if count == 1:
        return 0 * size
    weights = {lag: (0.5 if abs(lag) == count // 2 else 1) / count for lag in range(-count // 2, count // 2 + 1)}
    trend = sum(weight * by_symbol.shift(lag) for lag, weight in weights.items())
    return (size - trend).groupby([reports.symbol, month % 12]).transform("median").fillna(0)


def _viable(medians: pd.DataFrame, sectors: pd.Series) -> pd.DataFrame:
    """A company that lasts for decades earns something: one that lost money returns to half its peers' margin."""
    peers = of_peers(medians[["net"]].where(medians.net > 0), sectors).net.fillna(ASSUMED.net.level)
    lift = (peers / 2 - medians.net).where(medians.net < peers / 10, 0)
    operating = medians.operating + lift
    gross = medians.gross.mask(medians.gross < operating, operating)
    return medians.assign(net=medians.net + lift, operating=operating, gross=gross)


def _multiples(
    observed: pd.Series, margin: pd.Series, months: int, reported: np.ndarray, notes: Notes
) -> tuple[pd.Series, pd.Series]:
    """The usual log of market value over a period's revenue, and whether the table's share count can be believed."""
    price_sales = np.exp(observed) * months / 12
    ratios = price_sales / margin
    typical = ratios.median() if ratios.count() >= 10 and 8 <= ratios.median() <= 40 else ASSUMED_PRICE_EARNINGS
    credible = (ratios >= CHEAPEST * typical) & (price_sales <= HIGHEST_PRICE_SALES)
    remedy = f"valued at {typical:.0f} times their usual earnings"
    unknown, odd = ratios.index[ratios.isna() & reported], ratios.index[ratios.notna() & ~credible]
    notes.count(f"Companies with no price and share count on one date, {remedy}", len(unknown), *unknown)
    notes.count(f"Companies whose share count does not fit their prices, as after a split, {remedy}", len(odd), *odd)
    premium = (ratios / typical).where(credible, 1).clip(upper=DEAREST) ** LASTING
    return np.log(typical * premium * margin * 12 / months), credible


def _delays(reports: pd.DataFrame, names: pd.Index, months: int) -> np.ndarray:
    """Each company's own, or else spread over the weeks in which companies report."""
    days = (reports.timestamp - reports.period_end).dt.days
    own = days.where(days.between(2, 300)).groupby(reports.symbol).median().reindex(names) - 1
    spread = np.array([zlib.crc32(name.encode()) % 21 for name in names])
    return own.fillna(pd.Series((35 if months == 12 else 20) + spread, names)).to_numpy()
