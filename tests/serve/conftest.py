from contextlib import ExitStack

import pytest

from synthgen.dataset.job import Job
from synthgen.dataset.writer import write_dataset
from synthgen.engines import open_engine
from synthgen.security.keys import DataKey, make_keys
from synthgen.security.tokens import Tokens
from synthgen.serve.limits import Limits
from synthgen.serve.offers import open_offers
from synthgen.serve.server import Address, serving
from tests.serve.clients import Client


@pytest.fixture(autouse=True)
def own_log(tmp_path, monkeypatch):
    monkeypatch.setenv("SYNTHGEN_AUDIT_LOG", str(tmp_path / "audit.jsonl"))


@pytest.fixture(scope="session")
def offers(daily_model, model_folder, tmp_path_factory):
    """`sold` is what `model` writes with seed 1: 40 scenarios of 300 bars, with an indicator, encrypted."""
    folder = tmp_path_factory.mktemp("offers")
    make_keys(folder)
    job = Job.of(daily_model.fitted, 40, 300, 1, shard_rows=20_000, indicators=("rsi",), key=folder)
    write_dataset(job, folder / "sold", open_engine("local", 1))
    return open_offers([str(folder / "sold"), str(model_folder)], DataKey.load(folder))


@pytest.fixture
def tokens(tmp_path):
    return Tokens(tmp_path / "tokens")


@pytest.fixture
def start(offers, tokens):
    """Starts a real server on loopback, and gives its URL."""
    with ExitStack() as servers:
        yield lambda address=None, **limits: servers.enter_context(
            serving(offers, tokens, address or Address(), Limits(**limits))
        )


@pytest.fixture
def client(start, tokens):
    return Client(start(), tokens.create("desk", ["*"]))
