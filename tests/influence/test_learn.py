import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from synthgen.errors import SynthgenError
from synthgen.influence import GraphOptions, InfluenceGraph, explain_graph, learn_graph
from synthgen.influence.learn import discoveries
from synthgen.influence.windows import changes, rolling_graphs
from synthgen.market import read_history
from tests.influence.planted import edge_set, planted_market, precision_and_recall
from tests.markets import simulated_bars

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def market_of(returns):
    """Close-only daily bars of S00, S01, ... with these (bars, symbols) returns, in percent."""
    frame = simulated_bars(*returns.shape[::-1])[["symbol", "timestamp"]]
    return frame.assign(close=100 * np.exp(0.01 * returns.cumsum(axis=0)).T.ravel())


def noise(bars=3000, symbols=12):
    return np.random.default_rng(0).standard_normal((bars, symbols))


def verdicts(frame, **options):
    edges = explain_graph(read_history(frame), GraphOptions(**options))[1]
    return edges.set_index(["source", "target"]).verdict.to_dict()


@pytest.mark.parametrize(
    "design",
    [
        {"carries": "return", "lags": "spread", "hubs": 3, "strength": 2},
        {"carries": "variance", "lags": "third"},
        {"carries": "variance", "lags": "spread"},
        {"carries": "log-volatility", "lags": "next"},
        {"carries": "jump", "lags": "next", "strength": 1.5},
        {"carries": "mixed", "lags": "next", "strength": 1.5, "sectors": 3},
    ],
    ids=lambda design: "-".join(map(str, design.values())),
)
def test_planted_edges_are_found(design):
    frame, planted = planted_market(**design, seed=100)
    graph = learn_graph(read_history(frame))
    assert min(precision_and_recall(graph, planted)) >= 0.85
    assert (graph.weight > 0).all()


def test_common_factors_alone_leave_almost_no_edges():
    graph, edges = explain_graph(read_history(planted_market(edges=0, sectors=5, bars=3000, seed=101)[0]))
    assert len(graph.source) <= 0.005 * 30 * 29
    assert (edges.verdict == "common factor").sum() > 50


def test_a_relayed_edge_is_indirect_and_a_passing_one_unstable():
    returns = noise()
    returns[1:, 1] += 0.6 * returns[:-1, 0]
    returns[1:, 2] += 0.6 * returns[:-1, 1]
    returns[1:700, 4] += 0.7 * returns[:699, 3]
    found = verdicts(market_of(returns))
    assert {edge for edge, verdict in found.items() if verdict == "kept"} == {("S00", "S01"), ("S01", "S02")}
    assert (found["S00", "S02"], found["S03", "S04"]) == ("indirect", "unstable")


def test_a_supplied_series_explains_an_edge_away():
    returns = noise(symbols=13)
    returns[:, 0] += returns[:, 12]
    returns[1:, 1] += 0.5 * returns[:-1, 12]
    frame = market_of(returns)
    market, driver = frame[frame.symbol != "S12"], frame[frame.symbol == "S12"]
    assert verdicts(market)["S00", "S01"] == "kept"
    assert ("S00", "S01") not in edge_set(learn_graph(read_history(market), GraphOptions(series=read_history(driver))))
    with pytest.raises(SynthgenError, match="both in the market"):
        verdicts(frame, series=read_history(driver))
    with pytest.raises(SynthgenError, match="same bars"):
        verdicts(market, series=read_history(driver[:500]))


def test_supplied_sectors_are_controlled_for():
    history = read_history(planted_market(edges=0, sectors=3, symbols=24, bars=4000, seed=102)[0])
    right, wrong = ({name: str(group(k)) for k, name in enumerate(history.symbols)} for group in (lambda k: k % 3, int))
    assert len(learn_graph(history, GraphOptions(sectors=right)).source) <= 1
    assert len(learn_graph(history, GraphOptions(sectors=wrong)).source) > 10


def test_a_prior_graph_favours_or_restricts():
    returns = noise(symbols=20)
    returns[1:, 1] += 0.4 * returns[:-1, 0]
    returns[1:, 3] += 0.07 * returns[:-1, 2]
    history = read_history(market_of(returns))
    prior = InfluenceGraph(history.symbols, [2, 5], [3, 6], [1, 1], [1, 1])
    assert edge_set(learn_graph(history)) == {("S00", "S01")}
    assert edge_set(learn_graph(history, GraphOptions(prior=prior))) == {("S00", "S01"), ("S02", "S03")}
    assert edge_set(learn_graph(history, GraphOptions(prior=prior, only_prior=True))) == {("S02", "S03")}


def test_an_edge_is_found_despite_a_late_listing_and_holes():
    returns = noise()
    returns[1:, 1] += 0.4 * returns[:-1, 0]
    frame = market_of(returns).drop(range(2200)).sample(frac=0.95, random_state=0)
    assert edge_set(learn_graph(read_history(frame))) == {("S00", "S01")}


@pytest.mark.parametrize(("symbols", "bars"), [(1, 600), (2, 100), (5, 15), (20, 100), (20, 300)])
def test_small_markets_without_volume_give_a_graph(symbols, bars):
    history = read_history(market_of(noise(bars, symbols)))
    assert explain_graph(history)[0] == InfluenceGraph.empty(history.symbols)


def test_rolling_windows_show_an_edge_give_way_to_another():
    returns = noise(2000)
    returns[1:1000, 1] += 0.4 * returns[:999, 0]
    returns[1000:, 3] += 0.4 * returns[999:-1, 2]
    history = read_history(market_of(returns).drop(range(22_000, 23_200)))
    windows = rolling_graphs(history, 1000, 1000)
    assert [(window.first, window.last) for window in windows] == [
        tuple(history.times[k : k + 1000 : 999]) for k in (0, 1000)
    ]
    table = changes(windows).query("before + after > 0.05")
    assert table[["source", "target", "change"]].to_numpy().tolist() == [
        ["S00", "S01", "vanished"],
        ["S02", "S03", "appeared"],
    ]
    with pytest.raises(SynthgenError, match="history has 2,000"):
        rolling_graphs(history, 3000)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1).map(lambda p: p**4), min_size=1, max_size=30), st.integers(0, 50))
def test_discoveries_are_benjamini_hochbergs_with_untested_pairs_counted(p_values, untested):
    everything = [*p_values, *[1.0] * untested]
    expected = np.atleast_1d(false_discovery_control(everything))[: len(p_values)] <= 0.0493
    np.testing.assert_array_equal(discoveries(np.array(p_values), np.array(0.0493 / len(everything))), expected)


def test_importing_is_cheap_and_learning_needs_no_torch():
    code = (
        "import sys, synthgen.influence as influence; assert not {'numba', 'scipy'} & set(sys.modules);"
        "influence.learn_graph; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_windows_without_edges_or_without_a_symbol_are_compared():
    history = read_history(market_of(noise(900, 5)).drop(range(700)))
    table = changes(rolling_graphs(history, 300, 300))
    assert table.empty and "change" in table
