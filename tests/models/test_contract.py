"""What every kind of model promises."""

import json
import shutil

import numpy as np
import pytest

from synthgen.errors import SynthgenError
from synthgen.models.fitted import FittedModel
from synthgen.models.saving import ARRAYS, DESCRIPTION
from synthgen.sampling import layout
from synthgen.sampling.controls import Controls
from tests.models.runs import assert_valid, mean_correlation, run


def test_a_run_forty_times_history_stays_valid_and_alive(model, history):
    bars = run(model, 16, 60_000)
    assert_valid(bars)
    assert (bars.low > 0).all()
    late = bars.returns[..., -3000:]
    ratios = late.std(2) / np.diff(np.log(history.close), axis=0).std(0)
    assert 0.5 < ratios.min() < ratios.max() < 2
    assert np.mean(late == 0) < 0.15


def test_nothing_pulls_prices_toward_a_level(model):
    returns = run(model, 32, 20_000).returns[..., :19_000]

    def variance(bars):
        return returns.reshape(32, 4, -1, bars).sum(3).var((0, 2)).mean() / bars

    assert 0.85 < variance(1000) / variance(100) < 1.15
    assert 0.7 < variance(1000) / variance(1) < 1.4


def test_it_resembles_its_history(model, history):
    real, bars = np.diff(np.log(history.close), axis=0).T, run(model, 32, 1500)
    np.testing.assert_allclose(np.median(bars.returns.std(2), 0), real.std(1), rtol=0.15)
    assert mean_correlation(bars.returns) == pytest.approx(mean_correlation(real[None]), abs=0.1)
    sizes = np.abs(bars.returns) - np.abs(bars.returns).mean(2, keepdims=True)
    assert np.mean(sizes[..., 1:] * sizes[..., :-1]) / sizes.var() > 0.01
    np.testing.assert_allclose(bars.open[..., 0], np.tile(history.close[-1], (32, 1)), rtol=0.15)


def test_scenarios_neither_collapse_nor_copy_each_other(model):
    markets = run(model, 32, 2000).returns.mean(1)
    assert np.abs(np.corrcoef(markets) - np.eye(32)).max() < 0.15


def test_a_scenario_depends_on_the_seed_and_its_number_alone(model, monkeypatch):
    many = run(model, 35, 300)
    assert not np.array_equal(run(model, 1, 300, seed=2).close[0], many.close[0])
    monkeypatch.setattr(layout, "CHUNK_ROWS", 4000)
    monkeypatch.setattr(layout, "SHORT_BLOCK_ROWS", 4000)
    for count in 1, 18:
        few = run(model, count, 200)
        for name in "open", "high", "low", "close", "volume":
            np.testing.assert_array_equal(getattr(few, name), getattr(many, name)[:count, :, :200])


def test_a_saved_model_gives_the_same_bars(model, tmp_path):
    for _ in "new", "replaced":
        model.save(tmp_path / "model")
    loaded = FittedModel.load(tmp_path / "model")
    assert loaded.digest == model.digest
    assert sorted(path.name for path in tmp_path.rglob("*")) == [ARRAYS, "model", DESCRIPTION]
    assert next(loaded.batches(range(3), 100, 1)).equals(next(model.batches(range(3), 100, 1)))


@pytest.mark.parametrize("damage", ["cut", "flipped", "edited", "missing", "later"])
def test_a_damaged_model_is_refused(model_folder, tmp_path, damage):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    arrays, saved = (folder / ARRAYS).read_bytes(), json.loads((folder / DESCRIPTION).read_text())
    match damage:
        case "cut":
            (folder / ARRAYS).write_bytes(arrays[:-9])
        case "flipped":
            (folder / ARRAYS).write_bytes(arrays[:-1] + bytes([arrays[-1] ^ 1]))
        case "edited":
            (folder / DESCRIPTION).write_text(json.dumps(saved | {"last_time": "1999-01-01"}))
        case "missing":
            (folder / ARRAYS).unlink()
        case "later":
            (folder / DESCRIPTION).write_text(json.dumps(saved | {"format_version": 99}))
    with pytest.raises(SynthgenError, match="later format" if damage == "later" else "damaged"):
        FittedModel.load(folder)


@pytest.mark.parametrize("name", ["notes.txt", DESCRIPTION])
def test_saving_leaves_other_files_alone(model, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(SynthgenError, match="other than a model"):
        model.save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_horizon_past_the_last_date_is_refused(model):
    with pytest.raises(SynthgenError, match="9999"):
        model.check(3_000_000, Controls())
