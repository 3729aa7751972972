import os
import pickle

import pytest

from synthgen import SynthgenError
from synthgen.storage import Folder


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path):
    return Folder.at(tmp_path if request.param == "disk" else request.getfixturevalue("s3")) / "a b%20+é"


def test_files_are_written_listed_read_and_deleted(folder):
    assert list(folder.files()) == []
    folder.refuse_unwritable()
    folder.write("x/y=1/z.gz", b"plain")
    folder.write_json("top.json", {"a": 1})
    copy = pickle.loads(pickle.dumps(folder))
    assert sorted(copy.files()) == ["top.json", "x/y=1/z.gz"]
    assert list(copy.files("x")) == ["x/y=1/z.gz"]
    assert (copy.read("x/y=1/z.gz"), copy.size("x/y=1/z.gz"), copy.size("x")) == (b"plain", 5, None)
    assert (copy.read_json("top.json"), copy.read_json("x/y=1/z.gz"), copy.read_json("none")) == ({"a": 1}, None, None)
    folder.delete("top.json")
    folder.delete("top.json")
    assert list(folder.files()) == ["x/y=1/z.gz"]


def test_a_failed_write_leaves_the_old_file(folder):
    folder.write("file", b"old")
    with pytest.raises(KeyboardInterrupt), folder.creating("file") as file:
        file.write(b"ne")
        raise KeyboardInterrupt
    assert (folder.read("file"), list(folder.files())) == (b"old", ["file"])


def test_a_name_cannot_leave_the_folder(folder):
    with pytest.raises(SynthgenError, match="leads outside"):
        folder.read("../secret")


def test_links_that_leave_the_folder_and_pipes_are_not_read(tmp_path):
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/link").symlink_to(tmp_path / "secret")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    os.mkfifo(tmp_path / "in/pipe")
    folder = Folder.at(tmp_path / "in")
    assert sorted(folder.files()) == ["link", "loop", "pipe"]
    with pytest.raises(SynthgenError, match="leads outside"):
        folder.read("link")
    with pytest.raises(FileNotFoundError):
        folder.read("pipe")


@pytest.mark.parametrize(("location", "cause"), [("gs://b/x", "starts with s3"), ("s3://id:secret@b/x", "no keys")])
def test_other_addresses_are_refused(location, cause):
    with pytest.raises(SynthgenError, match=cause):
        Folder.at(location)
