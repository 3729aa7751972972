import subprocess
import sys
from contextlib import suppress

import pytest

import synthgen
from synthgen import SynthgenError
from synthgen.security.audit import VARIABLE, audited, log_path
from tests.security.user import records, run

WRITER = """
import sys
from synthgen.security.audit import record
for number in range(200):
    record("read", sys.argv[1], "ok", number=number, padding="x" * 9000)
"""


@pytest.mark.parametrize(
    ("error", "outcome"),
    [(SynthgenError("no"), "refused"), (OSError("no"), "failed"), (KeyboardInterrupt(), "stopped")],
)
def test_each_ending_is_recorded_once(error, outcome):
    with pytest.raises(type(error)), audited("read", "data"), audited("read", "data"):
        raise error
    with audited("read", "data", seed=1) as details:
        details["rows"] = 5
    first, second = records()
    assert (first["outcome"], first["reason"]) == (outcome, str(error) or "KeyboardInterrupt")
    assert (second["outcome"], second["seed"], second["rows"]) == ("ok", 1, 5)
    assert second["user"]
    assert not log_path().stat().st_mode & 0o077


def test_python_is_recorded_as_the_commands_are(model_folder, tmp_path):
    model, earlier = synthgen.load(model_folder), len(records())
    model.generate(1, 5)
    model.stream(1, 5)
    with suppress(SynthgenError):
        model.write(tmp_path, 0, 5)
    model.write(tmp_path, 1, 5, workers=1)
    synthgen.Dataset.open(tmp_path)
    run("verify", f"{tmp_path}/")
    outcomes = [f"{record['action']} {record['outcome']}" for record in records()[earlier - 1 :]]
    assert outcomes == ["read ok", "draw ok", "stream ok", "generate refused", "generate ok", "read ok", "verify ok"]


def test_text_cannot_forge_a_record_and_secrets_are_hidden():
    forged = 'a\n{"action": "verify"}\u2028'
    with suppress(SynthgenError), audited("read", forged):
        raise SynthgenError(f"s3://me:password@bucket and sgt_{'x' * 43}")
    (only,) = records()
    assert (only["subject"], only["reason"]) == (forged, "s3://[hidden]@bucket and [hidden]")


def test_processes_never_tear_each_others_records():
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len({(record["subject"], record["number"]) for record in records()}) == 800


def test_a_named_log_is_required_and_the_default_falls_back_to_stderr(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv(VARIABLE, str(tmp_path / "file/log"))
    with pytest.raises(SynthgenError, match="Cannot write the audit log"), audited("fit", "model"):
        pytest.fail("The work began")
    monkeypatch.delenv(VARIABLE)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    with audited("fit", "model"):
        pass
    assert '"action": "fit"' in capsys.readouterr().err


def test_tokens_are_shown_once_and_stored_hashed(tmp_path):
    store = "--tokens", tmp_path / "tokens"
    token = run("token", "create", "desk", "--dataset", "a", "--dataset", "b", *store).strip()
    (path,) = store[1].iterdir()
    assert token[4:] not in path.name + path.read_text() + log_path().read_text()
    assert not (path.stat().st_mode | store[1].stat().st_mode) & 0o077
    assert run("token", "list", *store) == "desk\ta,b\tuntil revoked\n"
    for name, message in {"desk": "already a token", "../x": "cannot be a name", "a\nb": "cannot be a name"}.items():
        with pytest.raises(SynthgenError, match=message):
            run("token", "create", name, "--dataset", "a", *store)
    run("token", "revoke", "desk", *store)
    with pytest.raises(SynthgenError, match="No token"):
        run("token", "revoke", "desk", *store)
    assert [record["outcome"] for record in records()] == ["ok", "refused", "refused", "refused", "ok", "refused"]
    store[1].chmod(0o777)
    with pytest.raises(SynthgenError, match="Other users could add tokens"):
        run("token", "list", *store)
