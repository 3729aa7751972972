import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.energy.span import Span
from synthgen.energy.totals import JOULES_PER_KWH, account, add_up
from synthgen.storage import Folder


def span(node="a", started=1, seconds=100, stage="generate", machine=None, measured=True, gpu=None):
    """It uses a kWh a second, and so does its GPU."""
    joules = dict.fromkeys(filter(None, (machine or node, gpu)), seconds * JOULES_PER_KWH)
    return Span(str(started), stage, node, machine or node, "cpu", started, seconds, seconds, joules, measured, True)


def logged(path, *spans):
    folder = Folder.at(path)
    for each in spans:
        folder.write_json(f"{each.attempt}-{each.node}.json", asdict(each))
    return folder


def test_stages_nodes_and_attempts_add_up(tmp_path):
    folder = logged(tmp_path, span(stage="graph"), span(started=200, seconds=200), span("b", 200, 400))
    energy = account(folder, rows=700_000_000, fit={"kwh": 5})
    assert (energy["kwh"], energy["source"], energy["attributed_share"], energy["seconds"]) == (700, "measured", 1, 500)
    assert {node["node"]: node["kwh"] for node in energy["nodes"]} == {"a": 300, "b": 400}
    assert {stage["stage"]: stage["kwh"] for stage in energy["stages"]} == {"graph": 100, "generate": 600}
    assert (energy["joules_per_million_bars"], energy["fit"]) == (pytest.approx(3.6e6), {"kwh": 5})


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 30), st.integers(1, 20)), min_size=1, max_size=8))
def test_array_tasks_that_share_a_node_count_each_of_its_seconds_once(tasks):
    used = len({(node, second) for node, start, length in tasks for second in range(start, start + length)})
    energy = add_up([span(*task) for task in tasks])
    assert (energy["kwh"], energy["node_seconds"], energy["attributed_share"]) == pytest.approx((used, used, 1))


def test_containers_share_their_machine_but_not_their_gpus():
    energy = add_up([span("a", machine="host", gpu="GPU-0"), span("b", machine="host", gpu="GPU-1")])
    assert (energy["kwh"], energy["node_seconds"]) == (300, 200)


def test_one_estimate_makes_the_total_an_estimate():
    energy = add_up([span(), span("b", measured=False)])
    assert (energy["source"], energy["measured_kwh"]) == ("estimated", 100)


def test_a_damaged_log_is_an_unmetered_node(tmp_path):
    folder = logged(tmp_path, span(), span("b"))
    (tmp_path / "1-b.json").write_text("{")
    assert account(folder, 1)["attributed_share"] == 0.5


@pytest.mark.parametrize("logs_kept", [True, False])
def test_a_repair_adds_to_the_former_manifest(tmp_path, logs_kept):
    earlier = json.loads(json.dumps(account(logged(tmp_path / "old", span(), span("b")), 1)))
    energy = account(logged(tmp_path / ("old" if logs_kept else "new"), span(started=500, seconds=10)), 1, earlier)
    assert (energy["kwh"], energy["attempts"], energy["source"]) == (210, 2, "measured")
    assert [node["kwh"] for node in energy["nodes"]] == [110, 100]
