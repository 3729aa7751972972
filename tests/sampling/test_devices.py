"""The GPU's code, on the CPU as "torch-cpu" and on a GPU where there is one."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch

from synthgen.dataset.job import Job
from synthgen.dataset.overlap import overlapped
from synthgen.dataset.writer import write_dataset
from synthgen.engines import open_engine
from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.market import read_history
from synthgen.models.running import TorchRun
from synthgen.models.training import fit_model
from synthgen.sampling import waves
from synthgen.sampling.controls import Controls, Shock
from tests.commands import snapshot
from tests.markets import simulated_bars

GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))
on_devices = pytest.mark.parametrize("device", ["torch-cpu", GPU])


@pytest.fixture
def model(daily_model):
    """A copy, which shares no waves with another test's."""
    return replace(daily_model.fitted)


@pytest.fixture
def narrow_waves(monkeypatch):
    monkeypatch.setattr(waves, "MOST_SCENARIOS", 48)


def fail_at_two(number):
    yield 1 / (number - 2)


def table(batches):
    return pa.Table.from_batches(list(batches))


@on_devices
@pytest.mark.parametrize("stressed", [False, True])
def test_a_device_follows_the_kernel(model, device, stressed, monkeypatch):
    monkeypatch.setattr("synthgen.sampling.sampler.WARM_UP", 5)
    controls = Controls(True, 2.0, 0.0, 3.0, (Shock(model.symbols[0], 33, -0.3),)) if stressed else None
    kernel, drawn = (table(model.batches(range(21), 40, 1, controls, device=name)) for name in ("cpu", device))
    keys = ["scenario", "symbol", "timestamp"]
    assert (drawn.schema, drawn.select(keys)) == (kernel.schema, kernel.select(keys))
    for name in ("open", "high", "low", "close", "volume"):
        # Rounding can tip a shock into the next case's map, and the two runs of that scenario then part a little.
        assert np.quantile(np.abs(drawn[name].to_numpy() / kernel[name].to_numpy() - 1), 0.8) < 1e-3


@on_devices
@pytest.mark.parametrize("wave_rows", [waves.WAVE_ROWS, 1])
def test_any_part_of_a_run_is_the_same_alone(model, device, narrow_waves, wave_rows, monkeypatch):
    monkeypatch.setattr(waves, "WAVE_ROWS", wave_rows)
    whole = table(model.batches(range(100), 5, 1, device=device))
    part = table(replace(model).batches(range(32, 70), 5, 1, device=device, out_of=100))
    assert part == whole[32 * 20 : 70 * 20]
    assert len(np.unique(whole["volume"].to_numpy().reshape(100, -1), axis=0)) == 100


@on_devices
def test_threads_share_each_wave_and_write_the_same_dataset(model, device, narrow_waves, tmp_path, monkeypatch):
    lanes, advance = [], TorchRun.advance

    def counted(run, clock, noise, *rest):
        lanes.extend([len(noise) * run.lanes] * (noise.shape[1] > 1))
        advance(run, clock, noise, *rest)

    monkeypatch.setattr(TorchRun, "advance", counted)
    for workers in (1, 3):
        job = Job.of(replace(model), 130, 6, shard_rows=800, device=device)
        dataset, _ = write_dataset(job, tmp_path / str(workers), open_engine("local", workers))
    assert lanes == [48, 48, 48] * 2
    assert (dataset.manifest["device"], dataset.plan.shards) == (device, 5)
    assert snapshot(tmp_path / "1" / "bars") == snapshot(tmp_path / "3" / "bars")


def test_a_failure_in_one_thread_stops_the_run(model):
    engine = overlapped(open_engine("local", 2), Job.of(model, 100, 6, shard_rows=400, device="torch-cpu"))
    with pytest.raises(ZeroDivisionError), engine(fail_at_two, 7) as results:
        list(results)


@on_devices
def test_a_model_trains_on_a_device(device):
    history = read_history(simulated_bars(symbols=3, bars=150))
    graph = InfluenceGraph(history.symbols, [0, 1], [1, 2], [0.5, 0.4], np.ones(2))
    model = fit_model(history, "gan", graph=graph, effort=0.01, device=device)
    returns = np.diff(np.log(table(model.batches(range(16), 150, 0))["close"].to_numpy().reshape(-1, 150)))
    assert returns.std() == pytest.approx(np.diff(np.log(history.close), axis=0).std(), rel=0.3)


def test_devices_that_cannot_work_are_refused(model, intraday_model, daily_bars, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SynthgenError, match="Cannot use CUDA"):
        fit_model(read_history(daily_bars), device="cuda")
    with pytest.raises(SynthgenError, match="no device named 'gpu'"):
        next(model.batches(range(1), 1, 0, device="gpu"))
    with pytest.raises(SynthgenError, match="CPU alone"):
        next(intraday_model.fitted.batches(range(1), 1, 0, device="torch-cpu"))
