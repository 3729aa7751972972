"""The file that says what a dataset holds. It is written last, so a dataset without one is unfinished."""

import hashlib
import json
from pathlib import Path
from typing import Any

from synthgen.dataset.files import read_json, write_json
from synthgen.errors import SynthgenError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
JOB = "receipts/job.json"  # the manifest's identifying fields, written first
GRAPH = "graph.json"


def write_manifest(folder: Path, fields: dict[str, Any]) -> None:
    write_json(folder, MANIFEST, fields | {"checksum": _checksum(fields)})


def holds_dataset(folder: Path) -> bool:
    """Whether finished or not."""
    return (folder / MANIFEST).exists() or (folder / JOB).exists()


def intact_manifest(folder: Path) -> dict[str, Any] | None:
    manifest = read_json(folder / MANIFEST)
    return manifest if manifest and manifest.get("checksum") == _checksum(manifest) else None


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest = intact_manifest(folder)
    if manifest is None:
        if (folder / MANIFEST).exists():
            raise damaged(folder, f"{MANIFEST} has changed")
        if (folder / JOB).exists():
            raise SynthgenError(f"{folder} is unfinished. Run the same generate command again to complete it.")
        raise SynthgenError(f"{folder} is not a dataset: it has no {MANIFEST}. Name the --out folder of generate.")
    if manifest["format_version"] != FORMAT_VERSION:
        raise SynthgenError(
            f"{folder} has format {manifest['format_version']}, and this synthgen reads format {FORMAT_VERSION}. "
            "Install the version that its manifest names."
        )
    return manifest


def damaged(folder: Path, fault: str) -> SynthgenError:
    return SynthgenError(f"{folder} is damaged: {fault}. Run the same generate command again to repair it.")


def _checksum(manifest: dict[str, Any]) -> str:
    fields = {name: value for name, value in manifest.items() if name != "checksum"}
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
