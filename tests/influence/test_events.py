import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.influence import InfluenceGraph, fit_event_process
from synthgen.influence.events import KINDS, detect_events
from synthgen.influence.signals import measure_signals
from synthgen.market import read_history
from tests.markets import simulated_bars

PRICES = ["open", "high", "low", "close"]


def events_of(history):
    return detect_events(measure_signals(history))


@pytest.fixture(scope="module")
def bars():
    return simulated_bars(symbols=3, bars=2600, interval="30min")


@pytest.fixture(scope="module")
def history(bars):
    return read_history(bars)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(1, 2600))
def test_events_do_not_look_ahead(history, stop):
    np.testing.assert_array_equal(events_of(history[:stop]).fired, events_of(history)[:stop].fired)


def test_a_symbols_events_depend_on_no_other_symbol(bars, history):
    alone = events_of(read_history(bars[bars.symbol == "S01"]))
    np.testing.assert_array_equal(alone.fired[0], events_of(history).fired[1])


def test_each_kind_of_event_is_found_where_it_was_put():
    bars = simulated_bars(symbols=1, bars=400)
    bars.loc[100:, PRICES] *= 1.1
    bars.loc[200:, PRICES] *= 0.9
    bars.loc[250, "volume"] *= 10
    bars.loc[300:309:2, PRICES] *= 1.05
    rise, fall, spell, burst = events_of(read_history(bars)).fired[0]
    assert rise[100] and not fall[100] and fall[200] and not rise[200] and burst[250]
    assert spell[298:310].sum() == 1


def test_a_busy_opening_is_not_an_event(bars):
    opening = bars.timestamp.dt.strftime("%H:%M") == "09:30"
    gaps = np.exp((opening * np.random.default_rng(0).normal(0, 0.02, len(bars))).groupby(bars.symbol).cumsum())
    busy = bars.assign(volume=bars.volume * (1 + 5 * opening), **{name: bars[name] * gaps for name in PRICES})
    fired = events_of(read_history(busy)).fired.any(axis=1)[:, 520:]
    assert fired[:, ::13].mean() < 1.5 * fired.mean()


def test_simulating_the_event_process_gives_the_real_rates(history):
    graph = InfluenceGraph(history.symbols, [0], [2], [0.1], [0.01])
    events, process = fit_event_process(history, graph)
    joined = process.adjacency.toarray().reshape(3, len(KINDS), 3, len(KINDS)).sum(axis=(1, 3)) > 0
    assert joined.tolist() == [[1, 0, 0], [0, 1, 0], [1, 0, 1]]

    rng, memory, total = np.random.default_rng(0), np.zeros(3 * len(KINDS)), 0
    for _ in range(20_000):
        fired = rng.uniform(size=len(memory)) < process.baseline + process.adjacency @ memory
        memory += (1 - np.exp(-process.decay)) * (fired - memory)
        total += fired
    rates = events.fired.sum(axis=2) / events.watched.sum(axis=1)[:, None]
    np.testing.assert_allclose(total / 20_000, rates.ravel(), rtol=0.2)
