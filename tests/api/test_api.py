import subprocess
import sys

import pandas as pd
import pytest

import synthgen
from synthgen import Controls, SynthgenError
from tests.commands import snapshot


def test_a_frame_a_folder_and_a_stream_hold_the_same_bars(daily_model, daily_dataset):
    frame = daily_model.generate(40, 300, seed=1)
    assert list(frame.columns) == ["scenario", "symbol", "timestamp", "open", "high", "low", "close", "volume"]
    assert len(frame) == 40 * 300 * 4
    pd.testing.assert_frame_equal(synthgen.load(daily_dataset.folder.local), frame)
    pd.testing.assert_frame_equal(daily_model.stream(40, 300, seed=1).read_pandas(), frame)
    pd.testing.assert_frame_equal(
        synthgen.load(daily_dataset.folder.local, range(3)), daily_model.generate(3, 300, seed=1)
    )


def test_a_loaded_model_draws_what_the_fitted_one_did(daily_model, model_folder):
    frame = synthgen.load(model_folder).generate(2, 50, seed=7)
    pd.testing.assert_frame_equal(frame, daily_model.generate(2, 50, seed=7))
    assert not frame.equals(daily_model.generate(2, 50, seed=8))
    assert not frame.equals(daily_model.generate(2, 50, seed=7, controls=Controls(volatility=2)))


@pytest.mark.parametrize("arguments", [(2, 2.5), ("2", 5), (2, 5, None)])
def test_sizes_and_seeds_are_whole_numbers(daily_model, arguments):
    with pytest.raises(SynthgenError, match="whole number"):
        daily_model.generate(*arguments)


@pytest.mark.parametrize("setting", [{"effort": 0}, {"effort": float("nan")}, {"seed": -1}])
def test_fit_refuses_what_its_command_does(daily_bars, setting):
    with pytest.raises(SynthgenError, match="Cannot fit with"):
        synthgen.fit(daily_bars, **setting)


def test_evaluate_wants_bars_rather_than_a_model(daily_bars, daily_model):
    with pytest.raises(SynthgenError, match=r"Model\.generate"):
        synthgen.evaluate(daily_bars, daily_model)


def test_fit_is_metered(daily_model):
    assert daily_model.fit_energy["kwh"] > 0


def test_a_frame_too_large_for_memory_is_refused(daily_model):
    with pytest.raises(SynthgenError, match=r"Model\.write"):
        daily_model.generate(1_000_000_000, 1000)


def test_a_script_with_no_main_guard_gets_the_same_files_from_two_workers(daily_model, model_folder, tmp_path):
    """Also: generation loads neither torch nor pyspark, and this process, which has used torch, agrees with it."""
    for name in ("torch", "pyspark"):  # found first by the script and by its workers
        (tmp_path / f"{name}.py").write_text("import os; os._exit(3)")
    (tmp_path / "script.py").write_text(
        f"import synthgen\nprint('once')\nsynthgen.load({str(model_folder)!r}).write('two', 160, 10_000, workers=2)"
    )
    script = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert (script.returncode, script.stdout, script.stderr) == (0, "once\n", "")
    assert "torch" in sys.modules
    daily_model.write(tmp_path / "one", 160, 10_000, workers=1)
    assert snapshot(tmp_path / "one" / "bars") == snapshot(tmp_path / "two" / "bars")


def test_the_estimate_of_a_small_job_is_close(daily_model, daily_dataset):
    estimate = daily_model.estimate(40, 300, workers=1)
    assert estimate.rows == daily_dataset.plan.rows
    assert estimate.bytes == pytest.approx(daily_dataset.manifest["bytes"], rel=0.1)


def test_evaluate_takes_frames_and_returns_one(daily_bars, daily_model, tmp_path):
    scores = synthgen.evaluate(daily_bars, daily_model.generate(4, 600), report=tmp_path / "report.html")
    assert isinstance(scores, pd.DataFrame)
    assert len(scores) > 5
    assert scores.attrs["verdict"]
    assert "<html" in (tmp_path / "report.html").read_text()
