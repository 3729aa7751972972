"""The page's commands and examples, run as written but for the port."""

import shlex
import subprocess
from pathlib import Path

from synthgen.dataset.reader import Dataset
from tests.commands import command
from tests.pages import blocks
from tests.security.user import records, run


def test_the_page(daily_bars, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SYNTHGEN_TOKENS", str(tmp_path / "tokens"))
    daily_bars.to_csv("bars.csv", index=False)
    *commands, serve = "".join(blocks("security.md", "sh")).replace("8815", "0").splitlines()
    for line in commands:
        words, _, file = line.partition(" > ")
        Path(file or "printed").write_text(run(*shlex.split(words)[1:]))

    (stock_reader, client), names = blocks("security.md", "python"), {}
    exec(stock_reader, names)
    assert names["shard"] == Dataset.open("sold", "keys").read(range(16))

    with subprocess.Popen(command(*shlex.split(serve)[1:]), stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert url.startswith("grpc://127.0.0.1:")
            exec(client.replace("grpc://127.0.0.1:8815", url), names)
        finally:
            server.terminate()
    assert server.returncode == 0
    assert names["served"].shape == (2 * 4 * 100, 3)
    done = {record["action"] for record in records() if record["outcome"] == "ok"}
    assert done >= {"fit", "generate", "verify", "export", "token create", "read", "serve"}
