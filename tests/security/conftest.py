import shutil
from dataclasses import replace

import pytest

from synthgen.security.keys import make_keys
from tests.security.user import SYMBOLS, run


@pytest.fixture(autouse=True)
def own_log(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SYNTHGEN_AUDIT_LOG", str(tmp_path_factory.mktemp("log") / "audit.jsonl"))


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    make_keys(folder := tmp_path_factory.mktemp("keys"))
    return folder


@pytest.fixture(scope="session")
def other_keys(tmp_path_factory):
    make_keys(folder := tmp_path_factory.mktemp("keys"))
    return folder


@pytest.fixture(scope="session")
def secret_model(daily_model, keys, tmp_path_factory):
    """Encrypted, with names too long to turn up in ciphertext by chance."""
    fitted, folder = daily_model.fitted, tmp_path_factory.mktemp("secret") / "model"
    replace(fitted, graph=replace(fitted.graph, symbols=SYMBOLS)).save(folder, keys)
    return folder


@pytest.fixture(scope="session")
def generate(secret_model, keys):
    """Three signed shards of bars and of indicators."""
    size = "--scenarios", 48, "--bars", 120, "--shard-rows", 8000, "--workers", 1, "--indicator", "rsi"
    secrets = "--key", keys / "data.key", "--sign", keys / "signing.pem", "--shock", f"{SYMBOLS[0]}:3:-0.1"
    return lambda out, *more: run("generate", secret_model, "--out", out, *size, *secrets, *more)


@pytest.fixture(scope="session")
def originals(generate, keys, tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    generate(folder / "plain")
    generate(folder / "encrypted", "--encrypt", keys / "data.key")
    return folder


@pytest.fixture
def plain(originals, tmp_path):
    return shutil.copytree(originals / "plain", tmp_path / "plain")


@pytest.fixture
def encrypted(originals, tmp_path):
    return shutil.copytree(originals / "encrypted", tmp_path / "encrypted")
