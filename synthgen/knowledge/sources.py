"""The user's tables of companies, reports and ESG scores, under the names that the generated tables use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthgen.errors import SynthgenError
from synthgen.knowledge.columns import Columns, Source
from synthgen.knowledge.spellings import respell
from synthgen.knowledge.vocabulary import COMPANY, FIGURES, GRADES, RATING, REPORT
from synthgen.market.files.vocabulary import plain
from synthgen.market.history import History
from synthgen.market.notes import Notes, some
from synthgen.market.options import ReadOptions

_ONE_LENGTH = "Keep either the quarterly or the yearly ones."


def read_companies(source: Source, options: ReadOptions | None = None) -> pd.DataFrame:
    """One row a company: `symbol, name, sector, industry, aliases, exchange`, missing where the table is silent."""
    table = Columns.read(source, COMPANY, options)
    if len(table.sheet.columns) > 1:  # a bare list of symbols is fine
        table.require(*COMPANY)
    return _descriptions(table).groupby("symbol", sort=False, as_index=False).last()


def read_fundamentals(source: Source, options: ReadOptions | None = None) -> pd.DataFrame:
    """One row a report, by symbol and time: `symbol, period_end, timestamp` (of publication) and the amounts.

    What the table lacks is worked out from the rest where the accounts allow, and is otherwise missing.
    """
    table = Columns.read(source, REPORT, options)
    table.require("total_assets", "revenue")
    table.require("period_end", "year", "quarter", "span")
    ends = _period_ends(table)
    dates = pd.DataFrame({"symbol": table.text("symbol"), "period_end": ends, "timestamp": table.days("timestamp")})
    reports = dates.join(_completed(_in_one_unit(table))).dropna(subset="period_end")
    reports = reports[(reports.total_assets > 0) | (reports.revenue > 0)]
    if reports.empty:
        raise SynthgenError(f"{table.sheet.origin} has no dated report with assets or revenue. Give one that has.")
    keys = ["symbol", "period_end"]
    sales = reports.groupby(keys).revenue
    if (mixed := sales.max() > 2.5 * sales.min().where(sales.min() > 0)).mean() > 0.05:
        symbol, end = mixed.idxmax()
        raise SynthgenError(
            f"{table.sheet.origin} has reports of different lengths for {symbol} up to {end:%Y-%m-%d}. {_ONE_LENGTH}"
        )
    return reports.sort_values([*keys, "timestamp"]).drop_duplicates(keys).reset_index(drop=True)  # as first published


def read_esg(source: Source, options: ReadOptions | None = None) -> pd.DataFrame:
    """One row a rating, by symbol and time: `symbol, timestamp`, the scores, and what it says of the company."""
    table = Columns.read(source, RATING, options)
    scores = [name for name in GRADES if name != "controversy"]
    table.require(*reversed(scores))
    days = table.days("timestamp").fillna(_months(_whole(table, "year"), _whole(table, "month").fillna(12)))
    ratings = _descriptions(table).assign(timestamp=days).join(table.numbers(list(GRADES)))
    ratings = ratings[ratings[scores].notna().any(axis=1)]
    if ratings.empty:
        raise SynthgenError(f"{table.sheet.origin} has no score that is a number. Turn letter grades into numbers.")
    keys = ["symbol", "timestamp"]
    return ratings.drop_duplicates(keys, keep="last").sort_values(keys, na_position="first").reset_index(drop=True)


def respelled(table: pd.DataFrame, symbols: Sequence[str]) -> pd.DataFrame:
    """The table with the market's own spelling of each symbol. Other companies' rows stay as they are."""
    table = table.assign(symbol=table.symbol.map(respell(table.symbol, symbols)).astype("str").fillna(table.symbol))
    keys = [name for name in ("symbol", "period_end", "timestamp") if name in table][:2]
    return table.drop_duplicates(keys).sort_values(keys, na_position="first").reset_index(drop=True)


class Tables(NamedTuple):
    companies: pd.DataFrame | None = None
    fundamentals: pd.DataFrame | None = None
    esg: pd.DataFrame | None = None

    @classmethod
    def read(
        cls, companies: Source | None, fundamentals: Source | None, esg: Source | None, options: ReadOptions | None
    ) -> "Tables":
        readers = (read_companies, companies), (read_fundamentals, fundamentals), (read_esg, esg)
        return cls(*(None if source is None else read(source, options) for read, source in readers))

    def fitted_to(self, history: History, notes: Notes) -> "Tables":
        """In the market's spelling, and with no row from after its last bar but for a company's only one."""
        tables = {}
        for name, table in self._asdict().items():
            if table is None:
                continue
            table = respelled(table, history.symbols)
            if not table.symbol.isin(history.symbols).any():
                raise SynthgenError(
                    f"The --{name} table has none of the market's symbols: it has {some(table.symbol.unique())}, and "
                    f"the market {some(history.symbols)}. Give a table of these companies, or leave it out."
                )
            later = table.select_dtypes("datetime").gt(history.times[-1]).any(axis=1)
            dropped = later & table.symbol.duplicated()
            used = table.symbol[later & ~dropped & table.symbol.isin(history.symbols)]
            notes.count(f"Rows of --{name} from after the last bar, left out", dropped.sum())
            notes.count(f"Symbols with nothing in --{name} until after the last bar, a look ahead", len(used), *used)
            tables[name] = table[~dropped].reset_index(drop=True)
        return Tables(**tables)


def _descriptions(table: Columns) -> pd.DataFrame:
    """A sector or industry keeps its first spelling, whatever the case and punctuation of later ones."""
    texts = {role: table.text(role) for role in ("symbol", *COMPANY)}
    groups = {role: texts[role].groupby(texts[role].map(plain, na_action="ignore")) for role in ("sector", "industry")}
    return pd.DataFrame(texts | {role: group.transform("first").astype("str") for role, group in groups.items()})


def _whole(table: Columns, role: str) -> pd.Series:
    """The number in cells such as Q3, FY2024 or 2,024."""
    return table.text(role).str.replace(r"\.0+$|\D", "", regex=True).replace("", np.nan).astype(float)


def _period_ends(table: Columns) -> pd.Series:
    """From dates, from labels such as 2024Q1, Q1 2024 and FY2024, or from columns of years and quarters."""
    ends, quarter, span = (table.text(role).str.upper() for role in ("period_end", "quarter", "span"))
    kinds = span.fillna(quarter).fillna(ends)
    whole = kinds.str.fullmatch(r"FY\W*\d*|ANNUAL|YEAR(LY)?")
    if mixed := set(table.text("symbol")[whole]) & set(table.text("symbol")[kinds.str.contains("Q")]):
        raise SynthgenError(f"{table.sheet.origin} has reports of different lengths for {min(mixed)}. {_ONE_LENGTH}")
    labels = ends if ends.notna().any() else kinds.where(kinds.str.contains(r"Q\d|\d{4}"))
    labels = labels.mask(labels.str.fullmatch("ANNUAL|YEAR(LY)?"))
    if not labels.dropna().str.fullmatch(r"(Q[1-4]\W*)?(FY\W*)?(\d{4})?(\W*Q[1-4])?").all():
        return table.days(next(role for role in ("period_end", "span", "quarter") if table.text(role).notna().any()))
    years, quarters = (labels.str.extract(part, expand=False).astype(float) for part in (r"(\d{4})", r"Q(\d)"))
    quarters = quarters.fillna(_whole(table, "quarter")).fillna(4)
    return _months(years.fillna(_whole(table, "year")), 3 * quarters)


def _months(years: pd.Series, months: pd.Series) -> pd.Series:
    """The last day of each, by when it is surely known."""
    count = ((years - 1970) * 12 + months - 1).where(years.between(1800, 2200) & months.between(1, 12))
    return pd.Series(count.fillna(0).to_numpy(int).astype("M8[M]").astype("M8[us]")).where(
        count.notna()
    ) + pd.offsets.MonthEnd(0)


def _in_one_unit(table: Columns) -> pd.DataFrame:
    """Amounts and shares in the first size that a header gives to money, so that their ratios are right."""
    amounts = table.numbers(list(FIGURES))
    *money, shares, _ = FIGURES
    unit = next((table.units[role] for role in money if role in table.units), None)
    for role in table.units.keys() & {*money, shares}:
        amounts[role] *= table.units[role] / unit if unit else 1
    excess = (amounts[shares] * amounts.earnings_per_share / amounts.net_income).abs().median()
    if 0 < excess < np.inf and abs((thousands := np.log10(excess) / 3) - round(thousands)) < 0.1:
        amounts[shares] /= 1000.0 ** round(thousands)
    return amounts


def _completed(amounts: pd.DataFrame) -> pd.DataFrame:
    given = amounts.replace(0, np.nan)  # vendors write 0 for what a company does not report
    cost = given.cost_of_revenue.abs().fillna(given.revenue - given.gross_profit)
    shares = given.shares_outstanding.fillna(given.net_income / given.earnings_per_share)
    return given.assign(
        cost_of_revenue=cost,
        gross_profit=given.revenue - cost,
        total_liabilities=given.total_liabilities.fillna(given.total_assets - given.total_equity),
        total_equity=given.total_equity.fillna(given.total_assets - given.total_liabilities),
        shares_outstanding=shares.where(shares > 0),
        earnings_per_share=given.earnings_per_share.fillna(given.net_income / shares),
    )
