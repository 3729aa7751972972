import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import synthgen
from synthgen import SynthgenError
from synthgen.security.keys import DataKey, PublicKey, Signer, make_keys
from tests.commands import refusal, snapshot
from tests.security.user import run


def test_keygen_writes_three_private_files_and_replaces_none(tmp_path):
    run("keygen", "--out", folder := tmp_path / "keys")
    made = snapshot(folder)
    assert set(made) == {"signing.pem", "public.pem", "data.key"}
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir()))
    for name in "signing.pem", "public.pem":
        (folder / name).unlink()
    with pytest.raises(SynthgenError, match=r"data\.key.*never replaced"):
        run("keygen", "--out", folder)
    assert snapshot(folder) == {"data.key": made["data.key"]}


@pytest.mark.parametrize(("kind", "own"), [(DataKey, "data.key"), (Signer, "signing.pem"), (PublicKey, "public.pem")])
def test_a_wrong_file_is_refused_without_showing_it(keys, tmp_path, kind, own):
    (tmp_path / "empty").touch()
    (tmp_path / "short").write_text("ab" * 16)
    secrets = [(keys / name).read_text() for name in ("data.key", "signing.pem")]
    for wrong in *(p for p in keys.iterdir() if p.name != own), *tmp_path.iterdir(), tmp_path / "absent", *secrets:
        with pytest.raises(SynthgenError, match=own) as refusal:
            kind.load(wrong)
        assert not any(secret[30:60] in str(refusal.value) for secret in secrets)
    assert kind.load(keys).path == keys / own


def test_an_empty_path_never_means_no_key(daily_model, plain, keys, tmp_path, monkeypatch):
    monkeypatch.chdir(keys)  # nor the key in the current folder
    for attempt in (
        lambda: daily_model.save(tmp_path / "out", encrypt=""),
        lambda: daily_model.write(tmp_path / "out", 1, 10, encrypt=""),
        lambda: daily_model.write(tmp_path / "out", 1, 10, sign=""),
        lambda: synthgen.load(plain, key=""),
        lambda: synthgen.verify(plain, public_key=""),
    ):
        with pytest.raises(SynthgenError, match="path is empty"):
            attempt()
    assert not (tmp_path / "out").exists()
    assert "after --public-key is empty" in refusal("verify", plain, "--public-key", "")
    assert "after --out= is empty" in refusal("keygen", "--out=")


def test_a_key_travels_as_its_path(tmp_path):
    make_keys(tmp_path)
    key, secret = DataKey.load(tmp_path), (tmp_path / "data.key").read_text().strip()
    travelled = pickle.dumps(key)
    assert pickle.loads(travelled) == key
    for shown in travelled, repr(key).encode():
        assert secret.encode() not in shown
        assert bytes.fromhex(secret) not in shown
        assert repr(bytes.fromhex(secret)).encode() not in shown
    (tmp_path / "data.key").write_text("00" * 32)
    with pytest.raises(SynthgenError, match="not the key that the job began with"):
        pickle.loads(travelled)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.binary(max_size=200), st.integers(0, 10**6))
def test_sealed_bytes_open_only_whole_and_under_their_name(keys, other_keys, content, place):
    key = DataKey.load(keys)
    sealed = key.seal(content, "a")
    assert key.unseal(sealed, "a") == content
    assert sealed != key.seal(content, "a")
    flipped = bytearray(sealed)
    flipped[place % len(sealed)] ^= 1 << place % 8
    for opener, text, name in (
        (key, bytes(flipped), "a"),
        (key, sealed[: place % len(sealed)], "a"),
        (key, sealed, "b"),
        (DataKey.load(other_keys), sealed, "a"),
    ):
        with pytest.raises(SynthgenError, match="does not decrypt"):
            opener.unseal(text, name)


def test_parquet_hides_every_column_and_the_footer(keys, other_keys, tmp_path):
    table, path, key = pa.table({"secret_name": ["SECRET"], "other": ["HIDDEN"]}), tmp_path / "t", DataKey.load(keys)
    pq.write_table(table, path, compression="none", encryption_properties=key.parquet_encryption())
    assert not any(text in path.read_bytes() for text in (b"secret_name", b"SECRET", b"HIDDEN", b"PAR1"))
    assert pq.ParquetFile(path, decryption_properties=key.parquet_decryption()).read() == table
    with pytest.raises(SynthgenError, match="does not decrypt"):
        pq.ParquetFile(path, decryption_properties=DataKey.load(other_keys).parquet_decryption())
