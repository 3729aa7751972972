"""A run that is stopped in any way leaves nothing that looks finished, no process, and work to resume."""

import os
import resource
import signal
import subprocess

import pytest

import synthgen
from tests.commands import command, has_ended, refusal, snapshot, wait_for
from tests.gate import gate_before

SCENARIOS, BARS, SHARD_ROWS = 96, 2500, 160_000


def arguments(model_folder, out, scenarios=SCENARIOS):
    size = ("--scenarios", scenarios, "--bars", BARS, "--shard-rows", SHARD_ROWS)
    return "generate", model_folder, "--out", out, *size, "--workers", 2


def shards(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("bars/*")}


@pytest.fixture
def running(model_folder, tmp_path):
    """A run, its worker process, and the gate at which both wait."""
    with (
        gate_before(tmp_path) as gate,
        subprocess.Popen(
            command(*arguments(model_folder, tmp_path)),
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | gate.environment,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell has it ignored
        ) as process,
    ):
        try:
            (worker,) = (held for held in gate.held(2, lambda: process.poll() is None) if held.pid != process.pid)
            yield process, worker, gate
        finally:
            process.kill()


def test_after_kill_9_the_same_run_keeps_its_shards_and_completes(running, daily_model, tmp_path, tmp_path_factory):
    process, worker, _ = running
    process.kill()
    process.wait()
    wait_for(lambda: has_ended(worker))
    kept = shards(tmp_path)
    with pytest.raises(synthgen.SynthgenError, match="unfinished"):
        synthgen.verify(tmp_path)

    energy = daily_model.write(tmp_path, SCENARIOS, BARS, workers=1, shard_rows=SHARD_ROWS).manifest["energy"]

    whole = daily_model.write(tmp_path_factory.mktemp("whole"), SCENARIOS, BARS, workers=1, shard_rows=SHARD_ROWS)
    assert synthgen.verify(tmp_path).manifest["index_digest"] == whole.manifest["index_digest"]
    assert shards(tmp_path).items() > kept.items()
    assert not list(tmp_path.glob(".partial-*"))
    assert (energy["attempts"], energy["killed_nodes"]) == (2, 1)


@pytest.mark.parametrize(("event", "status", "message"), [("ctrl-c", 130, "Stopped"), ("death", 1, "worker died")])
def test_ctrl_c_or_a_dead_worker_ends_the_run_with_one_line(running, tmp_path, event, status, message):
    process, worker, gate = running
    if event == "ctrl-c":
        process.send_signal(signal.SIGINT)
    else:
        worker.kill()
        gate.open()
    (line,) = process.communicate(timeout=600)[1].splitlines()
    assert (process.returncode, has_ended(worker)) == (status, True)
    assert message in line
    assert not (tmp_path / "manifest.json").exists()
    assert not list(tmp_path.glob(".partial-*"))


def test_when_a_write_fails_for_want_of_room_the_run_can_resume(daily_model, model_folder, tmp_path, tmp_path_factory):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    # The limit must cut short neither the bytecode nor the audit log that other tests share.
    own = {"PYTHONDONTWRITEBYTECODE": "1", "SYNTHGEN_AUDIT_LOG": str(tmp_path_factory.mktemp("log") / "audit.jsonl")}
    assert "Make room" in refusal(*arguments(model_folder, tmp_path, 32), preexec_fn=limit_files, env=os.environ | own)
    assert not snapshot(tmp_path, "bars/*") | snapshot(tmp_path, "manifest.json") | snapshot(tmp_path, ".partial-*")
    daily_model.write(tmp_path, 32, BARS, workers=1, shard_rows=SHARD_ROWS)
    assert synthgen.verify(tmp_path).scenarios == 32
