import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pynvml
import pytest
from codecarbon.input import DataSource

from synthgen.energy.hardware import rated_watts
from synthgen.energy.ledger import Ledger, account
from synthgen.energy.totals import JOULES_PER_KWH, read_logs
from synthgen.storage import Folder
from tests.commands import wait_for
from tests.energy.nodes import Worker, nap


@pytest.fixture(autouse=True)
def node(tmp_path, monkeypatch):
    """A node named n1, with a temporary folder of its own and no counters."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("SLURMD_NODENAME", "n1")
    monkeypatch.setenv("SYNTHGEN_POWERCAP", str(tmp_path / "powercap"))


@pytest.fixture
def logs(tmp_path):
    return Folder.at(tmp_path / "logs")


@pytest.fixture
def zone(tmp_path):
    def lay_out(number, name, joules):
        folder = tmp_path / "powercap" / f"intel-rapl:{number}"
        folder.mkdir(parents=True, exist_ok=True)
        for file, content in {"name": name, "max_energy_range_uj": 10**9, "energy_uj": joules * 10**6}.items():
            (folder / "draft").write_text(f"{content}\n")
            (folder / "draft").replace(folder / file)
        return folder

    return lay_out


def test_a_short_run_is_metered_whole_and_leaves_nothing_behind(tmp_path):
    with Ledger(None, "fit") as ledger:
        time.sleep(0.05)
    energy = ledger.summary()
    assert (energy["source"], energy["attributed_share"], energy["killed_nodes"]) == ("estimated", 1, 0)
    assert 1 < energy["kwh"] * JOULES_PER_KWH / energy["seconds"] < 5000
    assert not list((tmp_path / "tmp").iterdir())


def test_workers_of_a_node_share_one_meter_and_one_log(logs):
    started, ledger = time.monotonic(), Ledger(logs, "generate")
    with ledger, Worker(ledger, "n1") as first, Worker(ledger, "n1") as second:
        assert [first.begin(0.3), second.begin(0.3)] == [False, False]
        first.finish(), second.finish()
    energy = account(logs, rows=1)
    assert len(list(logs.files())) == len(energy["nodes"]) == 1
    assert 0.3 < energy["node_seconds"] < time.monotonic() - started


def test_another_node_is_metered_though_its_workers_are_killed_in_and_between_tasks(logs):
    ledger = Ledger(logs, "events")
    with ledger, Worker(ledger, "n2") as survivor:
        with Worker(ledger, "n2") as first:
            assert first.begin(600)
            assert not survivor.begin(0.6)
        survivor.finish()
        survivor.begin(0.1), survivor.finish()
    energy = ledger.summary()
    assert [node["node"] for node in energy["nodes"]] == ["n1", "n2"]
    assert (energy["attributed_share"], energy["killed_nodes"]) == (pytest.approx(1), 0)
    assert energy["nodes"][1]["metered_seconds"] > 0.7


def test_the_share_falls_when_a_node_is_killed_and_attempts_add_up(logs):
    with Worker(Ledger(logs, "generate"), "n2") as worker:
        worker.begin(600)
        wait_for(lambda: read_logs(logs)[0][0].seconds > 0.5)
    killed = account(logs, rows=1)
    with Ledger(logs, "generate") as ledger:
        time.sleep(0.05)
    energy = account(logs, rows=1)
    assert (energy["attempts"], energy["killed_nodes"]) == (2, 1)
    assert energy["kwh"] == pytest.approx(killed["kwh"] + ledger.summary()["kwh"])
    assert 0 < killed["attributed_share"] < energy["attributed_share"] < 1


def test_counters_are_measured_through_a_wrap_and_counted_once(zone):
    def counters(first, second, memory):
        for number, name, joules in [
            ("0", "package-0-die-0", first),
            ("1", "package-0-die-1", first),
            ("0:0", "core", first // 2),
            ("0:1", "dram", memory),
            ("2", "package-1", second),
            ("3", "psys", first + second),
        ]:
            zone(number, name, joules)

    counters(100, 990, 10)
    with Ledger(None, "fit") as ledger:
        counters(400, 190, 60)
    assert ledger.summary()["source"] == "measured"
    assert ledger.summary()["kwh"] * JOULES_PER_KWH == pytest.approx(300 + 200 + 50)


def test_counters_that_never_move_give_an_estimate(zone):
    zone("0", "package-0", 7)
    with Ledger(None, "fit") as ledger:
        pass
    assert ledger.summary()["source"] == "estimated"
    assert ledger.summary()["kwh"] > 0


def test_the_share_falls_when_a_node_loses_its_meter(logs, zone):
    package, ledger = zone("0", "package-0", 7), Ledger(logs, "generate")
    with Worker(ledger, "n2") as worker:
        worker.begin(0), worker.finish()
        before = ledger.summary()
        (package / "energy_uj").unlink()
        worker.begin(0.3), worker.finish()
    after = ledger.summary()
    assert before["attributed_share"] == 1
    assert after["metered_seconds"] == pytest.approx(before["metered_seconds"])
    assert after["attributed_share"] < before["seconds"] / (before["seconds"] + 0.3)


def test_a_gpu_counts_only_when_used_and_is_unmetered_where_nvml_is_absent():
    counted = False
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        counted = pynvml.nvmlDeviceGetTotalEnergyConsumption(pynvml.nvmlDeviceGetHandleByIndex(0)) > 0
    with Ledger(None, "fit", "cuda") as ledger:
        time.sleep(0.3)
    assert ledger.summary()["attributed_share"] == counted


def test_the_meter_needs_no_temporary_folder(logs, tmp_path):
    (tmp_path / "tmp").rmdir()
    with Ledger(logs, "generate") as ledger:
        list(ledger.cover(nap)(0.01))
    assert account(logs, rows=1)["attributed_share"] == 1


def test_logs_go_to_s3(s3):
    with Ledger(Folder.at(s3) / "energy", "generate") as ledger:
        pass
    assert account(Folder.at(s3) / "energy", rows=1)["kwh"] == ledger.summary()["kwh"] > 0


@pytest.mark.parametrize(
    ("name", "watts"),
    [("Intel(R) Xeon(R) CPU E5-2680 v4 @ 2.40GHz", 240), ("AMD EPYC 7763 64-Core Processor", 560), ("AMD EPYC", None)],
)
def test_two_sockets_are_rated_by_their_name(name, watts):
    cpuinfo = "".join(f"model name\t: {name}\nphysical id\t: {socket}\n" for socket in (0, 0, 1, 1))
    assert rated_watts(cpuinfo, Path(DataSource().cpu_power_path)) == watts


def test_the_meter_stays_offline_and_silent_whatever_the_user_has_set(tmp_path):
    (tmp_path / ".codecarbon.config").write_text("[codecarbon]\nsave_to_file=true\nsave_to_api=true\nlog_level=debug\n")
    script = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(3))
from synthgen.energy.ledger import Ledger
with Ledger(None, "fit") as ledger:
    pass
assert ledger.summary()["kwh"] > 0
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert {path.name for path in tmp_path.iterdir()} == {".codecarbon.config", "tmp"}
