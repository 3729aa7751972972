import json
import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.engines.spark import waves
from tests.clusters.programs import ROOT, launch, outcome
from tests.clusters.spark import spark_environment

pytestmark = pytest.mark.xdist_group("spark-engine")


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    code = "import pathlib, sys, tests.engines.spark_tasks as tasks; tasks.main(pathlib.Path(sys.argv[1]))"
    environment = spark_environment(SPARK_LOCAL_DIRS=folder / "scratch", OMP_NUM_THREADS="3")
    result = outcome(launch(sys.executable, "-c", code, folder, cwd=ROOT, env=environment))
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout) | {"died": (folder / "died").exists(), "log": result.stderr}


def test_every_task_runs_once_with_this_python_and_one_thread(seen):
    assert sorted(result for result in seen["results"] if isinstance(result, int)) == list(range(100))
    assert seen["results"].count([sys.executable, "1"]) == 100


def test_each_worker_loads_the_function_once(seen):
    assert len(seen["loads"]) == len(set(seen["loads"])) <= seen["workers"] == 2


def test_the_function_is_on_the_disk_only_in_encrypted_form(seen):
    assert seen["largest_scratch"] > 2_000_000
    assert not seen["leaks"]


def test_a_killed_worker_is_survived(seen):
    assert seen["died"]
    assert seen["survived"] == list(range(6))
    assert re.search(r"Spark: Lost task .*\n(?!\t)", seen["log"])  # and no stack trace


def test_a_refusal_arrives_as_it_was_raised(seen):
    assert seen["message"] == "As asked."


def test_a_failure_of_spark_itself_is_one_line(seen):
    assert re.fullmatch(r"Spark gave up: .{1,120}\. See that the master runs.*", seen["stopped"])


def test_results_come_early_and_a_billion_tasks_can_be_left(seen):
    assert seen["early"] == [0, 1, 2, 3]


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 5000), st.integers(1, 40))
def test_waves_hold_each_task_once(tasks, workers):
    parts = (
        range(first, min(first + wave.step, wave.stop)) for wave in waves(tasks, lambda: workers) for first in wave
    )
    assert [task for part in parts for task in part] == list(range(tasks))


def test_a_machine_without_java_gets_one_message(tmp_path):
    code = "import synthgen.engines; synthgen.engines.open_engine('spark').workers"
    result = outcome(launch(sys.executable, "-c", code, env={"PATH": str(tmp_path), "JAVA_HOME": ""}))
    assert "SynthgenError: Spark needs Java" in result.stderr
