"""The jobs, on the local engine. tests/clusters runs them on Spark."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest

import synthgen
from synthgen.api.staging import learn_model
from synthgen.api.training import Training
from synthgen.cli import jobs, main
from synthgen.dataset.verify import verify
from synthgen.errors import SynthgenError
from synthgen.market import ReadOptions
from synthgen.models import training
from synthgen.models.fitted import FittedModel
from synthgen.security.keys import DataKey, make_keys
from synthgen.storage import Folder
from tests.commands import snapshot
from tests.knowledge.companies import simulated_companies, simulated_ratings, simulated_reports
from tests.news.planted import NAMES, planted_news
from tests.pipeline.inputs import by_time, cluster, counts, dirty_market

PLAN = "--scenarios", 3, "--bars", 50, "--seed", 7, "--model", "hawkes"
SELECT = 'SELECT ?symbol { ?stock sg:ticker ?symbol FILTER (?symbol != "S01") }'


@pytest.fixture
def job(monkeypatch, capsys):
    """Runs a job, or for None a command, in this process. Gives what it printed, or the message it failed with."""
    monkeypatch.setattr("gc.freeze", lambda: None)

    def run(name, *arguments):
        where = ["--engine", "local", "--workers", "1"] if name else []
        monkeypatch.setattr(sys, "argv", ["job", *map(str, arguments), *where])
        with pytest.raises(SystemExit) as ended:
            jobs.run(name) if name else main()
        return ended.value.code or capsys.readouterr().out

    return run


@pytest.fixture
def source(tmp_path):
    by_time(dirty_market()).to_csv(tmp_path / "bars.csv", index=False)
    return tmp_path / "bars.csv"


@pytest.mark.parametrize(("symbols", "options"), [(6, ()), (18, ("--piece-bars", 600, "--fdr", 0.05))])
def test_the_graph_job_writes_what_the_graph_command_does(tmp_path, job, symbols, options):
    dirty_market(symbols, 1200).to_parquet(source := tmp_path / "bars.parquet")
    job(None, "graph", source, "--out", tmp_path / "local.csv", *options)
    expected = (tmp_path / "local.csv").read_text()
    assert len(expected.splitlines()) > symbols / 3
    assert f"bars of {symbols} symbols" in job("events", source, "--out", tmp_path / "events")
    for given in (tmp_path / "events", source)[: 1 if options else 2]:
        assert "edges between" in job("graph", given, "--out", tmp_path / "edges.csv", *options)
        assert (tmp_path / "edges.csv").read_text() == expected
    assert not (tmp_path / "edges.csv.work").exists()
    assert "already an input" in job("graph", source, "--out", source)


def test_the_pipeline_gives_the_bars_of_fit_and_generate(tmp_path, job, source):
    manifest = json.loads(job("pipeline", source, "--out", out := tmp_path / "out", *PLAN, "--json"))
    synthgen.fit(source, "hawkes").write(tmp_path / "local", 3, 50, 7, workers=1)
    assert snapshot(out / "bars") == snapshot(tmp_path / "local/bars") != {}
    verify(out)
    stages = manifest["energy"]["stages"]
    assert [stage["stage"] for stage in stages] == ["events", "graph", "fit", "generate"]
    assert all(stage["kwh"] > 0 for stage in stages)
    assert list(snapshot(out / "work")) == ["pipeline.json"]

    assert "already there" in job("pipeline", source, "--out", out, *PLAN)
    assert "another run" in job("pipeline", source, "--out", out, *PLAN, "--seed", 8)
    assert "other options" in job("pipeline", source, "--out", out, *PLAN, "--no-splits")
    assert "other files" in job("pipeline", source, "--out", tmp_path / "local", *PLAN)
    assert "0 scenarios" in job("pipeline", source, "--out", tmp_path / "new", *PLAN, "--scenarios", 0)
    assert not (tmp_path / "new").exists()


def assert_as_fit_and_generate(job, source, *options):
    """The same model, and so the same tables."""
    job("pipeline", source, "--out", "out", *PLAN, *options)
    job(None, "fit", source, "--out", "model", *PLAN[-2:], *options)
    piped, local = FittedModel.load("out/model"), synthgen.load("model")
    assert (piped.digest, piped.attachments) == (local.fitted.digest, local.fitted.attachments)
    assert counts(piped.notes) == counts(local.notes)
    local.write("local", 3, 50, 7, workers=1)
    assert snapshot(Path("out"), "*/*.parquet") == snapshot(Path("local"), "*/*.parquet")
    return piped


@pytest.mark.xdist_group("news")  # where the parser is already loaded
def test_tables_news_and_a_query_give_what_they_give_fit(tmp_path, job, source, monkeypatch):
    monkeypatch.chdir(tmp_path)
    symbols = sorted(set((bars := dirty_market().drop_duplicates(["symbol", "timestamp"])).symbol))
    news = planted_news(bars, rate=0.05).assign(title=lambda rows: rows.title + ", says Acme")
    tables = {
        "companies": simulated_companies(symbols).assign(Company=NAMES),
        "fundamentals": simulated_reports(bars, months=3),
        "esg": simulated_ratings(symbols),
        "news": news,
    }
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    options = "--select", SELECT, *(f"--{name}={name}.csv" for name in tables)
    model = assert_as_fit_and_generate(job, source, *options)
    assert model.symbols == ("S00", "S02", "S03", "S04", "S05")
    assert len(model.graph.source)
    assert {path.parent.name for path in tmp_path.glob("out/*/*.parquet")} == {"bars", *list(tables)[1:3], "sentiment"}
    news[1:].to_csv("news.csv", index=False)
    assert "changed input" in job("pipeline", source, "--out", "out", *PLAN, *options)


@pytest.mark.parametrize("options", [(), ("--graph", "edges.csv")])
def test_a_new_listing_is_left_out_and_a_graph_taken_as_by_fit(tmp_path, job, source, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    Path("edges.csv").write_text("source,target\nS05,S00\n")
    listing = dirty_market().query("symbol == 'S03'").tail(0 if options else 15).assign(symbol="NEW")
    pd.concat([dirty_market(), listing]).to_csv(source, index=False)
    assert len(assert_as_fit_and_generate(job, source, *options).symbols) == 6


def test_strategies_reach_the_fit_and_a_faulty_one_fails_before_the_graph(tmp_path, job, source, monkeypatch):
    """Training a network would take long, so the quick model is fitted."""
    given, fit_model = [], training.fit_model
    monkeypatch.setattr(
        training,
        "fit_model",
        lambda bars, _, further, **rest: given.extend(further) or fit_model(bars, "hawkes", **rest),
    )
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("def faulty(past):\n    return 1 / 0\n")
    arguments = "pipeline", source, "--out", "out", *PLAN[:6], "--strategy", "reversal"
    assert "not calibrated" in job(*arguments, "--model", "hawkes")
    assert not Path("out").exists()
    assert "ZeroDivisionError" in job(*arguments, "--strategy", "mine.py:faulty")
    assert not Path("out/work/pipeline/graph.json").exists()
    assert "900 rows" in job(*arguments)
    assert len(given) == 1


def test_a_stopped_run_keeps_its_stages_encrypted_and_carries_on(tmp_path, source, monkeypatch):
    make_keys(tmp_path / "keys")
    key, out = DataKey.load(tmp_path / "keys"), tmp_path / "out"

    def learn():
        return learn_model([str(source)], ReadOptions(), Training("hawkes"), cluster(out), key)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Training, "fit", lambda *_, **__: (_ for _ in ()).throw(KeyboardInterrupt))
        learn()
    kept = snapshot(out / "work")
    assert any(name.endswith(".parquet") for name in kept)
    assert not any(b"S03" in content[:2000] + content[-2000:] for content in kept.values())
    assert len(learn().graph.source) > 0
    logs = [json.loads(log) for log in snapshot(out / "logs/energy").values()]
    assert sorted(log["stage"] for log in logs) == ["events", "fit", "fit", "graph"]
    with pytest.raises(SynthgenError, match="encrypted"):
        FittedModel.load(out / "model")


def test_the_fit_takes_a_bounded_sample_and_the_graph_all_bars(tmp_path, source):
    """S03 ends before the sample begins."""
    frame = dirty_market()
    frame[(frame.symbol != "S03") | (frame.timestamp < "2002-06")].to_csv(source, index=False)
    model = learn_model([str(source)], ReadOptions(), Training("hawkes"), cluster(tmp_path / "o"), sample_rows=6 * 200)
    assert model.symbols == ("S00", "S01", "S02", "S04", "S05")
    assert any("last 200" in note for note in model.notes)
    whole = synthgen.fit(source, "hawkes").graph.to_frame().query("source != 'S03' and target != 'S03'")
    assert model.graph.to_frame().to_numpy().tolist() == whole.to_numpy().tolist() != []
    chosen = Training("hawkes", select=SELECT.replace("!=", "<="))
    model = learn_model([str(source)], ReadOptions(), chosen, cluster(tmp_path / "two"), sample_rows=2 * 200)
    assert (model.symbols, sum("last 200" in note for note in model.notes)) == (("S00", "S01"), 1)


def test_every_location_may_be_in_s3(job, source, s3):
    Folder.at(s3).write("bars.csv", source.read_bytes())
    assert "900 rows" in job("pipeline", f"{s3}/bars.csv", "--out", f"{s3}/out", *PLAN)
    assert list(Folder.at(s3).files("out/work")) == ["out/work/pipeline.json"]
    assert "900 rows" in job("generate", f"{s3}/out/model", "--out", f"{s3}/more", *PLAN[:6])
    job("graph", f"{s3}/bars.csv", "--out", f"{s3}/edges.csv")
    job("pipeline", source, "--out", out := source.with_name("out"), *PLAN, "--graph", f"{s3}/edges.csv")
    assert FittedModel.load(out / "model").graph == FittedModel.load(f"{s3}/out/model").graph
