import os
import pickle
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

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


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Folder.at("~/run").local == tmp_path / "run"
    assert Folder.at("~").local == tmp_path


def test_a_server_that_refuses_is_named_in_one_line(s3_server, monkeypatch):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        folder = Folder.at("s3://refusing/run")
        for attempt in (lambda: folder.size("a"), lambda: folder.read_json("a"), lambda: list(folder.files())):
            with pytest.raises(SynthgenError, match=r"^Cannot reach s3://refusing/run: .* AWS_ENDPOINT_URL"):
                attempt()
        server.shutdown()


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("gs://b/x", "starts with s3"),
        ("s3://id:secret@b/x", "no keys"),
        ("s3://", "no bucket"),
        ("", "empty"),
        (None, "not a path"),
    ],
)
def test_other_addresses_are_refused(location, cause):
    with pytest.raises(SynthgenError, match=cause):
        Folder.at(location)
