"""Companies' series on a common footing: levels at any time, and changes from one observation to the next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthgen.market.history import History

STALE = np.timedelta64(35, "D")  # after which a level is no longer taken to hold
SPLIT = np.log(1.4)  # a jump in the number of shares beyond this is a change of unit


@dataclass(frozen=True)
class Levels:
    """A series that is known at every bar."""

    symbols: Sequence[str]
    times: np.ndarray
    values: np.ndarray  # (bars, symbols), NaN where there is none

    @classmethod
    def prices(cls, history: History) -> "Levels":
        return cls.of_closes(history.symbols, history.times, history.close)

    @classmethod
    def of_closes(cls, symbols: Sequence[str], times: np.ndarray, close: np.ndarray) -> "Levels":
        """The log of each day's last."""
        daily = pd.DataFrame(close).groupby(times.astype("M8[D]").astype("M8[us]")).last()
        return cls(symbols, daily.index.to_numpy(), np.log(daily.where(daily > 0).ffill(limit=10).to_numpy()))

    def at(self, symbols: pd.Series, times: pd.Series) -> np.ndarray:
        column, when = pd.Index(self.symbols).get_indexer(symbols), times.to_numpy("M8[us]")
        bar = np.searchsorted(self.times, when, "right") - 1
        known = (column >= 0) & (bar >= 0) & (when - self.times[bar] <= STALE)
        return np.where(known, self.values[bar, column], np.nan)


def without_zones(table: pd.DataFrame) -> pd.DataFrame:
    """Stamps in UTC, as a history's are, and the ends of periods as the dates that they are."""
    zoned = table.select_dtypes("datetimetz")
    drop = {name: zoned[name].dt.tz_localize if name == "period_end" else zoned[name].dt.tz_convert for name in zoned}
    return table.assign(**{name: convert(None) for name, convert in drop.items()})


def period_months(reports: pd.DataFrame) -> int:
    """3, 6 or 12, and 12 if no company reports twice."""
    days = reports.groupby("symbol").period_end.diff().dt.days.median()
    return 3 if days < 135 else 6 if days < 270 else 12


def closing_month(reports: pd.DataFrame) -> np.ndarray:
    """The month after each period, counted from 1970. A year of 52 weeks ends near a month's end, not on it."""
    ends = reports.period_end
    on_firsts = (ends.dt.day == 1).all()  # such dates name the period's last month
    return (ends + pd.Timedelta(days=31 if on_firsts else 15)).to_numpy().astype("M8[M]").astype(np.int64)


def earlier(reports: pd.DataFrame, values: pd.DataFrame, months: int) -> pd.DataFrame:
    """For each report, the `values` of the same company's report that many months before."""
    month = closing_month(reports)
    known = values.set_axis(pd.MultiIndex.from_arrays([reports.symbol, month]))
    wanted = pd.MultiIndex.from_arrays([reports.symbol, month - months])
    return known[~known.index.duplicated()].reindex(wanted).set_axis(reports.index)


def log_shares(reports: pd.DataFrame) -> pd.Series:
    """In the unit of each company's last report."""
    logs = np.log(reports.shares_outstanding).groupby(reports.symbol).ffill().groupby(reports.symbol).bfill()
    steps = logs.groupby(reports.symbol).diff()
    splits = steps.where(steps.abs() > SPLIT, 0).groupby(reports.symbol)
    return logs + splits.transform("sum") - splits.cumsum()


def log_of(values: pd.Series) -> pd.Series:
    return np.log(values.where(values > 0))


def trimmed(values: pd.DataFrame, share: float = 0.01) -> pd.DataFrame:
    """Each column's extremes, drawn in to a quantile."""
    return values.clip(values.quantile(share), values.quantile(1 - share), axis=1)


def of_peers(values: pd.DataFrame, sectors: pd.Series, fewest: int = 3) -> pd.DataFrame:
    """For each company the median of its sector, or of all where its sector has too few."""
    groups = values.groupby(sectors.reindex(values.index).fillna(""))
    return groups.transform("median").where(groups.transform("count") >= fewest).fillna(values.median())
