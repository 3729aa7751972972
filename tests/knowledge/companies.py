"""Simulated tables about the companies of a simulated market."""

import numpy as np
import pandas as pd

SECTORS = {"Oil": "Energy", "Coal": "Energy", "Chips": "Technology", "Software": "Technology"}
PRICE_LINK = 0.4  # of revenue growth to the return


def simulated_companies(symbols):
    """Every third names only its industry."""
    industries = pd.Series(np.resize(list(SECTORS), len(symbols)))
    sectors = industries.map(SECTORS).where(industries.index % 3 > 0)
    return pd.DataFrame(
        {"Ticker": symbols, "Company": [f"{s} Inc" for s in symbols], "Sector": sectors, "Industry": industries}
    )


def simulated_reports(bars, months=12, season=0.0):
    """At 18 times earnings or so. `season` raises the log revenue of December's quarter."""
    rng, closes = np.random.default_rng(0), bars.pivot(index="timestamp", columns="symbol", values="close")
    closes = closes.resample("YE" if months == 12 else "QE").last().iloc[:-1]
    trend = (
        closes.iloc[0] * (closes / closes.iloc[0]) ** PRICE_LINK * np.exp(rng.normal(0, 0.02, closes.shape).cumsum(0))
    )
    steady = (1e8 * trend / 1.8 * months / 12).stack()
    rows = steady.index.to_frame(index=False)
    revenue = steady.to_numpy() * np.exp(season * (rows.timestamp.dt.month == 12))
    assets = steady.to_numpy() * 24 / months * rng.lognormal(0, 0.03, len(rows))
    return pd.DataFrame(
        {
            "Ticker": rows.symbol,
            "Period Ending": rows.timestamp,
            "Total Revenue": revenue.round(),
            "Gross Profit": (revenue * rng.normal(0.4, 0.01, len(rows))).round(),
            "Operating Income": (revenue * rng.normal(0.15, 0.01, len(rows))).round(),
            "Net Income": (revenue * rng.normal(0.1, 0.01, len(rows))).round(),
            "Total Assets": assets.round(),
            "Total Equity": (assets * rng.normal(0.4, 0.01, len(rows))).round(),
            "Shares Outstanding": 1e8,
        }
    )


def simulated_ratings(symbols, years=(2019,), persistence=0.9):
    """Risk scores that add up, with Energy's environment score far above Technology's."""
    rng, dirty = np.random.default_rng(0), np.resize([1, 1, 0, 0], len(symbols))
    own, level, tables = rng.normal(size=(3, len(symbols))), rng.choice(4, len(symbols), p=[0.3, 0.4, 0.2, 0.1]), []
    for year in years:
        own = persistence * own + np.sqrt(1 - persistence**2) * rng.normal(size=own.shape)
        e, s, g = (np.stack([4 + 12 * dirty, 7 + level, 7 + 0 * level]) + own).round(2)
        scores = {"environmentScore": e, "socialScore": s, "governanceScore": g, "totalEsg": (e + s + g).round(2)}
        tables.append(pd.DataFrame({"symbol": symbols, "ratingYear": year, **scores, "highestControversy": level}))
    return pd.concat(tables, ignore_index=True)
