import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import pandas as pd
import pyarrow as pa
import pytest

import synthgen
from synthgen import Controls, Shock, SynthgenError
from synthgen.cli.demo import fit_once
from synthgen.cli.drawing import choose_scenarios, read_controls
from synthgen.market import read_history
from synthgen.market.sample import sample_path
from synthgen.sampling.layout import BLOCK
from synthgen.security.keys import make_keys
from tests.commands import command, refusal, snapshot, succeed

SIZE = ("--scenarios", 2, "--bars", 30)


def streamed(*arguments):
    return pa.ipc.open_stream(subprocess.check_output(command("stream", *arguments))).read_pandas()


def imported_by(*arguments):
    traced = [sys.executable, "-X", "importtime", *command(*arguments)[1:]]
    lines = subprocess.run(traced, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.split("|")[-1].strip() for line in lines}


def test_help_loads_no_heavy_library():
    assert imported_by("--help") & {"typer", "numpy", "pyarrow", "pandas", "numba", "torch", "codecarbon"} == {"typer"}


def test_generate_loads_no_needless_library(model_folder, tmp_path):
    make_keys(tmp_path)
    loaded = imported_by("generate", model_folder, "--out", tmp_path / "run", *SIZE, "--encrypt", tmp_path)
    assert loaded & {"numba", "pandas", "pyarrow.compute", "torch", "pyspark", "sklearn", "rdflib"} == {"numba"}


def test_the_demo_does_the_whole_job_and_keeps_its_model(tmp_path):
    first = succeed("demo", "--out", tmp_path, "--effort", 0.01)
    assert "Fitted gnn-lstm to 5 symbols" in first
    assert "Wh (" in first
    assert str(next(tmp_path.glob("reports/*.html"))) in first
    manifest = synthgen.verify(tmp_path).manifest
    assert manifest["rows"] >= 1_000_000
    assert fit_once(read_history(sample_path()), tmp_path, effort=1).digest == manifest["model_digest"]


def test_the_version_is_shown():
    assert succeed("--version") == f"synthgen {version('synthgen')}\n"


def test_fit_takes_a_graph_and_reports_its_energy(daily_bars, tmp_path):
    daily_bars.to_csv(tmp_path / "bars.csv", index=False)
    (tmp_path / "edges.csv").write_text("source,target\nS00,S02\n")
    arguments = "fit", "~/bars.csv", "--out=~/model", "--graph=~/edges.csv", "--model", "hawkes", "--json"
    summary = json.loads(succeed(*arguments, env=os.environ | {"HOME": str(tmp_path)}))
    assert (summary["kind"], len(summary["symbols"]), summary["energy"]["kwh"] > 0) == ("hawkes", 4, True)
    assert synthgen.load(tmp_path / "model").graph.to_frame()[["source", "target"]].values.tolist() == [["S00", "S02"]]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda bars: bars.drop(columns=["open", "high", "low", "close"]), "close"),
        (lambda bars: bars.groupby("symbol").head(20), "short"),
        (lambda bars: bars.assign(open=5.0, high=5.0, low=5.0, close=5.0), "constant"),
    ],
)
def test_fit_refuses_bad_history(daily_bars, tmp_path, spoil, cause):
    spoil(daily_bars).to_parquet(tmp_path / "bars.parquet")
    assert cause in refusal("fit", "bars.parquet", "--out", "model", cwd=tmp_path)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("arguments", [("fit", "absent.csv"), ("demo",)])
@pytest.mark.parametrize("out", [".", "mine.txt/below"])
def test_a_bad_out_is_refused_before_any_training(tmp_path, arguments, out):
    (tmp_path / "mine.txt").write_text("mine")
    message = refusal(*arguments, "--out", out, cwd=tmp_path)
    assert ("empty folder" if out == "." else "Cannot write") in message
    assert snapshot(tmp_path) == {"mine.txt": b"mine"}


def test_generate_passes_on_its_start_and_stress(daily_model, daily_bars, model_folder, tmp_path):
    daily_bars.to_parquet(tmp_path / "bars.parquet")
    start = ("--history", "bars.parquet", "--start", "2022-06-01")
    stress = ("--volatility", 2, "--correlation", 0.5, "--drift", 0, "--shock", "S01:3:-0.2", "--shock", "S02:4:0.1")
    output = succeed(
        "generate", model_folder, "--out", "run", *SIZE, "--seed", 5, *start, *stress, "--json", cwd=tmp_path
    )
    controls = Controls(False, 2, 0.5, 0, (Shock("S01", 3, -0.2), Shock("S02", 4, 0.1)))
    expected = daily_model.started_from(daily_bars, "2022-06-01").generate(2, 30, 5, controls)
    pd.testing.assert_frame_equal(synthgen.load(tmp_path / "run"), expected)
    assert expected.timestamp[0] == pd.Timestamp("2022-06-02")
    assert json.loads(output)["rows"] == 240


def test_a_terminal_gets_a_progress_bar_and_stdout_the_summary(model_folder, tmp_path):
    screen, terminal = pty.openpty()
    arguments, shown = command("generate", model_folder, "--out", tmp_path, *SIZE), b""
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=terminal, text=True, env=environment) as process:
        os.close(terminal)
        with os.fdopen(screen, "rb", 0) as lines, suppress(OSError):  # how Linux ends a terminal's output
            while more := lines.read(4096):  # a terminal that nobody reads fills up, and stops the run
                shown += more
        summary = process.stdout.read()
    assert (process.returncode, b"Generating" in shown) == (0, True)
    assert "240 rows" in summary
    assert "Energy" in summary


def test_a_dry_run_writes_nothing(model_folder, tmp_path):
    size = ("--scenarios", 2_000_000_000, "--bars", 100_000)
    estimate = json.loads(succeed("generate", model_folder, "--out", tmp_path / "run", *size, "--dry-run", "--json"))
    assert estimate["rows"] == 2_000_000_000 * 100_000 * 4
    assert 4 < estimate["bytes"] / estimate["rows"] < 48
    assert min(estimate["seconds"], estimate["kwh"]) > 1
    assert not list(tmp_path.iterdir())


def test_generate_refuses_a_damaged_model(model_folder, tmp_path):
    model = shutil.copytree(model_folder, tmp_path / "model")
    next(model.glob("*.safetensors")).write_bytes(b"cut")
    assert "damaged" in refusal("generate", model, "--out", tmp_path / "run", *SIZE)
    assert not (tmp_path / "run").exists()


def test_generate_refuses_a_reading_option_that_it_would_ignore(model_folder, tmp_path):
    assert "Give them to fit" in refusal("generate", model_folder, "--out", tmp_path, *SIZE, "--calendar", "XLON")


def test_verify_exits_0_only_for_a_whole_dataset(daily_dataset, tmp_path):
    copy = shutil.copytree(daily_dataset.folder.local, tmp_path / "copy")
    assert "48,000 rows" in succeed("verify", copy)
    (copy / "bars/part-00002.parquet").unlink()
    assert "part-00002.parquet is missing" in refusal("verify", copy)


def test_export_writes_the_chosen_scenarios(daily_dataset, tmp_path):
    arguments = "export", daily_dataset.folder.local, "--format", "wide", "--scenario", "7-8", "--bars", 9, "--out"
    assert "on a disk" in refusal(*arguments, "s3://bucket/csv", cwd=tmp_path)
    succeed(*arguments, ".", cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["scenario-07", "scenario-08"]
    assert pd.read_parquet(tmp_path / "scenario-08/close.parquet").shape == (9, 4)


def test_a_dataset_and_its_model_stream_the_same_bars(daily_dataset, model_folder):
    pd.testing.assert_frame_equal(streamed(daily_dataset.folder.local), synthgen.load(daily_dataset.folder.local))
    choice = ("--scenario", 3, "--scenario", "15-16", "--bars", 100, "--interval", "1W")
    weekly = streamed(daily_dataset.folder.local, *choice)
    pd.testing.assert_frame_equal(streamed(model_folder, "--seed", 1, *choice), weekly)
    assert weekly.volume.sum() == daily_dataset.read([3, 15, 16], 100).to_pandas().volume.sum()
    assert weekly.timestamp.nunique() in (20, 21)
    assert "already drawn" in refusal("stream", daily_dataset.folder.local, "--volatility", 2)


def test_a_stream_stops_cleanly_when_its_reader_does(model_folder):
    endless = command("stream", model_folder, "--scenarios", 10**9, "--bars", 1000)
    with subprocess.Popen(endless, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert len(pa.ipc.open_stream(process.stdout).read_next_batch()) == BLOCK * 4 * 1000
        process.stdout.close()
        assert (process.wait(timeout=600), process.stderr.read()) == (0, b"")


def test_a_symbol_with_colons_can_be_shocked():
    assert read_controls(False, 1, 1, None, ["NYSE:IBM:2:-0.1"]).shocks == (Shock("NYSE:IBM", 2, -0.1),)
    with pytest.raises(SynthgenError, match="SYMBOL:BAR:MOVE"):
        read_controls(False, 1, 1, None, ["IBM:-20%"])


@pytest.mark.parametrize("text", ["x", "5-2", "10", "-1", "0-9999999999"])
def test_bad_scenario_numbers_are_refused(text):
    with pytest.raises(SynthgenError, match="0 to 9"):
        choose_scenarios([text], 1, 10)
