import networkx as nx
import pandas as pd
import pytest
from typer.testing import CliRunner

from synthgen.cli import app
from synthgen.errors import SynthgenError
from synthgen.influence import InfluenceGraph
from tests.influence.planted import edge_set, planted_market

BARS, PLANTED = planted_market("return", symbols=8, bars=1500, edges=3, strength=3)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BARS.to_parquet("bars.parquet")
    return tmp_path


def run(arguments):
    result = CliRunner().invoke(app, ["graph", "bars.parquet", *arguments.split()], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def edges_in(path):
    return edge_set(InfluenceGraph.read(path, sorted(set(BARS.symbol))))


def test_it_writes_the_edges_and_everything_else_asked_for(folder):
    source, target = min(PLANTED)
    printed = run(f"--out out/e.csv --verdicts v.csv --roles r.csv --graphml g.xml --windows w --contagion {source}")
    assert list(pd.read_csv("out/e.csv")) == ["source", "target", "weight", "p_value"]
    assert edges_in("out/e.csv") == set(nx.read_graphml("g.xml").edges) == PLANTED
    assert (pd.read_csv("v.csv").verdict == "kept").sum() == 3 and len(pd.read_csv("r.csv")) == 8
    assert edges_in(f"w/{BARS.timestamp.max().date()}.csv") == PLANTED
    assert set(pd.read_csv("w/changes.csv").change) == {"stayed"}
    assert "3 edges between 8 symbols" in printed and f"{source} -> {target}" in printed
    assert "They move: return (3)" in run("--out plain.csv")
    assert (folder / "plain.csv").read_bytes() == (folder / "out/e.csv").read_bytes()


def test_it_keeps_to_a_prior_graph(folder):
    (folder / "prior.csv").write_text("source,target\n" + ",".join(min(PLANTED)))
    (folder / "sectors.csv").write_text("Symbol,Sector\nS00,Energy\nS01,")
    run("--out e.csv --prior prior.csv --only-prior --sectors sectors.csv --solver sgd")
    assert edges_in("e.csv") == {min(PLANTED)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out bars.parquet", "already an input"),
        ("--out e.csv --fdr 5", "between 0 and 1"),
        ("--out e.csv --only-prior", "no prior graph"),
        ("--out e.csv --sectors absent.csv", "Cannot read absent.csv"),
        ("--out e.csv --sectors bars.parquet", "columns symbol and sector"),
        ("--out e.csv --windows .", "not empty"),
        ("--out e.csv --windows w --window-step 0", "step of 1 or more"),
        ("--out e.csv --contagion XYZ", "no symbol 'XYZ'"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(arguments, message, folder):
    with pytest.raises(SynthgenError, match=message):
        run(arguments)
    assert [path.name for path in folder.iterdir()] == ["bars.parquet"]
