"""Untidy markets, the ways in which they are saved, and a pipeline that cuts them into very small pieces."""

import re
from functools import cache

import numpy as np
import pandas as pd

from synthgen.engines.local import LocalEngine
from synthgen.market import ReadOptions
from synthgen.pipeline.events import find_events
from synthgen.pipeline.portions import list_inputs
from synthgen.pipeline.sizes import Sizes
from synthgen.pipeline.stage import Cluster
from synthgen.pipeline.store import Store
from synthgen.storage import Folder
from tests.influence.planted import planted_market

PRICES = ["open", "high", "low", "close"]
SMALL = Sizes(20_000, 120_000, piece_bytes=40_000, piece_rows=700, run_rows=1500, group_cells=1, fan=2)


@cache
def dirty_market(symbols=6, bars=900):
    """Planted edges, with two splits, gaps, a late listing, an early end, a misprint, a swap and repeated rows."""
    frame, _ = planted_market("return", symbols=symbols, bars=bars, edges=symbols // 2, strength=3, seed=1)
    frame[PRICES] = frame[PRICES].round(2)
    bar, rng = frame.groupby("symbol").cumcount(), np.random.default_rng(0)
    for symbol, at, ratio in ("S00", bars // 3, 4), ("S03", bars // 2, 10):
        frame.loc[(frame.symbol == symbol) & (bar < at), PRICES] *= ratio
        frame.loc[(frame.symbol == symbol) & (bar >= at), "volume"] *= ratio
    frame[PRICES] = frame[PRICES].round(2)
    frame.loc[(frame.symbol == "S04") & (bar == 200), "close"] *= 100
    frame.loc[bar == 150, ["high", "low"]] = frame.loc[bar == 150, ["low", "high"]].to_numpy()
    absent = (frame.symbol == "S01") & (bar < 0.55 * bars) | (frame.symbol == "S02") & (bar > 0.9 * bars)
    frame = frame[~absent & ((frame.symbol != "S05") | (rng.uniform(size=len(frame)) > 0.05))]
    corrected = frame.iloc[400:403].assign(close=frame.close.iloc[400:403] + 0.01)
    return pd.concat([frame, corrected], ignore_index=True)


def by_time(frame):
    return frame.sort_values("timestamp", kind="stable")


def cluster(folder):
    return Cluster(LocalEngine(1), Folder.at(folder))


def events_of(source, folder, options=None, sizes=SMALL, key=None):
    store = Store(Folder.at(folder), key)
    with store.claimed():
        inputs = list_inputs([str(source)], store.folder)
        return find_events(inputs, options or ReadOptions(), store, cluster(folder), sizes)


def counts(notes):
    return sorted(re.sub(r" \(.*", "", note) for note in notes)


def assert_same_history(found, expected):
    assert (found.symbols, found.calendar) == (expected.symbols, expected.calendar)
    for name in ("times", "ticks", *PRICES):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    assert list(found.channels) == list(expected.channels)
    np.testing.assert_equal(found.channels, expected.channels)
