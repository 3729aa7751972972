"""A history that is cut into windows is judged on all of them together."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.influence import GraphOptions, learn_graph
from synthgen.influence.pieces import cut
from synthgen.influence.process import SPAN_WINDOWS, Firings, fit_bar_process
from synthgen.market import read_history
from tests.influence.planted import edge_set, planted_market, precision_and_recall


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 500), st.integers(1, 60))
def test_a_cut_is_whole_even_and_within_its_bound(count, most):
    parts = [range(count)[part] for part in cut(count, most)]
    assert [number for part in parts for number in part] == list(range(count))
    assert all(0 < len(part) <= most for part in parts)
    assert all(abs(len(one) - len(other)) <= 1 for one, other in pairwise(parts))


def test_windows_together_find_what_none_finds_alone():
    frame, planted = planted_market("return", symbols=10, bars=4000, edges=4, strength=0.9)
    history = read_history(frame)
    whole, pooled = learn_graph(history), learn_graph(history, GraphOptions(window_bars=1400))
    assert edge_set(whole) == planted <= edge_set(pooled)
    assert len(pooled.source) <= len(planted) + 1
    assert precision_and_recall(learn_graph(history[:1400]), planted)[1] < 0.7


def test_weights_pooled_over_spans_are_those_of_one_fit():
    rng = np.random.default_rng(0)
    leader = rng.uniform(size=SPAN_WINDOWS * 3 * 500) < 0.1
    fired = np.array([leader, rng.uniform(size=len(leader)) < 0.05 + 0.3 * np.roll(leader, 1)])
    watched, sources = np.ones_like(fired), [np.array([0]), np.array([1, 0])]
    watched[1, : len(leader) // 2] = fired[1, : len(leader) // 2] = False
    whole = fit_bar_process([Firings(fired, watched)], sources)
    pooled = fit_bar_process([Firings(fired[:, bars], watched[:, bars]) for bars in cut(len(leader), 500)], sources)
    assert pooled.adjacency[1, 0] == pytest.approx(whole.adjacency[1, 0], rel=0.03)
    assert whole.adjacency[1, 0] == pytest.approx(0.3, rel=0.15)
