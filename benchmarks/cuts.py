"""Markets to benchmark on: the yardstick's four, and others cut from the same data and held aside."""

from collections.abc import Callable
from pathlib import Path

import markets as yardstick
import numpy as np
import pandas as pd

PRICES = ["open", "high", "low", "close"]
DATA: Path = yardstick.DATA


def stocks(start: str, end: str, count: int, seed: int) -> pd.DataFrame:
    """Adjusted daily bars of symbols that the yardstick's `us_daily` leaves out."""
    bars = pd.read_parquet(DATA / "us_daily.parquet").query("timestamp >= @start and timestamp < @end")
    bars[PRICES] = bars[PRICES].mul(bars.adj_close / bars.close, axis=0)
    length = bars.groupby("symbol").size()
    unused = sorted(set(length.index[length == length.max()]) - set(yardstick.us_daily().symbol))
    return yardstick.tidy(bars[bars.symbol.isin(np.random.default_rng(seed).choice(unused, count, replace=False))])


def us_1min() -> pd.DataFrame:
    return yardstick.tidy(pd.read_parquet(DATA / "us_1min.parquet"))


def us_2000() -> pd.DataFrame:
    return stocks("2000", "2006", 30, seed=2)


def short() -> pd.DataFrame:
    return stocks("2017", "2020", 15, seed=3).groupby("symbol").head(500).reset_index(drop=True)


def unlike() -> pd.DataFrame:
    futures = pd.read_parquet(DATA / "commodities_daily.parquet").query("symbol in ['GC=F', 'HG=F', 'NG=F']")
    return yardstick.tidy(pd.concat([futures, stocks("2012", "2023", 3, seed=4)]))


def crypto_march() -> pd.DataFrame:
    return yardstick.tidy(pd.read_parquet(DATA / "crypto_5min.parquet").query("timestamp.dt.month == 3"))


def crypto_hourly() -> pd.DataFrame:
    bars = pd.read_parquet(DATA / "crypto_5min.parquet")
    rules = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
    return yardstick.tidy(bars.groupby(["symbol", bars.timestamp.dt.floor("h")]).agg(rules).reset_index())


def price_limits(limit: float = 0.05) -> pd.DataFrame:
    """No price strays further than `limit` from the previous close, as on exchanges with daily limits."""
    bars = stocks("2007", "2017", 20, seed=5)
    previous = bars.groupby("symbol").close.shift().fillna(bars.open)
    ratios = bars[PRICES].div(previous, axis=0).clip(1 - limit, 1 + limit)
    limited_previous = 50 * ratios.close.groupby(bars.symbol).cumprod() / ratios.close
    bars[PRICES] = ratios.mul(limited_previous, axis=0).round(2)
    return yardstick.tidy(bars)


Cut = Callable[[], pd.DataFrame]
YARDSTICK: dict[str, Cut] = {
    cut.__name__: cut
    for cut in (yardstick.us_daily, yardstick.us_5min, yardstick.crypto_5min, yardstick.commodities_daily)
}
ASIDE: dict[str, Cut] = {
    cut.__name__: cut for cut in (us_1min, us_2000, short, unlike, crypto_march, crypto_hourly, price_limits)
}
RAW = {name: DATA / f"{name}.parquet" for name in ("us_daily", "us_5min")}


def uncleaned(name: str, symbols: list[str], start: pd.Timestamp) -> pd.DataFrame:
    """The raw rows of a yardstick market's symbols, from its first day on."""
    bars = pd.read_parquet(RAW[name])
    return bars[bars.symbol.isin(symbols) & (bars.timestamp >= start.normalize())]


def market_file(name: str, work: Path) -> Path:
    """The market as Parquet, cut once and kept in the work folder."""
    path = work / f"{name}.parquet"
    if not path.exists():
        work.mkdir(parents=True, exist_ok=True)
        (YARDSTICK | ASIDE)[name]().to_parquet(path)
    return path


def chosen(names: list[str]) -> list[str]:
    """Expand the names `yardstick`, `aside` and `all`."""
    groups = {"yardstick": [*YARDSTICK], "aside": [*ASIDE], "all": [*YARDSTICK, *ASIDE]}
    if unknown := set(names) - {*groups, *groups["all"]}:
        raise SystemExit(f"No market named {', '.join(unknown)}. Choose from {', '.join([*groups, *groups['all']])}.")
    return [market for name in names for market in groups.get(name, [name])]
