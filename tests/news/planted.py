"""Markets whose news is known to lead or follow them."""

import numpy as np
import pandas as pd

NAMES = ["Acme Corp", "Globex Inc.", "Initech", "Umbrella Holdings", "Hooli", "Vandelay Industries"]
GOOD = ["wins contract", "raises forecast", "beats estimates", "boosts dividend", "gains market share"]
BAD = ["loses contract", "cuts forecast", "misses estimates", "slashes dividend", "recalls faulty product"]
PLAIN = ["holds meeting", "names chairman", "visits trade fair", "moves office"]


def companies_of(bars):
    symbols = bars.symbol.unique()
    return pd.DataFrame({"symbol": symbols, "name": NAMES[: len(symbols)]})


def planted_news(bars, ahead=0, truth=0.85, rate=0.5, delay="12h", seed=0):
    """More stories on large moves. A share `truth` of those with a tone agree with the return `ahead` bars later."""
    rng, names = np.random.default_rng(seed), companies_of(bars).set_index("symbol").name
    move = bars.groupby("symbol").close.transform(lambda close: (change := close.pct_change()) / change.std()).fillna(0)
    rows = bars.assign(told=move.groupby(bars.symbol).shift(-ahead))
    rows = rows.loc[rows.index.repeat(rng.poisson(rate * (0.4 + 0.8 * move.abs())))]
    good = (rows.told > 0) == (rng.random(len(rows)) < truth)
    said = np.where(good, rng.choice(GOOD, len(rows)), rng.choice(BAD, len(rows)))
    said = np.where(rng.random(len(rows)) < 0.15, rng.choice(PLAIN, len(rows)), said)
    titles = rows.symbol.map(names).str.split().str[0] + " " + said
    return pd.DataFrame({"timestamp": rows.timestamp + pd.Timedelta(delay), "title": titles}).reset_index(drop=True)


def shuffled(close, seed=0):
    """The same returns, (bars, symbols), with their bars in another order."""
    returns = np.random.default_rng(seed).permutation(np.nan_to_num(np.diff(np.log(close), axis=0)))
    return 100 * np.exp(np.vstack([np.zeros(close.shape[1]), returns.cumsum(0)]))
