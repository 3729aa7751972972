import pickle
from dataclasses import replace

import numpy as np
import pytest

from synthgen.errors import SynthgenError
from synthgen.market import read_history
from synthgen.news.forecasters import FORECASTERS, MEMORY, open_forecaster
from synthgen.news.forecasters.evidence import Evidence
from tests.markets import simulated_bars
from tests.news.planted import companies_of, planted_news, shuffled

pytestmark = pytest.mark.xdist_group("news")
SPLIT = 300


@pytest.fixture(scope="module")
def evidence():
    bars = simulated_bars(symbols=6, bars=500)
    return Evidence.read(read_history(bars), planted_news(bars, ahead=1), companies_of(bars))


def accuracy(forecasts, evidence):
    scored = ((evidence.count > 0) & (np.abs(evidence.outcomes) > 0))[SPLIT:]
    return np.mean(((forecasts > 0) == (evidence.outcomes > 0))[SPLIT:][scored])


@pytest.mark.parametrize("name", FORECASTERS)
def test_finds_a_planted_signal_from_the_past_alone(name, evidence):
    forecaster = open_forecaster(name).fit(evidence[:SPLIT])
    forecasts = forecaster.predict(evidence)
    assert accuracy(forecasts, evidence) > 0.68  # the news is right about 80% of the time
    window = pickle.loads(pickle.dumps(forecaster)).predict(evidence[SPLIT : SPLIT + MEMORY + 10])
    np.testing.assert_allclose(window[MEMORY - 1 :], forecasts[SPLIT + MEMORY - 1 : SPLIT + MEMORY + 10], atol=1e-6)


@pytest.mark.parametrize("name", FORECASTERS)
def test_finds_nothing_in_shuffled_labels(name, evidence):
    noise = replace(evidence, close=shuffled(evidence.close))
    assert abs(accuracy(open_forecaster(name).fit(noise[:SPLIT]).predict(noise), noise) - 0.5) < 0.08


def test_refusals(evidence):
    for name in "words-svm", "sentiment-var":
        with pytest.raises(SynthgenError, match="needs 50 bars"):
            open_forecaster(name).fit(evidence[:8])
    with pytest.raises(SynthgenError, match="scenarios have none"):
        open_forecaster("eb-cnn").fit(replace(evidence, mentions=None))
    with pytest.raises(SynthgenError, match="Choose one of"):
        open_forecaster("oracle")
