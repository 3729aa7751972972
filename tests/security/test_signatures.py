import json
import re
import shutil

import pytest

from synthgen import SynthgenError
from tests.security.user import flip, forge, records, run, shard, swap


@pytest.fixture(params=["plain", "encrypted"])
def folder(request):
    return request.getfixturevalue(request.param)


def refused(folder, keys, naming):
    with pytest.raises(SynthgenError, match=re.escape(naming)):
        run("verify", folder, "--public-key", keys / "public.pem")
    assert (records()[-1]["action"], records()[-1]["outcome"]) == ("verify", "refused")


def test_a_buyer_needs_the_public_key_alone(folder, keys, other_keys):
    assert "signature fits" in run("verify", folder, "--public-key", keys / "public.pem")
    assert "not checked" in run("verify", folder)
    refused(folder, other_keys, "manifest.json")


def test_a_changed_bit_or_a_missing_file_is_named(folder, keys):
    covered = [*folder.glob("*/*.parquet"), *folder.glob("index/*"), *folder.glob("graph.*"), folder / "manifest.json"]
    assert len(covered) == 11
    for path in covered:
        sound, name = path.read_bytes(), str(path.relative_to(folder))
        flip(path)
        refused(folder, keys, name)
        path.unlink()
        refused(folder, keys, name)
        path.write_bytes(sound)


@pytest.mark.parametrize(
    "name",
    [
        *(shard(3), "bars/deep/x.parquet", shard(0, "esg"), "index/page-000001.json"),
        *("extra.parquet", "new/x.parquet", "esg", ".partial-x.parquet", "controls.json"),
    ],
)
def test_an_extra_file_is_named(folder, keys, name):
    (folder / name).parent.mkdir(exist_ok=True)
    shutil.copy(folder / shard(0), folder / name)
    refused(folder, keys, name)


def test_the_uncovered_folders_may_hold_anything(plain, keys):
    for name in ("reports", "logs", "receipts", "model", "work"):
        shutil.copytree(plain / "bars", plain / name / "deep")
    assert json.loads(run("verify", plain, "--public-key", keys / "public.pem", "--json"))["signature"]


def test_swapped_files_are_named(folder, keys):
    swap(folder / shard(1), folder / shard(2))
    with pytest.raises(SynthgenError, match=r"bars/part-0000[12]\.parquet"):
        run("verify", folder, "--public-key", keys / "public.pem")


@pytest.mark.parametrize(
    "fields", [{"seed": 9}, {"licence": "free"}, {"signature": ..., "signed_by": ...}, {"signature": "00"}, {}]
)
def test_a_forgery_that_checksums_pass_fails_the_signature(folder, keys, fields):
    """A stripped signature is among them. The last changes data, and the index with it."""
    if not fields:
        swap(folder / shard(1), folder / shard(2))
    forge(folder, [shard(1), shard(2)], **fields)
    run("verify", folder)
    refused(folder, keys, "manifest.json")


def test_generate_does_not_sign_a_forgery_again(plain, generate):
    swap(plain / shard(1), plain / shard(2))
    forge(plain, [shard(1), shard(2)])
    with pytest.raises(SynthgenError, match="signature"):
        generate(plain)
