"""Small fitted models and a dataset, shared so that the suite fits only a few. Tests must not change them."""

import subprocess
import sys
import uuid

import pytest
from pyarrow.fs import S3FileSystem

import synthgen
from tests.markets import simulated_bars

EFFORT = 0.05
S3_SERVER = """
import logging, sys
from moto.server import ThreadedMotoServer
logging.disable()
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests stay on one worker, so that its fixtures are made once."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}-{item.path.stem}"))


@pytest.fixture(scope="session", autouse=True)
def own_state(tmp_path_factory):
    """Keeps the tests' audit records and locks out of the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(state := tmp_path_factory.mktemp("state")))
        patch.setenv("SYNTHGEN_AUDIT_LOG", str(state / "audit.jsonl"))
        yield


@pytest.fixture(scope="session")
def daily_bars():
    return simulated_bars(symbols=4, bars=600)


@pytest.fixture(scope="session")
def daily_model(daily_bars):
    """A `synthgen.Model`; its `.fitted` is the FittedModel."""
    return synthgen.fit(daily_bars, effort=EFFORT)


@pytest.fixture(scope="session")
def intraday_bars():
    """Half-hour bars in New York's zone, with fractional volume and open interest."""
    bars = simulated_bars(symbols=3, bars=780, interval="30min", seed=1)
    return bars.assign(
        timestamp=bars.timestamp.dt.tz_localize("America/New_York"),
        volume=bars.volume / 1000,
        open_interest=bars.groupby("symbol").volume.transform(lambda volume: volume.rolling(50, 1).mean()).round(),
    )


@pytest.fixture(scope="session")
def intraday_model(intraday_bars):
    return synthgen.fit(intraday_bars, "hawkes", effort=EFFORT)


@pytest.fixture(scope="session")
def model_folder(daily_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared") / "model"
    daily_model.save(folder)
    return folder


@pytest.fixture(scope="session")
def daily_dataset(daily_model, tmp_path_factory):
    """40 scenarios of 300 bars with seed 1, in three shards."""
    return daily_model.write(tmp_path_factory.mktemp("shared") / "dataset", 40, 300, 1, workers=1, shard_rows=20_000)


@pytest.fixture(scope="session")
def intraday_dataset(intraday_model, tmp_path_factory):
    """3 scenarios of 2,600 bars with seed 1. They cross a clock change."""
    return intraday_model.write(tmp_path_factory.mktemp("shared") / "dataset", 3, 2600, 1, workers=1)


@pytest.fixture(scope="session")
def s3_server():
    """A real S3 server on loopback. The environment points this process and its children at it alone."""
    server = subprocess.Popen([sys.executable, "-c", S3_SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    endpoint = f"http://127.0.0.1:{int(server.stdout.readline())}"
    with pytest.MonkeyPatch.context() as patch:
        for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
            patch.setenv(name, endpoint)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "test")
        patch.setenv("AWS_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield endpoint
    server.communicate()


@pytest.fixture
def s3(s3_server):
    """The address of a new bucket."""
    bucket = uuid.uuid4().hex
    S3FileSystem(region="us-east-1", endpoint_override=s3_server, allow_bucket_creation=True).create_dir(bucket)
    return f"s3://{bucket}"
