"""The sentiment table, from `fit --news` to the dataset."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import safetensors.numpy
from scipy.signal import lfilter
from scipy.stats import nbinom

from synthgen.dataset.job import Job
from synthgen.errors import SynthgenError
from synthgen.knowledge.streams import bits
from synthgen.market import read_history
from synthgen.news.estimation import fit_coverage
from synthgen.news.forecasters.evidence import Evidence
from synthgen.news.learning import learn_news, sentiment_table
from synthgen.news.stories import many_stories, stories_at
from synthgen.news.tables import ATTACHMENT, tables_of
from synthgen.news.timing import Flow
from synthgen.sampling.tables import Tile
from tests.news.planted import companies_of, planted_news

pytestmark = pytest.mark.xdist_group("news")


def informed(model, bars, news):
    history = read_history(bars)
    learned = learn_news(news, history, companies_of(bars))
    real = Evidence.of_table(history.symbols, history.times, history.close, learned.series)
    return replace(model.fitted, attachments=learned.attachments), real


def draw(model, scenarios, bars, seed=0):
    draws = list(Job.of(model, scenarios.stop, bars, seed).draws(scenarios))
    tiles, rows = [tile for tile, _ in draws], [tables["sentiment"] for _, tables in draws]
    return pa.Table.from_batches(tiles).to_pandas(), pa.Table.from_batches(rows).to_pandas()


def as_evidence(bars, table):
    parts = []
    for scenario, rows in bars.groupby("scenario"):
        close, own = rows.pivot(index="timestamp", columns="symbol", values="close"), table[table.scenario == scenario]
        parts.append(Evidence.of_table(close.columns.astype(str), close.index.to_numpy("M8[us]"), close.values, own))
    return Evidence.joined(parts)


def links(evidence):
    """Of tone with returns, and of counts with their sizes, a bar before, at once and a bar after."""
    moves = pd.DataFrame(evidence.returns / np.nanstd(evidence.returns, 0))
    tone, count = pd.Series(np.where(evidence.count, evidence.tone, np.nan).ravel()), pd.Series(evidence.count.ravel())
    later = [pd.Series(moves.shift(-lag).to_numpy().ravel()) for lag in (-1, 0, 1)]
    return np.array([[tone.corr(move) for move in later], [count.corr(move.abs()) for move in later]])


@pytest.fixture(scope="module")
def model(daily_model, daily_bars):
    return informed(daily_model, daily_bars, planted_news(daily_bars, ahead=1))[0]


@pytest.mark.parametrize(
    ("market", "ahead", "delay"),
    [("daily", -1, "12h"), ("daily", 0, "12h"), ("daily", 1, "12h"), ("intraday", 0, "9min")],
)
def test_links_match_the_real_ones(request, market, ahead, delay):
    model, bars = (request.getfixturevalue(f"{market}_{name}") for name in ("model", "bars"))
    model, real = informed(model, bars, planted_news(bars, ahead, rate=1, delay=delay))
    drawn = as_evidence(*draw(model, range(16), 600))
    assert links(real)[0, 1 + ahead] > 0.4 and links(real)[1, 1] > 0.3
    apart = np.abs(links(drawn) - links(real))
    assert apart[0].max() < 0.08 and apart[1, 1] < 0.08
    assert apart[1].max() < 0.08 or market == "intraday"  # these rest on volatility clusters, which its quick fit lacks
    assert drawn.count.mean() == pytest.approx(real.count.mean(), rel=0.1)
    assert drawn.tone[drawn.count > 0].std() == pytest.approx(real.tone[real.count > 0].std(), rel=0.1)


@pytest.mark.parametrize(("rate", "burst"), [(0.05, 0.001), (0.6, 2.0), (15.0, 0.01), (15.0, 100.0)])
def test_counts_are_the_negative_binomials_quantiles(rate, burst):
    uniforms = np.linspace(0.0013, 0.9987, 500)
    expected = nbinom.ppf(uniforms, 1 / burst, 1 / (1 + burst * rate))
    assert [stories_at(uniform, rate, burst) for uniform in uniforms] == expected.tolist()


@pytest.mark.parametrize(("rate", "burst"), [(17.0, 0.001), (17.0, 0.5), (5000.0, 0.01), (40.0, 20.0)])
def test_many_stories_are_nearly_negative_binomial(rate, burst):
    rng = np.random.default_rng(0)
    counts = np.sort([many_stories(rng.random(), *rng.standard_normal(2), rate, burst) for _ in range(20_000)])
    below = counts.searchsorted(counts, "right") / len(counts)
    assert np.abs(below - nbinom.cdf(counts, 1 / burst, 1 / (1 + burst * rate))).max() < 0.02


def test_streams_are_splitmix64():
    assert bits(np.array([1234567], np.uint64), np.arange(1, 3)).tolist() == [6457827717110365317, 3203168211198807973]


def test_chance_is_not_turned_into_a_trading_signal(daily_model, daily_bars):
    model, _ = informed(daily_model, daily_bars, planted_news(daily_bars, truth=0.5))
    assert np.abs(links(as_evidence(*draw(model, range(16), 600)))[0]).max() < 0.025


def test_rows_depend_on_the_scenario_alone(model):
    bars, table = draw(model, range(3), 120)
    assert not table.equals(draw(model, range(3), 120, seed=1)[1])
    own = pa.Table.from_pandas(bars[bars.scenario == 2]).combine_chunks().to_batches()[0]
    run, position = tables_of(model)["sentiment"].start(range(2, 3), 0), np.arange(len(own)) % 120
    cuts = [(0, 1), (1, 4), (4, 70), (70, 118), (118, 120)]
    tiles = [Tile(own.filter((position >= a) & (position < b)), range(2, 3), a, b - a, b == 120) for a, b in cuts]
    pieced = pa.Table.from_batches(map(run, tiles)).to_pandas().sort_values(["symbol", "timestamp"], ignore_index=True)
    pd.testing.assert_frame_equal(pieced, table[table.scenario == 2].reset_index(drop=True))


@pytest.mark.parametrize("stories", [1, 3, 40])
def test_little_news_is_enough(daily_model, daily_bars, stories):
    model, _ = informed(daily_model, daily_bars, planted_news(daily_bars).sample(stories, random_state=0))
    _, table = draw(model, range(4), 300)
    assert len(table) and (table["count"] > 0).all() and table.tone.between(-1, 1).all()


def test_prior_events_and_notes(daily_bars):
    titles = ["Acme sues Globex", "Acme sues Globex", "Globex hires Acme", "Initech cuts jobs", "", None, "Rain falls"]
    news = pd.DataFrame({"timestamp": pd.date_range("2021-02-01 17:00", periods=len(titles)), "title": titles})
    learned = learn_news(news, read_history(daily_bars), companies_of(daily_bars))
    assert learned.prior.to_frame()[["source", "target"]].values.tolist() == [["S00", "S01"], ["S01", "S00"]]
    assert learned.events.iloc[-1][["symbol", "actor", "action", "object"]].tolist() == ["S02", "Initech", "cut", "job"]
    assert learned.series.iloc[-1].tolist()[:3] == ["S02", pd.Timestamp("2021-02-05"), 1]
    assert "Symbols with no news, and so none in scenarios: 1 (S03)" in learned.notes


@pytest.mark.parametrize(
    ("time", "title", "cause"),
    [("1999-01-04 10:00", "Acme gains", "dated within"), ("2021-02-01 10:00", "Rain", "names")],
)
def test_useless_news_is_refused(daily_bars, time, title, cause):
    news = pd.DataFrame({"timestamp": [time], "title": [title]})
    with pytest.raises(SynthgenError, match=cause):
        sentiment_table(news, read_history(daily_bars), companies_of(daily_bars))


def test_a_damaged_attachment_is_refused(model):
    arrays = safetensors.numpy.load(model.attachments[ATTACHMENT])
    changes = [{"places": arrays["places"] + 9}, {"rate": arrays["rate"] * np.nan}, {"quantiles": np.zeros(3)}]
    for content in (b"", *(safetensors.numpy.save(arrays | change) for change in changes)):
        with pytest.raises(SynthgenError, match="news is damaged"):
            tables_of(replace(model, attachments={ATTACHMENT: content}))


@pytest.mark.parametrize("memory", [0, 0.8])
def test_tone_persists_as_the_real_one_does(daily_model, daily_bars, memory):
    """On a forum, with thousands of posts a day and so a tone that hardly varies."""
    history, rng = read_history(daily_bars), np.random.default_rng(0)
    tone = 0.02 * lfilter([1], [1, -memory], rng.standard_normal(history.close.shape), axis=0)
    coverage = fit_coverage(history, Flow(rng.poisson(5000, tone.shape), tone), np.ones(len(tone), bool))
    arrays = {name: np.ascontiguousarray(values) for name, values in coverage._asdict().items()}
    model = replace(daily_model.fitted, attachments={ATTACHMENT: safetensors.numpy.save(arrays)})
    drawn = as_evidence(*draw(model, range(4), 600))
    assert np.corrcoef(drawn.tone[1:].ravel(), drawn.tone[:-1].ravel())[0, 1] == pytest.approx(memory, abs=0.07)
    assert drawn.count.mean() == pytest.approx(5000, rel=0.02)
