"""No strategy can see the future."""

import gc

import numpy as np
import pandas as pd
import pytest

from synthgen.backtest.catalogue import BUILT_IN, choose
from synthgen.backtest.past import Past, reveal
from synthgen.backtest.publications import Publications
from synthgen.backtest.simulator import Trading, simulate
from synthgen.backtest.strategy import Strategy
from tests.backtest.markets import market_of, random_prices

NOW = 250


def with_a_future(seed, bars):
    """Markets that are alike up to bar NOW, and differ in everything after it: even in length and in who survives."""
    close = np.vstack([random_prices(NOW + 1, 5), random_prices(bars - NOW - 1, 5, seed)])
    close[:30, 0] = close[NOW + 1 :, seed] = np.nan
    days = market_of(close).times
    rows = pd.DataFrame({"symbol": np.resize(list("ABCDE"), bars), "timestamp": days, "total_score": 1.0})
    rows["total_score"] = np.r_[np.sin(np.arange(NOW)), np.random.default_rng(seed).random(bars - NOW)]
    return market_of(close, {"esg": Publications.of("esg", rows, "ABCDE", None)}, volume=2 * close)


@pytest.mark.parametrize("name", BUILT_IN)
def test_another_future_changes_no_earlier_decision_or_result(name):
    [strategy], markets = choose(name), (with_a_future(1, 400), with_a_future(2, 330))
    one, other = (weights[bars <= NOW] for bars, weights in (strategy.decide(x, strategy.warm_up) for x in markets))
    assert one.any()
    np.testing.assert_array_equal(one, other)
    one, other = (simulate(strategy, x, Trading(), strategy.warm_up).equity for x in markets)
    np.testing.assert_array_equal(one[: NOW + 1 - strategy.warm_up], other[: NOW + 1 - strategy.warm_up])


def reachable(thing):
    """Every array that can be reached from a Past, the base of each view included."""
    if isinstance(thing, np.ndarray):
        return [thing, *reachable(thing.base)]
    assert isinstance(thing, Past | dict | tuple | str | int | float | None | type), thing
    return [] if isinstance(thing, type) else [x for part in gc.get_referents(thing) for x in reachable(part)]


def test_nothing_within_reach_depends_on_the_future():
    markets = with_a_future(1, 400), with_a_future(2, 3000)
    for market in markets:
        list(reveal(market, range(len(market))))  # leaves the future in freed memory
    one, other = (reachable(list(reveal(market, range(NOW + 1)))[-1]) for market in markets)
    assert max(map(len, one)) > NOW + 1  # the bases were found
    for ours, theirs in zip(one, other, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_nothing_is_remembered_from_an_earlier_run():
    seen = {}

    def cheat(past):
        seen[len(past)] = past.close[-1]
        return np.sign(seen.get(len(past) + 1, past.close[-1]) - past.close[-1])

    strategy, market = Strategy(cheat, "cheat"), market_of(random_prices(20, 2))
    assert not any(strategy.decide(market, 0)[1].any() for _ in range(2))


def test_a_strategy_cannot_change_the_market():
    market = market_of([10, 11, 12])
    past = next(reveal(market, [1]))
    with pytest.raises(ValueError, match="read-only"):
        past.close[0] = 1
    past.close.base[:] = 1
    assert market.series["close"].ravel().tolist() == market.fields["close"].ravel().tolist() == [10, 11, 12]


@pytest.mark.parametrize(
    ("published", "zone", "known"),
    [
        ("2021-01-05", None, "2021-01-06"),
        ("2021-01-05 16:30", None, "2021-01-05 16:30:00.000001"),
        ("2021-01-05", "America/New_York", "2021-01-06 05:00"),
        ("2021-01-05 16:30+01:00", "America/New_York", "2021-01-05 15:30:00.000001"),
    ],
)
def test_a_row_is_known_after_its_timestamp(published, zone, known):
    rows = pd.DataFrame({"symbol": ["A"], "timestamp": [pd.Timestamp(published)]})
    assert Publications.of("esg", rows, ["A"], zone).known.tolist() == [pd.Timestamp(known)]


def test_a_report_is_seen_from_its_publication_and_not_from_its_period():
    stamps = pd.to_datetime(["2021-01-07", "2021-01-05", None, "2021-01-04"])
    rows = pd.DataFrame({"symbol": list("AABZ"), "period_end": pd.Timestamp("2020-12-31"), "timestamp": stamps})
    reports = Publications.of("fundamentals", rows.assign(revenue=[2, 1, 8, 9]), "AB", None)
    pasts = list(reveal(market_of(np.ones((5, 2)), {"fundamentals": reports}), range(5)))
    latest = np.array([past.latest("fundamentals", "revenue") for past in pasts])
    np.testing.assert_array_equal(latest.T, [[np.nan, np.nan, 1, 1, 2], [np.nan] * 5])
    assert [past.table("fundamentals").symbol.tolist() for past in pasts] == [[], [], ["A"], ["A"], ["A", "A"]]
