"""The command line, run in this process, and what can happen to a dataset on its way to a buyer."""

import hashlib
import json

from typer.testing import CliRunner

from synthgen.cli import app
from synthgen.security.audit import log_path
from synthgen.storage import json_bytes

SYMBOLS = tuple(f"CONFIDENTIAL{number}" for number in range(4))


def run(*arguments):
    """What the command prints. A refusal is raised."""
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def records():
    return [json.loads(line) for line in log_path().read_text().splitlines()]


def shard(number, table="bars"):
    return f"{table}/part-{number:05}.parquet"


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def swap(one, other):
    first, second = one.read_bytes(), other.read_bytes()
    one.write_bytes(second)
    other.write_bytes(first)


def forge(folder, files=(), **fields):
    """What anyone can do without a key: change a dataset, and make every checksum agree."""
    for name in files:
        listing = "index/page-000000.json" if "/" in name else "index/root.json"
        _relist(folder, listing, name)
    root = _relist(folder, "index/root.json", "index/page-000000.json")
    manifest = json.loads((folder / "manifest.json").read_text()) | {"index_digest": _digest(root)} | fields
    manifest = {name: value for name, value in manifest.items() if name != "checksum" and value is not ...}
    manifest["checksum"] = _digest(json.dumps(manifest, sort_keys=True).encode())
    (folder / "manifest.json").write_bytes(json_bytes(manifest))


def checksum(path):
    return {"bytes": path.stat().st_size, "sha256": _digest(path.read_bytes())}


def _relist(folder, listing, name):
    entries = json.loads((folder / listing).read_text())
    entries[name] = entries.get(name, {}) | checksum(folder / name)
    (folder / listing).write_bytes(content := json_bytes(entries))
    return content


def _digest(content):
    return hashlib.sha256(content).hexdigest()
