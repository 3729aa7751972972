import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.cli.dry_run import Terms, read_duration, read_terms, report
from synthgen.dataset import sizing
from synthgen.dataset.estimate import Estimate, estimate, makespan
from synthgen.dataset.job import Job
from synthgen.dataset.shards import measure
from synthgen.dataset.sizing import bytes_per_row, read_size, scenarios_for
from synthgen.dataset.writer import write_dataset
from synthgen.engines import open_engine
from synthgen.errors import SynthgenError
from synthgen.sampling.controls import Controls
from synthgen.storage import Folder
from tests.commands import succeed
from tests.pages import blocks


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(sizing, "SAMPLE_ROWS", 500_000)


@pytest.mark.parametrize("options", [{}, {"layout": "compact"}, {"indicators": ["rsi"]}])
def test_bytes_are_those_of_the_real_run(daily_model, tmp_path, options):
    job, engine = Job.of(daily_model.fitted, 700, 300, **options), open_engine("local", 1)
    dataset, _ = write_dataset(job, tmp_path, engine)
    assert job.plan.rows * bytes_per_row(job) == pytest.approx(dataset.manifest["bytes"], rel=0.1)


def test_bytes_allow_for_prices_that_wander(daily_model, monkeypatch):
    """Growth spreads prices over more ticks than the first bars show."""
    monkeypatch.setattr(sizing, "SAMPLE_ROWS", 3_200_000)
    job = Job.of(daily_model.fitted, 16, 100_000, controls=Controls(volatility=0.2, drift=0.015))
    rows, sizes = zip(*measure(job, 0), strict=True)
    assert sizes[0] / rows[0] < 0.94 * sum(sizes) / sum(rows)
    assert bytes_per_row(job) == pytest.approx(sum(sizes) / sum(rows), rel=0.05)


def test_a_size_chooses_the_scenarios_and_a_begun_run_keeps_its_own(daily_model, tmp_path):
    job, engine = Job.of(daily_model.fitted, 1, 300), open_engine("local", 1)
    scenarios = scenarios_for("5MB", job)
    dataset, _ = write_dataset(job.resized(scenarios + 1), tmp_path, engine)
    assert dataset.manifest["bytes"] == pytest.approx(5e6, rel=0.1)
    assert (scenarios_for("5 mb", job), scenarios_for("5MB", job, Folder.at(tmp_path))) == (scenarios, scenarios + 1)
    for size, cause in {"1kB": "fewer bars", "5PB": "more bars", "lots": "Cannot read"}.items():
        with pytest.raises(SynthgenError, match=cause):
            scenarios_for(size, job)


def test_sizes_times_and_prices_are_read():
    assert list(map(read_size, ["1PB", "1.5 tb", "2GiB", "40M", "512"])) == [1e15, 1.5e12, 2**31, 4e7, 512]
    assert list(map(read_duration, ["90m", "1h 30min", "1.5D"])) == [5400, 5400, 129_600]
    for wrong in ({"deadline": "12"}, {"price_kwh": -1.0}, {"grams_per_kwh": float("nan")}):
        with pytest.raises(SynthgenError):
            read_terms(**wrong)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 30), min_size=1, max_size=5), st.integers(1, 200), st.integers(1, 9))
def test_the_makespan_is_that_of_playing_out_every_task(ready, tasks, seconds):
    free, ends = list(ready), []
    for task in range(tasks):
        ends.append(min(free) + (seconds if task < tasks - 1 else 1))
        free[free.index(min(free))] = ends[-1]
    assert makespan(ready, tasks, seconds, 1) == max(ends)


def test_a_deadline_needs_whole_rounds_of_tasks():
    found = Estimate(1, 1, 1, 1, 1, "estimated", workers=8, nodes=2, tasks=1000, task_seconds=60, start_up_seconds=10)
    assert [found.nodes_within(seconds) for seconds in (69, 70, 189, 610, 10**9)] == [None, 250, 125, 25, 1]


def test_costs_follow_the_prices(daily_model, tmp_path, capsys):
    job, terms = Job.of(daily_model.fitted, 16, 50), Terms(0.3, 2, 20, 100, deadline=3600)
    for prices, as_json in ((terms, True), (replace(terms, deadline=0.001), False)):
        report(job, open_engine("local", 1), prices, as_json, Folder.at(tmp_path / "run"), 0)
    first, text = capsys.readouterr().out.split("\n", 1)
    answer = json.loads(first)
    assert answer["cost"] == pytest.approx(0.3 * answer["kwh"] + 2 * answer["seconds"] / 3600)
    assert answer["storage_cost_a_month"] == pytest.approx(20 * answer["bytes"] / 1e12)
    assert (answer["co2_kg"], answer["nodes_for_deadline"]) == (pytest.approx(answer["kwh"] / 10), 1)
    assert "out of reach" in text
    assert not list(tmp_path.iterdir())


def test_a_device_is_sampled_too(daily_model):
    job = Job.of(daily_model.fitted, 16, 300)
    kernel, device = (estimate(replace(job, device=name), open_engine("local", 1)) for name in ("cpu", "torch-cpu"))
    assert (device.rows, device.bytes) == (kernel.rows, kernel.bytes)
    assert device.kwh > 0


def test_the_example_in_the_docs(model_folder, tmp_path):
    """Petabytes, answered from a sample."""
    example = blocks("energy.md", "sh")[0].split()
    names = {"model": model_folder, "big": tmp_path / "big"}
    lines = succeed(*(names.get(word, word) for word in example[1:]), "--workers", 1).splitlines()
    assert [line.split()[0] for line in lines] == ["Rows", "Size", "Time", "Energy", "Cost", "Deadline", "Nothing"]
    assert "PB" in lines[1]
    assert not list(tmp_path.iterdir())
