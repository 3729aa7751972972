import json
import os
import subprocess

import pyarrow as pa
import pytest

from synthgen import SynthgenError
from synthgen.dataset.reader import Dataset
from synthgen.models.fitted import FittedModel
from synthgen.security.audit import log_path
from tests.commands import command, has_ended, refusal, snapshot, wait_for
from tests.gate import gate_before
from tests.security.user import SYMBOLS, checksum, flip, records, run, shard, swap


def assert_nothing_plain(keys, *folders):
    secret = (keys / "data.key").read_text().strip()
    hidden = (
        b"CONFIDENTIAL",
        secret.encode(),
        bytes.fromhex(secret),
        (keys / "signing.pem").read_bytes().split(b"\n")[1],
    )
    files = {name: content for folder in folders for name, content in snapshot(folder).items()}
    assert files
    for name, content in (files | snapshot(log_path().parent)).items():
        assert not content.startswith(b"PAR1"), name
        assert not any(text in content for text in hidden), name


def rows(folder, keys=None):
    dataset = Dataset.open(folder, keys)
    return [dataset.read(range(dataset.scenarios)), *map(dataset.table, dataset.tables)]


@pytest.fixture(scope="module")
def real(daily_bars, tmp_path_factory):
    path = tmp_path_factory.mktemp("real") / "bars.parquet"
    daily_bars.assign(symbol=daily_bars.symbol.str.replace("S0", "CONFIDENTIAL")).to_parquet(path)
    return path


def test_encryption_hides_everything_and_changes_no_row(plain, encrypted, keys):
    run("verify", encrypted)
    assert_nothing_plain(keys, encrypted)
    assert rows(encrypted, keys) == rows(plain)
    with pytest.raises(AssertionError):
        assert_nothing_plain(keys, plain)


def test_fit_leaves_only_a_private_encrypted_model(real, keys, other_keys, tmp_path):
    model = tmp_path / "model"
    run("fit", real, "--out", model, "--model", "hawkes", "--effort", 0.05, "--encrypt", keys / "data.key")
    assert [(record["action"], record["outcome"]) for record in records()] == [("fit", "ok")]
    assert_nothing_plain(keys, tmp_path)
    assert not any(path.stat().st_mode & 0o077 for path in (model, *model.iterdir()))
    assert FittedModel.load(model, keys).symbols == SYMBOLS
    for key, message in (None, "--key"), (other_keys, "does not decrypt"):
        with pytest.raises(SynthgenError, match=message):
            FittedModel.load(model, key)


def test_a_killed_run_leaves_nothing_plain_and_resumes(secret_model, keys, tmp_path):
    out = tmp_path / "out"
    job = "generate", secret_model, "--scenarios", 64, "--bars", 2500, "--shard-rows", 160_000, "--seed", 3
    secrets = "--encrypt", keys / "data.key", "--sign", keys / "signing.pem"
    arguments = command(*job, *secrets, "--out", out, "--workers", 2)
    with gate_before(out) as gate, subprocess.Popen(arguments, env=os.environ | gate.environment) as process:
        try:
            workers = gate.held(2, lambda: process.poll() is None)
        finally:
            process.kill()
        wait_for(lambda: all(map(has_ended, workers)))
        assert_nothing_plain(keys, out, gate.folder)
    assert len(kept := snapshot(out, "bars/*")) == 2

    run(*job, *secrets, "--out", out, "--workers", 1)
    run("verify", out, "--public-key", keys / "public.pem")
    assert kept.items() <= snapshot(out, "bars/*").items()
    drawn = FittedModel.load(secret_model, keys).batches(range(64), 2500, 3)
    assert all(a.equals(b) for a, b in zip(Dataset.open(out, keys).batches(), drawn, strict=True))


def test_repair_remakes_only_what_is_damaged_and_signs_again(plain, encrypted, generate, keys, other_keys):
    sound = (encrypted / shard(0)).read_bytes()
    flip(encrypted / shard(1))
    for name in shard(2, "indicators"), "graph.ttl.sealed":
        (encrypted / name).unlink()
    damaged = snapshot(encrypted)
    for wrong in [], ["--encrypt", other_keys], ["--encrypt", keys, "--sign", other_keys]:
        with pytest.raises(SynthgenError, match="another key"):
            generate(encrypted, *wrong)
        assert snapshot(encrypted) == damaged
    generate(encrypted, "--encrypt", keys)
    run("verify", encrypted, "--public-key", keys)
    assert (encrypted / shard(0)).read_bytes() == sound
    assert rows(encrypted, keys) == rows(plain)
    assert_nothing_plain(keys, encrypted)


@pytest.mark.parametrize("lost", [None, "index/page-000000.json", "manifest.json"])
def test_repair_does_not_sign_a_swap_that_receipts_vouch_for(plain, encrypted, generate, keys, lost):
    swap(encrypted / shard(1), encrypted / shard(2))
    for number in 1, 2:
        path = encrypted / f"receipts/000000/{number}.json"
        receipt = json.loads(path.read_text())
        receipt["bars"] |= checksum(encrypted / shard(number))
        path.write_text(json.dumps(receipt))
    if lost:
        (encrypted / lost).unlink()
    generate(encrypted, "--encrypt", keys)
    assert rows(encrypted, keys) == rows(plain)


READERS = {
    "evaluate": lambda data, real, out: ("evaluate", real, data, "--json"),
    "export": lambda data, real, out: ("export", data, "--out", out, "--format", "backtrader"),
    "query": lambda data, real, out: ("query", data, "SELECT (COUNT(?s) AS ?n) { ?s a sg:SyntheticSymbol }"),
    "backtest": lambda data, real, out: ("backtest", data, "--strategy", "buy-and-hold", "--json"),
    "stream": lambda data, real, out: ("stream", data),
    "serve": lambda data, real, out: ("serve", data, "--port", 0, "--tokens", out),
}


@pytest.mark.parametrize("reader", READERS)
def test_a_reader_refuses_without_the_right_key(encrypted, real, other_keys, tmp_path, reader):
    arguments = READERS[reader](encrypted, real, tmp_path / "out")
    for key, message in ([], "is encrypted.*--key"), (["--key", other_keys], "is not the key"):
        with pytest.raises(SynthgenError, match=message):
            run(*arguments, *key)
    assert [(record["action"], record["outcome"]) for record in records()] == [(reader, "refused")] * 2
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("reader", ["export", "query", "backtest"])
def test_a_reader_with_the_key_gives_what_plain_data_gives(plain, encrypted, real, keys, tmp_path, reader):
    results = []
    for data in plain, encrypted:
        out = tmp_path / f"{data.name}-out"
        printed = run(*READERS[reader](data, real, out), "--key", keys / "data.key")
        results.append(snapshot(out) or printed.replace(str(data), ""))
    assert results[0] == results[1]
    assert results[0]
    assert_nothing_plain(keys, encrypted)


def test_evaluate_keeps_its_report_out_of_an_encrypted_dataset(encrypted, real, keys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = json.loads(run(*READERS["evaluate"](encrypted, real, None), "--key", keys))
    assert SYMBOLS[0] in (tmp_path / result["report"]).read_text()
    assert any("shock" in note for note in result["notes"])
    assert_nothing_plain(keys, encrypted)


def test_a_key_given_by_value_is_refused_and_not_logged(encrypted, keys):
    for option, name in ("--key", "data.key"), ("--public-key", "signing.pem"):
        assert "by value" in refusal("verify", encrypted, f"{option}={(keys / name).read_text().strip()}")
    assert [record["outcome"] for record in records()] == ["refused"] * 2
    assert_nothing_plain(keys, encrypted)


def test_stream_decrypts_to_its_pipe(plain, encrypted, keys):
    streamed = pa.ipc.open_stream(subprocess.check_output(command("stream", encrypted, "--key", keys / "data.key")))
    assert streamed.read_all() == pa.Table.from_batches(Dataset.open(plain).batches())
