import numpy as np
import pytest

from synthgen.errors import SynthgenError
from synthgen.influence.events import Events
from synthgen.influence.neural import fit_neural_hawkes
from synthgen.influence.process import fit_by_kind
from tests.influence.planted import edge_set


@pytest.fixture(scope="module")
def events():
    """A rise of symbol 0 excites symbol 1 in the next bar, and silences symbol 2."""
    chance = np.random.default_rng(0).uniform(size=(4, 4, 5000))
    fired = chance < 0.1
    fired[0] = chance[0] < [[0.3], [0], [0], [0]]
    after = np.r_[False, fired[0, 0, :-1]]
    fired[1] = chance[1] < 0.03 + 0.15 * after
    fired[2] &= ~after
    return Events(fired, np.ones((4, 5000), bool))


@pytest.fixture(scope="module")
def model(events):
    return fit_neural_hawkes(events[:4000], steps=150)


def test_it_finds_excitation_and_inhibition(events, model):
    effects = model.effects(events)
    assert effects[1, 0] > 0.3 and effects[2, 0] < -0.2
    assert edge_set(model.graph(events, "ABCD", threshold=0.15)) == {("A", "B"), ("A", "C")}


def test_it_beats_the_exponential_kernel_where_there_is_inhibition(events, model):
    process = fit_by_kind(events[:4000], [np.delete(np.arange(4), own) for own in range(4)])
    exponential = process.intensity(np.concatenate(events.fired)).reshape(events.fired.shape)
    gain = events.log_likelihood(model.intensity(events.fired)) - events.log_likelihood(exponential)
    assert gain[4000:].sum() > 30


def test_an_intensity_depends_on_earlier_bars_alone(events, model):
    changed = events.fired.copy()
    changed[..., 100:] ^= True
    np.testing.assert_allclose(model.intensity(changed)[..., :101], model.intensity(events.fired)[..., :101], rtol=1e-5)


def test_a_short_history_is_refused(events):
    with pytest.raises(SynthgenError, match="longer history"):
        fit_neural_hawkes(events[:100])
