import shlex
import subprocess
import sys

import nltk
import pandas as pd
import pytest
from typer.testing import CliRunner

from synthgen.cli import app
from synthgen.errors import SynthgenError
from synthgen.market import read_history
from synthgen.news import language
from synthgen.news.annotation import annotate
from synthgen.news.learning import learn_news, sentiment_table
from tests.news.planted import BAD, GOOD, companies_of, planted_news
from tests.pages import blocks

pytestmark = pytest.mark.xdist_group("news")
TITLES = [
    "UPDATE 1-Acme buys Globex",
    ' "Narrower loss" at Acme; costs, debt | fall ',
    "",
    "UPDATE 1-Acme buys Globex",
    "Globex " + "gains and " * 30_000,
    "Acmeの株価が急落\n二行目",
]
NEWS = pd.DataFrame({"timestamp": pd.date_range("2021-03-15 09:30", periods=6, freq="-7h", unit="us"), "title": TITLES})
COMPANIES = pd.DataFrame({"Symbol": ["S00", "S01"], "Security": ["Acme Corp", "Globex Inc."]})


def run(folder, file, *options):
    COMPANIES.to_csv(folder / "companies.csv", index=False)
    arguments = ["news", folder / file, "--companies", folder / "companies.csv", "--out", folder / "out.parquet"]
    CliRunner().invoke(app, list(map(str, [*arguments, *options])), catch_exceptions=False)
    return pd.read_parquet(folder / "out.parquet")


@pytest.mark.parametrize("file", ["news.parquet", "news.csv"])
def test_contract(tmp_path, file):
    getattr(NEWS, f"to_{file.partition('.')[2]}")(tmp_path / file, index=False)
    table = run(tmp_path, file)
    pd.testing.assert_frame_equal(table[["timestamp", "title"]], NEWS)
    assert list(map(list, table.symbols)) == [["S00", "S01"], ["S00"], [], ["S00", "S01"], ["S01"], ["S00"]]
    assert table.loc[0, ["actor", "action", "object"]].tolist() == ["Acme", "buy", "Globex"]
    assert table.sentiment.between(-1, 1).all() and table.sentiment[1] > 0 == table.sentiment[2]


def test_a_file_as_users_save_it(tmp_path):
    lines = ["My export", "", "Date;Time;Headline;Ticker", "15.03.2021;16:05;Profit jumps, again;s01", ";;;", ""]
    (tmp_path / "news.csv").write_text("\r\n".join(lines), "utf-8-sig")
    (row,) = run(tmp_path, "news.csv", "--no-events").itertuples()
    assert (str(row.timestamp), row.title, list(row.symbols)) == ("2021-03-15 16:05:00", "Profit jumps, again", ["S01"])


def test_missing_values_and_no_rows():
    gaps = pd.DataFrame({"timestamp": [pd.Timestamp("2021-03-15", tz="UTC"), None], "title": [None, "Acme wins"]})
    pd.testing.assert_frame_equal(annotate(gaps, COMPANIES).to_pandas()[["timestamp", "title"]], gaps)
    assert annotate(NEWS[:0], COMPANIES).num_rows == 0


def test_its_table_brings_another_scorer_to_the_fit(tmp_path, daily_bars):
    NEWS[:2].to_parquet(tmp_path / "news.parquet")
    run(tmp_path, "news.parquet").assign(sentiment=-0.25).to_parquet(tmp_path / "scored.parquet")
    rows = sentiment_table(tmp_path / "scored.parquet", read_history(daily_bars), companies_of(daily_bars))
    assert rows[["symbol", "count", "tone"]].values.tolist() == [["S00", 2, -0.25], ["S01", 1, -0.25]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("timestamp,price\n2021-01-04,3", (), "no column for title"),
        ("timestamp,title\n2021-01-04,a\n2021-13-45,b", (), "'2021-13-45' is not a time"),
        ("timestamp,title\n2021-01-04,a", ("--out", "news.csv"), "is an input"),
        ("timestamp,title\n2021-01-04,a", ("--train", "news.csv"), "needs a folder"),
    ],
)
def test_refusals(tmp_path, monkeypatch, content, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "news.csv").write_text(content)
    with pytest.raises(SynthgenError, match=message):
        run(tmp_path, "news.csv", *options)
    assert (tmp_path / "news.csv").read_text() == content and not (tmp_path / "out.parquet").exists()


def test_missing_language_data_gets_the_documented_commands_and_does_not_stop_a_fit(monkeypatch, daily_bars):
    monkeypatch.setattr(language, "find_spec", lambda _: None)
    monkeypatch.setattr(nltk.data, "path", [])
    monkeypatch.setattr(nltk.corpus, "verbnet", nltk.corpus.LazyCorpusLoader("verbnet", nltk.corpus.CorpusReader))
    _, *commands = blocks("news.md", "console")[0].splitlines()
    with pytest.raises(SynthgenError, match=" && ".join(commands)):
        language.check_language()
    learned = learn_news(NEWS[:2], read_history(daily_bars), companies_of(daily_bars))
    assert learned.events is None and learned.attachments and " && ".join(commands) in learned.notes[-1]


def test_the_docs_run(tmp_path, monkeypatch, capsys, daily_bars):
    monkeypatch.chdir(tmp_path)
    daily_bars.to_csv("prices.csv", index=False)
    companies_of(daily_bars).to_csv("companies.csv", index=False)
    planted_news(daily_bars, ahead=1).to_csv("headlines.csv", index=False)
    labels = [(text, label) for label, texts in ((1, GOOD), (-1, BAD)) for text in texts]
    pd.DataFrame(labels * 4, columns=["text", "label"]).to_csv("labels.csv", index=False)
    for line in "".join(blocks("news.md", "sh")).splitlines():
        app(shlex.split(line)[1:], standalone_mode=False)
    exec("".join(blocks("news.md", "python")), names := {})
    assert "events-svm" in capsys.readouterr().out and names["expected"].shape == (200, 4)
    assert pd.read_parquet("news.parquet").sentiment.corr(pd.read_parquet("scored.parquet").sentiment) > 0.5

    table, bars = pd.read_parquet("run/sentiment"), pd.read_parquet("run/bars")
    assert table.columns.tolist() == ["scenario", "symbol", "timestamp", "count", "tone"]
    assert len(table.merge(bars)) == len(table) > 1000
    script = (
        "import sys, synthgen; synthgen.load('model').write('again', 3, 50, workers=1)\n"
        "print({'spacy', 'nltk', 'torch', 'sklearn', 'gensim', 'statsmodels', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
