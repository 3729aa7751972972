import json

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import flight

from synthgen import Controls, Shock
from synthgen.dataset.job import Job
from synthgen.serve.limits import MESSAGE_BYTES
from tests.commands import wait_for
from tests.serve.clients import records

SYMBOLS = ["S00", "S01", "S02", "S03"]


def subsets(values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=5)


@settings(derandomize=True, max_examples=15, deadline=None, suppress_health_check=list(HealthCheck))
@given(subsets(range(40)), subsets(SYMBOLS), subsets(["timestamp", "close", "volume", "symbol"]), st.integers(1, 300))
def test_only_what_is_asked_for_moves(client, daily_dataset, scenarios, symbols, columns, bars):
    whole = daily_dataset.read(scenarios, bars)
    expected = whole.filter(pc.is_in(whole["symbol"], pa.array(symbols))).select([*dict.fromkeys(columns)])
    request = {"scenarios": scenarios, "symbols": symbols, "columns": columns, "bars": bars}
    assert client.read(name="sold", **request).equals(expected)
    assert client.read(name="model", seed=1, **request).equals(expected)


def test_a_side_table_is_the_same_stored_or_drawn(client, offers):
    request = {"table": "indicators", "scenarios": [3, 17, 39], "symbols": ["S02"]}
    stored = client.read(name="sold", **request)
    assert stored.equals(client.read(name="model", seed=1, bars=300, indicators=["rsi"], **request))
    whole = offers["sold"].dataset.table("indicators", [3, 17, 39])
    assert len(stored) > 0
    assert stored.equals(whole.filter(pc.is_in(whole["symbol"], pa.array(["S02"]))))


def test_stress_reaches_the_model(client, daily_model):
    job = Job.of(daily_model.fitted, 22, 9, 5, Controls(volatility=2, shocks=(Shock("S01", 3, -0.2),)))
    shocks = [{"symbol": "S01", "bar": 3, "move": -0.2}]
    drawn = client.read(name="model", first_scenario=20, scenarios=2, bars=9, seed=5, volatility=2, shocks=shocks)
    assert drawn.equals(pa.Table.from_batches(job.batches([20, 21])))


def test_a_long_run_comes_whole_in_small_messages(client, daily_model):
    batches = [chunk.data for chunk in client.open(name="model", scenarios=3, bars=20_000)]
    assert max(batch.nbytes for batch in batches) < 1.1 * MESSAGE_BYTES
    assert pa.Table.from_batches(batches).equals(pa.Table.from_batches(Job.of(daily_model.fitted, 3, 20_000).batches()))


def test_a_client_finds_its_way_by_flights_own_calls(client):
    listing = {tuple(info.descriptor.path): info for info in client.listing()}
    assert set(listing) == {(b"sold", b"bars"), (b"sold", b"indicators"), (b"model", b"bars")}
    info = listing[b"sold", b"bars"]
    assert json.loads(info.app_metadata) == {"kind": "dataset", "scenarios": 40, "bars": 300, "symbols": SYMBOLS}
    assert client.flight.get_flight_info(info.descriptor, client.options).total_records == 40 * 300 * 4
    assert client.flight.get_schema(listing[b"model", b"bars"].descriptor, client.options).schema == info.schema

    asked = flight.FlightDescriptor.for_command(json.dumps({"name": "sold", "scenarios": 2, "columns": ["close"]}))
    info = client.flight.get_flight_info(asked, client.options)
    table = client.flight.do_get(info.endpoints[0].ticket, client.options).read_all()
    assert (table.schema, len(table)) == (info.schema, info.total_records)


def test_a_read_is_recorded_before_and_after(client):
    client.read(name="sold", scenarios=2, symbols=["S01"])
    (done,), (started,) = wait_for(lambda: records("ok")), records("started")
    assert (done["action"], done["subject"], done["token"], done["rows"]) == ("read", "sold", "desk", 600)
    assert json.loads(done["request"]) == {"name": "sold", "scenarios": 2, "symbols": ["S01"]}
    assert "127.0.0.1" in done["peer"]
    assert started["call"] == done["call"]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"scenario": [1]}, "Cannot use the scenario: Extra"),
        ({"scenarios": []}, "Cannot use the scenarios"),
        ({"scenarios": True}, "Cannot use the scenarios"),
        ({"scenarios": [40]}, "numbered 0 to 39"),
        ({"scenarios": 5, "first_scenario": 38}, "numbered 0 to 39"),
        ({"scenarios": [1], "first_scenario": 2}, "not a list"),
        ({"bars": 301}, "301 bars of a dataset that has 300"),
        ({"bars": 10, "table": "indicators"}, "Leave `bars` out"),
        ({"table": "../model"}, "no table '../model'"),
        ({"symbols": ["S99"]}, "no symbol 'S99'"),
        ({"columns": ["Close"]}, "no column 'Close'"),
        ({"seed": 0}, "already drawn"),
        ({"name": "model"}, "how much to draw"),
        ({"name": "model", "scenarios": 1, "bars": 5, "volatility": 99}, "volatility multiple"),
        ({"name": "model", "scenarios": 1, "bars": 10**9}, "past the year"),
        ({"name": "model", "scenarios": 10**9, "bars": 10**3}, "allows 1,000,000,000 in one request"),
        ({"name": "model", "scenarios": 10**6, "bars": 1, "long_run": True}, "in one request"),
        ({"name": "model", "scenarios": 1, "bars": 1, "indicators": ["sma:999999999"]}, "sma"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, request_, message):
    with pytest.raises(pa.ArrowInvalid, match=message):
        client.read(**{"name": "sold"} | request_)
    assert wait_for(lambda: records("refused"))[0]["token"] == "desk"
