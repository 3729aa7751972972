import subprocess
import sys
import time
from pathlib import Path

import pytest

from synthgen.energy.account import LOG_SECONDS, Reading, account
from synthgen.energy.meter import Meter
from tests.commands import wait_for


def reading(node="a", seconds=100, metered=100, kwh=1.0, source="measured", final=True):
    return Reading("attempt", "generate", node, "cpu", "2024-01-01", seconds, metered, kwh, source, final)


def test_the_meter_logs_while_it_runs():
    logged = []
    with Meter("generate", logged.append) as meter:
        wait_for(lambda: len(logged) == 2)
        time.sleep(0.1)
    first, running, last = logged
    assert 0 == first.kwh < running.kwh < last.kwh
    assert (running.final, last.final, meter.reading) == (False, True, last)
    assert LOG_SECONDS < last.metered_seconds <= last.seconds
    if sys.platform == "linux" and not Path("/sys/class/powercap/intel-rapl").exists():
        assert last.source == "estimated"


def test_the_meter_stays_offline_and_silent_whatever_the_user_has_set(tmp_path):
    (tmp_path / ".codecarbon.config").write_text(
        "[codecarbon]\nsave_to_file=true\nsave_to_api=true\napi_endpoint=http://127.0.0.1:9\n"
        "emissions_endpoint=http://127.0.0.1:9\nlog_level=debug\n"
    )
    script = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(3))
from synthgen.energy.meter import Meter
with Meter("fit") as meter:
    pass
assert meter.reading.kwh > 0
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert len(list(tmp_path.iterdir())) == 1


def test_attempts_and_nodes_add_up():
    energy = account([reading(), reading(kwh=2), reading(node="b", kwh=4)], rows=7_000_000)
    assert (energy["kwh"], energy["source"], energy["attributed_share"]) == (7, "measured", 1)
    assert {node["node"]: node["kwh"] for node in energy["nodes"]} == {"a": 3, "b": 4}
    assert energy["joules_per_million_bars"] == pytest.approx(3.6e6)


def test_one_estimate_makes_the_total_an_estimate():
    assert account([reading(), reading(source="estimated")], 1)["source"] == "estimated"


def test_the_share_falls_with_a_lost_meter_or_a_killed_attempt():
    assert account([reading(), reading(node="b", metered=0, kwh=0)], 1)["attributed_share"] == 0.5
    assert account([reading(final=False)], 1)["attributed_share"] == 100 / (100 + LOG_SECONDS)
