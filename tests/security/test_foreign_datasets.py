"""A stranger's dataset has right checksums, whatever its files name."""

import json
import os
from dataclasses import replace

import pytest

from synthgen import SynthgenError
from synthgen.dataset.reader import Dataset
from tests.commands import snapshot
from tests.security.user import forge, run, shard


@pytest.mark.parametrize("name", [shard(0), "bars", "graph.json", "index", "manifest.json"])
def test_a_link_out_of_the_folder_is_not_followed(plain, tmp_path, name):
    (plain / name).rename(tmp_path / "outside")
    (plain / name).symlink_to(tmp_path / "outside")
    for arguments in ("verify", plain), ("export", plain, "--out", tmp_path / "out", "--format", "wide"):
        with pytest.raises(SynthgenError, match="leads outside"):
            run(*arguments)


@pytest.mark.parametrize("name", [shard(0), "graph.ttl", "manifest.json"])
def test_a_pipe_is_not_waited_for(plain, name):
    (plain / name).unlink()
    os.mkfifo(plain / name)
    with pytest.raises(SynthgenError, match=name):
        run("verify", plain)


def test_a_path_in_the_index_or_the_manifest_is_not_followed(plain, encrypted):
    forge(plain, tables=["bars", "../encrypted/bars"])
    with pytest.raises(SynthgenError, match=r"outside|damaged"):
        Dataset.open(plain).table("../encrypted/bars")
    root = json.loads((encrypted / "index/root.json").read_text())
    (encrypted / "index/root.json").write_text(json.dumps(root | {"../plain/graph.json": root["graph.json.sealed"]}))
    forge(encrypted)
    with pytest.raises(SynthgenError, match="leads outside"):
        run("verify", encrypted)


@pytest.mark.parametrize("edge", [{"source": [9], "target": [0]}, {"source": [0], "target": [-1]}])
def test_an_edge_outside_the_market_is_refused(plain, edge):
    graph = json.loads((plain / "graph.json").read_text()) | edge | {"weight": [1], "p_value": [1]}
    (plain / "graph.json").write_text(json.dumps(graph))
    forge(plain, ["graph.json"])
    with pytest.raises(SynthgenError, match=r"graph\.json"):
        assert Dataset.open(plain).graph


@pytest.mark.parametrize("change", [{"zone": "dateutil/../../outside"}, {"step": 0}, {"week": 7}])
def test_an_odd_calendar_is_refused(plain, change):
    forge(plain, calendar=Dataset.open(plain).manifest["calendar"] | change)
    with pytest.raises(SynthgenError, match="damaged"):
        assert Dataset.open(plain).calendar


def test_symbols_that_look_like_paths_stay_in_the_export(daily_model, tmp_path):
    fitted, symbols = daily_model.fitted, ("../../up", str(tmp_path / "absolute"), "..", "a\\..\\b\0")
    replace(fitted, graph=replace(fitted.graph, symbols=symbols)).save(tmp_path / "model")
    run("generate", tmp_path / "model", "--out", tmp_path / "data", "--scenarios", 1, "--bars", 5, "--workers", 1)
    before = snapshot(tmp_path)
    run("export", tmp_path / "data", "--out", tmp_path / "a/b/out", "--format", "backtrader")
    written = snapshot(tmp_path).keys() - before.keys()
    assert len(written) >= len(symbols)
    assert all(name.startswith("a/b/out/") for name in written)


def test_a_graph_that_imports_a_file_reads_nothing(plain, tmp_path):
    (outside := tmp_path / "outside.ttl").write_text('<urn:a> <urn:b> "from outside" .')
    with (plain / "graph.ttl").open("a") as graph:
        graph.write(f"\n<urn:x> <http://www.w3.org/2002/07/owl#imports> <{outside.as_uri()}> .\n")
    forge(plain, ["graph.ttl"])
    assert "from outside" not in run("query", plain, "SELECT ?o { <urn:a> ?p ?o }")
