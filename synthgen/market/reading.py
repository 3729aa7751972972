"""From files to a clean History."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synthgen.market.calendar import Calendar
from synthgen.market.days import DAY, weekday_of
from synthgen.market.history import History
from synthgen.market.options import ReadOptions


def read_history(source: Any, options: ReadOptions | None = None) -> History:
    frame = _frame(source).rename(columns=lambda name: name.lower().replace(" ", "_"))
    frame = frame.rename(columns={"ticker": "symbol", "date": "timestamp"}).dropna(subset="close")
    stamps = pd.to_datetime(frame["timestamp"]).dt.as_unit("us")
    zone = stamps.dt.tz and str(stamps.dt.tz)
    frame["timestamp"] = stamps.dt.tz_convert(None) if zone else stamps
    wide = frame.drop_duplicates(["symbol", "timestamp"]).pivot(index="timestamp", columns="symbol")
    close = wide["close"].astype(float)
    factor = wide["adj_close"].astype(float) / close if "adj_close" in frame else close * 0 + 1
    factor = (factor / factor.ffill().iloc[-1]).to_numpy()
    prices = [wide[name].astype(float).fillna(close).to_numpy() * factor for name in ("open", "high", "low", "close")]
    volume = np.where(close.isna(), np.nan, wide["volume"].astype(float).fillna(0))
    recent = [close[name].dropna().to_numpy()[-500:] for name in close]
    ticks = [
        next((t for t in 10.0 ** -np.arange(2, 9) if np.allclose(x, (x / t).round() * t, 2e-7, 0)), 0.01)
        for x in recent
    ]
    times = wide.index.to_numpy()
    return History(
        tuple(close.columns),
        times,
        prices[0],
        np.max(prices, 0),
        np.min(prices, 0),
        prices[3],
        {"volume": volume},
        np.array(ticks),
        _calendar(times.view(np.int64), zone),
    )


def _frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if not isinstance(source, str | Path):
        return pd.concat(map(_frame, source))
    path = Path(source)
    if path.is_dir():
        return _frame(sorted(path.iterdir()))
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)


def _calendar(moments: np.ndarray, zone: str | None) -> Calendar:
    step = min(int(np.median(np.diff(moments))), DAY)
    times, weekdays = np.unique(moments % DAY), set(weekday_of(moments // DAY))
    week = tuple((0, len(times) * (day in weekdays)) for day in range(7))
    return Calendar(
        zone, None, step, tuple(times.tolist()), week, step < DAY <= step * len(times) and len(weekdays) == 7
    )
