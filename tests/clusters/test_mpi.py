"""The MPI engine under real launchers."""

import json
import os
import sys

import pytest

from tests.clusters.programs import ROOT, launch, outcome
from tests.commands import refusal

ROUNDS = sys.executable, "-m", "tests.clusters.rounds"


def mpiexec(case, folder):
    return outcome(launch("mpiexec", "-n", 3, *ROUNDS, case, folder, cwd=ROOT))


def test_ranks_take_tasks_on_demand_and_stop_when_rank_0_leaves(tmp_path):
    result = mpiexec("sound", tmp_path)
    assert (result.returncode, result.stderr, result.stdout.count("past the engine")) == (0, "", 1)
    report = json.loads((tmp_path / "report.json").read_text())
    for name, workers in (("all", 3), ("two", 2)):
        tasks, processes = zip(*report[name], strict=True)
        assert (sorted(tasks), len(set(processes))) == (list(range(20)), workers)
    assert report["none"] == []
    assert report["stopped"]
    assert (len(report["held"]), report["held"].count(0)) == (30, 1)


@pytest.mark.parametrize("case", ["raise", "unloadable"])
def test_failures_on_other_ranks_end_all_with_one_message(tmp_path, case):
    result = mpiexec(case, tmp_path)
    assert (result.returncode, result.stderr) == (1, "as asked\n")


@pytest.mark.xdist_group("slurm")
def test_a_dead_rank_ends_the_others_where_srun_would_not(slurm, tmp_path):
    result = slurm.run("srun", "--mpi=pmi2", "-N2", "-n3", *ROUNDS, "die", tmp_path, cwd=ROOT)
    assert result.returncode
    assert result.stderr.count("synthgen: Rank 2 died") == 1


@pytest.mark.xdist_group("slurm")
def test_srun_without_pmi_is_refused_once(slurm, model_folder, tmp_path):
    arguments = "generate", model_folder, "--out", tmp_path / "run", "--scenarios", 1, "--bars", 1, "--engine", "mpi"
    result = slurm.run("srun", "--kill-on-bad-exit", "-N2", "-n3", "synthgen", *arguments)
    assert (result.returncode, result.stderr.count("each is rank 0 of 1")) == (1, 1)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("environment", "remedy"),
    [
        ({"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "0"}, "own mpiexec"),  # what Open MPI's launcher sets
        ({"MPI4PY_LIBMPI": "/no/such/libmpi.so"}, "pip install mpich"),
        ({}, "mpiexec -n 2"),
    ],
)
def test_a_launch_that_cannot_work_is_refused(model_folder, tmp_path, environment, remedy):
    arguments = "generate", model_folder, "--out", tmp_path, "--scenarios", 1, "--bars", 1
    assert remedy in refusal(*arguments, "--engine", "mpi", "--workers", 2, env=os.environ | environment)
