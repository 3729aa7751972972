import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.errors import SynthgenError
from synthgen.influence import fit_hawkes
from synthgen.influence.timeline import Timeline
from tests.influence.planted import hawkes_events

BASELINE = np.array([0.5, 0.3, 0.4])
ADJACENCY = np.array([[0.3, 0, 0], [0.4, 0.2, 0], [0, 0.3, 0]])
DECAY, END = 2.0, 8000
quick = settings(max_examples=40, deadline=None, derandomize=True)
tied_times = st.lists(st.lists(st.integers(0, 400).map(lambda t: t / 4), max_size=25), min_size=1, max_size=4).filter(
    lambda events: any(map(any, events))
)


@pytest.fixture(scope="module")
def events():
    return hawkes_events(BASELINE, ADJACENCY, DECAY, END)


@pytest.mark.parametrize("solver", ["em", "sgd", "tick"])
@pytest.mark.parametrize("unit", [1, 1000])
def test_every_solver_recovers_the_process_in_any_unit_of_time(events, solver, unit):
    fit = fit_hawkes([times * unit for times in events], DECAY / unit, solver=solver)
    np.testing.assert_allclose(fit.adjacency, ADJACENCY, atol=0.04)
    np.testing.assert_allclose(fit.baseline * unit, BASELINE, atol=0.04)


def test_it_agrees_with_tick_on_events_that_tick_simulated():
    from tick.hawkes import SimuHawkesExpKernels

    process = SimuHawkesExpKernels(ADJACENCY, DECAY, baseline=BASELINE, end_time=END, seed=1, verbose=False)
    process.simulate()
    ours, theirs = (fit_hawkes(process.timestamps, DECAY, solver=solver) for solver in ("em", "tick"))
    np.testing.assert_allclose(ours.adjacency, ADJACENCY, atol=0.04)
    np.testing.assert_allclose(ours.adjacency, theirs.adjacency, atol=0.025)
    assert ours.log_likelihood(process.timestamps) > theirs.log_likelihood(process.timestamps)


@quick
@given(tied_times, st.sampled_from([0.01, 1.0, 15.0]))
def test_the_sweep_matches_the_plain_sum_and_skips_ties(events, decay):
    times, moments = [np.sort(own) for own in events], np.arange(0, 101, 1.25)
    lags = [moments[:, None] - own for own in times]
    plain = [(decay * np.exp(-decay * lag.clip(0)) * (lag > 0)).sum(axis=1) for lag in lags]
    swept = Timeline(times, np.array([decay]), 101, 0).excitation(moments)
    np.testing.assert_allclose(swept[:, 1:].T, plain, rtol=1e-4, atol=1e-6)


@quick
@given(tied_times, st.sampled_from([0.01, 1.0, [0.1, 15.0]]))
def test_any_events_give_a_stable_process(events, decay):
    fit = fit_hawkes(events, decay)
    assert (fit.baseline >= 0).all() and (fit.adjacency >= 0).all()
    assert fit.spectral_radius < 1


def test_explosive_events_give_a_stable_process():
    events = hawkes_events([1.0], np.array([[1.3]]), 1.0, 25)
    assert 0.9 < fit_hawkes(events, 1.0).spectral_radius < 1


def test_the_decay_is_chosen_by_likelihood(events):
    assert fit_hawkes(events).decay == pytest.approx(DECAY, rel=0.1)


def test_several_decays_put_the_weight_on_the_true_one(events):
    fit = fit_hawkes(events, [DECAY, 40.0])
    np.testing.assert_allclose(fit.adjacency, np.dstack([ADJACENCY, np.zeros((3, 3))]), atol=0.04)


def test_sparsity_leaves_exactly_the_true_edges(events):
    np.testing.assert_array_equal(fit_hawkes(events, DECAY, sparsity=3).adjacency > 0, ADJACENCY > 0)


def test_a_prior_graph_restricts_or_favours(events):
    assert np.count_nonzero(fit_hawkes(events, DECAY, allowed=np.eye(3)).adjacency * (1 - np.eye(3))) == 0
    favoured = np.zeros((3, 3))
    favoured[0, 2] = 200
    assert (
        fit_hawkes(events, DECAY, favoured=favoured).adjacency[0, 2] > 0.03 > fit_hawkes(events, DECAY).adjacency[0, 2]
    )


def test_times_on_a_grid_are_fitted_without_bias():
    rng, memory, counts = np.random.default_rng(0), np.zeros(3), np.zeros((20_000, 3), int)
    for row in counts:
        row[:] = rng.poisson(BASELINE / 2 + ADJACENCY @ memory)
        memory += (1 - np.exp(-1)) * (row - memory)
    events = [np.repeat(np.arange(len(counts)), column) for column in counts.T]
    fit = fit_hawkes(events, step=1)
    assert fit.decay == pytest.approx(1, rel=0.15)
    np.testing.assert_allclose(fit.adjacency, ADJACENCY, atol=0.04)
    assert fit.goodness_of_fit(events).min() > 0.01


def test_time_rescaling_accepts_the_right_process_and_rejects_a_wrong_one(events):
    assert fit_hawkes(events, DECAY).goodness_of_fit(events).min() > 0.01
    assert fit_hawkes(events, 0.02).goodness_of_fit(events)[:2].max() < 1e-6


@pytest.mark.parametrize(
    ("events", "settings", "message"),
    [
        ([], {}, "no event"),
        ([[1.0, np.nan]], {}, "finite numbers"),
        ([[-1.0, 2.0]], {}, "counted from 0"),
        ([1.0, 2.0], {}, "one flat array"),
        ([[1.0]], {"decay": 0}, "above 0"),
        ([[1.0]], {"end": 0.5}, "no earlier"),
        ([[1.0]], {"solver": "newton"}, "no solver"),
        ([[1.0]], {"solver": "tick", "sparsity": 2}, "em or sgd"),
        ([[1.0]], {"allowed": np.ones((2, 2))}, "1 x 1"),
        ([[0.5, 1.0]], {"step": 1}, "multiples of step"),
        ([[1.0]] * 30_000, {}, "Too large"),
    ],
)
def test_bad_input_is_refused(events, settings, message):
    with pytest.raises(SynthgenError, match=message):
        fit_hawkes(events, **settings)
