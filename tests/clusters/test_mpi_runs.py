"""Datasets under mpiexec: the same files as from one worker, whatever happens on the way."""

import json
import signal
import sys

import pytest

import synthgen
from tests.clusters.programs import lack, launch, outcome
from tests.clusters.runs import BARS, SCENARIOS, SEED, SHARD_ROWS

pytestmark = pytest.mark.xdist_group("slurm")  # they share its one worker's run


def start(run):
    command = "synthgen", "generate", *run.arguments, "--engine", "mpi", "--json"
    return launch("mpiexec", "-n", 2, *command, env=run.gate.environment)


def complete(run):
    run.gate.open()
    result = outcome(start(run))
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout) == run.assert_complete()


def test_many_local_workers_write_the_same_files(run, daily_model):
    daily_model.write(run.out, SCENARIOS, BARS, SEED, workers=3, shard_rows=SHARD_ROWS)
    run.assert_complete()


def test_from_python_mpi_writes_the_same_files_and_meters_its_node_once(run):
    program = f"""
import sys, synthgen
model = synthgen.load(sys.argv[1])
print(model.write(sys.argv[2], {SCENARIOS}, {BARS}, {SEED}, engine="mpi", shard_rows={SHARD_ROWS}).scenarios)
"""
    result = outcome(launch("mpiexec", "-n", 2, sys.executable, "-c", program, run.model, run.out))
    assert (result.returncode, result.stdout, result.stderr) == (0, f"{SCENARIOS}\n", "")
    assert len(run.assert_complete()["energy"]["nodes"]) == 1


@pytest.mark.parametrize("rank", [0, 1])
def test_after_kill_9_of_a_rank_the_same_command_completes(run, rank):
    launcher = start(run)
    run.hold("PMI_RANK", 2)[rank].kill()
    assert outcome(launcher).returncode
    run.assert_unfinished()
    complete(run)


def test_ctrl_c_stops_every_rank_with_one_line(run):
    launcher = start(run)
    for process in run.hold("PMI_RANK", 2).values():
        process.send_signal(signal.SIGINT)  # as mpiexec passes it on
    run.gate.open()
    result = outcome(launcher)
    assert (result.returncode, result.stderr) == (130, "Stopped. Run the same command again to carry on.\n")
    run.assert_unfinished()


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 64 MB."""
    if (result := outcome(launch("mount", "-t", "tmpfs", "-o", "size=64m", "none", tmp_path))).returncode:
        lack(f"Cannot mount a file system: {result.stderr}")
    yield tmp_path
    outcome(launch("umount", "--lazy", tmp_path))


def test_when_the_disk_fills_the_same_command_completes_once_there_is_room(run, small_disk):
    launcher = start(run)
    run.hold("PMI_RANK", 2)
    with pytest.raises(OSError, match="No space"):
        (small_disk / "ballast").write_bytes(bytes(65 << 20))
    run.gate.open()
    result = outcome(launcher)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1), result.stderr
    assert "Make room" in result.stderr
    run.assert_unfinished()
    (small_disk / "ballast").unlink()
    complete(run)


def test_ranks_read_the_model_from_s3_and_write_the_same_files_there(s3, daily_model, daily_dataset):
    daily_model.save(f"{s3}/model")
    size = "--scenarios", 40, "--bars", 300, "--seed", 1, "--shard-rows", 20_000
    command = "synthgen", "generate", f"{s3}/model", "--out", f"{s3}/run", *size, "--engine", "mpi"
    result = outcome(launch("mpiexec", "-n", 2, *command))
    assert (result.returncode, result.stderr) == (0, "")
    assert synthgen.verify(f"{s3}/run").manifest["index_digest"] == daily_dataset.manifest["index_digest"]
