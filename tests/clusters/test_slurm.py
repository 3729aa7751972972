"""The sbatch scripts on a cluster of two nodes."""

import os
import shutil

import pytest

from tests.clusters.programs import PATH, ROOT
from tests.clusters.slurm import Job, poll

pytestmark = pytest.mark.xdist_group("slurm")
GENERATE, ARRAY = ROOT / "slurm/generate.sbatch", ROOT / "slurm/array.sbatch"
# Its `wait` lasts until the worker runs too: an srun that is stopped as it starts can take long to end.
SPARK_DAEMON = """#!/bin/sh
[ "$3" = wait ] || { touch "$4/$3" && exec sleep 600; }
until [ -e "$4/master" ] && [ -e "$4/worker" ]; do sleep 0.1; done
"""


def warn(job):
    """What Slurm does shortly before the time limit."""
    job.slurm.succeed("scancel", "--batch", "--signal=USR1", job.number)


def start(slurm, run, *options, **settings):
    return slurm.submit(*options, *run.arguments, env=run.gate.environment, **settings)


def test_two_nodes_write_the_same_files_and_each_is_metered_once(slurm, run, tmp_path):
    shutil.copytree(ROOT / "slurm", tmp_path / "my scripts")
    job = start(slurm, run, "--nodes=2", "--exclusive", "--chdir=/", "my scripts/generate.sbatch", cwd=tmp_path)
    run.hold("SLURM_PROCID", 4)
    run.gate.open()
    assert job.wait() == {"COMPLETED"}, job.log
    assert job.log.count("Wrote") == 1
    energy = run.assert_complete()["energy"]
    (elapsed,) = job.field("RunTime")
    minutes, seconds = map(int, elapsed.split(":")[1:])
    assert sorted(node["node"] for node in energy["nodes"]) == ["n1", "n2"]
    assert energy["seconds"] <= 60 * minutes + seconds + 1
    assert all(0 < node["node_seconds"] <= energy["seconds"] + 0.01 for node in energy["nodes"])
    assert energy["kwh"] == pytest.approx(sum(node["kwh"] for node in energy["nodes"]))
    assert energy["attributed_share"] >= 0.9


def test_at_the_time_limit_the_job_is_requeued_and_carries_on(slurm, run):
    job = start(slurm, run, GENERATE)
    run.hold("SLURM_PROCID", 1)
    warn(job)
    run.assert_unfinished()
    run.gate.open()
    job.release()
    assert (job.wait(), job.field("Restarts")) == ({"COMPLETED"}, {"1"}), job.log
    run.assert_complete()


def test_an_array_completes_the_same_files_though_a_task_is_killed(slurm, run):
    array = start(slurm, run, "--array=1-2", "--nodelist=n1", ARRAY)
    run.hold("SLURM_ARRAY_TASK_ID", 2)[1].kill()
    assert Job(slurm, f"{array.number}_1").wait() == {"FAILED"}
    run.gate.open()
    assert array.wait() == {"FAILED", "COMPLETED"}, array.log
    assert len(run.assert_complete()["energy"]["nodes"]) == 1


def test_after_kill_9_of_a_whole_array_the_same_command_completes(slurm, run):
    command = "--array=1-2", "--cpus-per-task=2", ARRAY, *run.arguments, "--workers", 1
    array = slurm.submit(*command, env=run.gate.environment)
    for process in run.hold("SLURM_ARRAY_TASK_ID", 2).values():
        process.kill()
    assert array.wait() == {"FAILED"}
    run.assert_unfinished()
    array = slurm.submit(*command)
    assert array.wait() == {"COMPLETED"}, array.log
    run.assert_complete()


def test_a_real_failure_is_not_requeued(slurm, tmp_path):
    job = slurm.submit("-N2", GENERATE, tmp_path / "no model", "--out", tmp_path, "--scenarios", 1, "--bars", 1)
    assert (job.wait(), job.field("Restarts"), job.field("ExitCode")) == ({"FAILED"}, {"0"}, {"1:0"})
    assert job.log.count("synthgen: ") == 1
    stray = slurm.submit(shutil.copy(GENERATE, tmp_path))
    assert (stray.wait(), "in the slurm folder" in stray.log) == ({"FAILED"}, True)


@pytest.fixture
def slow_job(slurm, tmp_path):
    """Submits a job whose `synthgen` or `spark-submit` runs until it is stopped, and fails after a requeue."""
    program = tmp_path / "synthgen"
    program.write_text('#!/bin/sh\necho began\n[ "$SLURM_RESTART_COUNT" ] && exit 3\nexec sleep 600\n')
    program.chmod(0o755)
    (tmp_path / "spark-submit").symlink_to(program)

    def submit(*arguments, tasks=1, **settings):
        job = slurm.submit(*arguments, env={"PATH": f"{tmp_path}{os.pathsep}{PATH}", **settings}, cwd=tmp_path)
        poll(lambda: job.log.count("began") == tasks)
        return job

    return submit


@pytest.mark.parametrize("partition", ["main", "graceful", "abrupt"])
def test_pre_emption_requeues_the_job_and_a_later_failure_ends_it(slurm, slow_job, partition):
    job = slow_job(f"--partition={partition}", GENERATE)
    slurm.submit("--partition=urgent", "--ntasks=4", "--wrap=true")
    job.release()
    assert (job.wait(), job.field("Restarts"), job.field("ExitCode")) == ({"FAILED"}, {"1"}, {"3:0"}), job.log


def test_the_last_task_of_an_array_requeues_itself_alone(slurm, slow_job):
    array = slow_job("--array=1-2", ARRAY, tasks=2)
    first, last = (Job(slurm, f"{array.number}_{task}") for task in (1, 2))
    warn(last)
    poll(lambda: last.field("Restarts") == {"1"})
    assert (first.field("JobState"), first.field("Restarts")) == ({"RUNNING"}, {"0"})


def test_spark_is_requeued_too_and_each_attempt_removes_its_secret(slow_job, tmp_path):
    (daemon := tmp_path / "daemon").write_text(SPARK_DAEMON)
    daemon.chmod(0o755)
    job = slow_job(ROOT / "slurm/spark.sbatch", PYSPARK_PYTHON=str(daemon))
    assert len(list(tmp_path.glob(".spark-*"))) == 1
    warn(job)
    job.release()
    assert (job.wait(), job.field("Restarts"), job.field("ExitCode")) == ({"FAILED"}, {"1"}, {"3:0"}), job.log
    assert not list(tmp_path.glob(".spark-*"))


def test_a_cancelled_job_is_not_requeued(slurm, slow_job):
    job = slow_job(GENERATE)
    slurm.succeed("scancel", job.number)
    assert (job.wait(), job.field("Restarts")) == ({"CANCELLED"}, {"0"})


def test_requeues_are_limited(slow_job):
    job = slow_job(GENERATE, SYNTHGEN_MAX_REQUEUES="0")
    warn(job)
    assert job.wait() == {"FAILED"}
    assert "Submit it again" in job.log
