"""The file that says what a dataset holds. It is written last, so a dataset without one is unfinished."""

import hashlib
import json
from typing import Any

from synthgen.errors import SynthgenError
from synthgen.models.saving import holds_model
from synthgen.security.keys import PublicKey, Signer
from synthgen.storage import Folder, json_bytes

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
JOB = "receipts/job.json"  # the manifest's identifying fields, written first
GRAPH, KNOWLEDGE = "graph.json", "graph.ttl"
CONTROLS = "controls.json"  # only in an encrypted dataset, whose manifest has just a keyed digest of them
SEALED = ".sealed"  # ends their names in an encrypted dataset
SEALS = ("signed_by", "signature", "checksum")  # in order, each covering every field before it


class DamagedError(SynthgenError):
    """A file is missing or has changed."""


def write_manifest(folder: Folder, fields: dict[str, Any], signer: Signer | None = None) -> None:
    fields = _without(fields, *SEALS)
    if signer:
        fields["signed_by"] = signer.public_key.fingerprint
        fields["signature"] = signer.sign(_canonical(fields)).hex()
    folder.write_json(MANIFEST, fields | {"checksum": _checksum(fields)})


def holds_dataset(folder: Folder) -> bool:
    """Whether finished or not."""
    return any(folder.size(name) is not None for name in (MANIFEST, JOB))


def intact_manifest(folder: Folder) -> dict[str, Any] | None:
    """The checksum covers the fields, and the bytes must be those that writing them gives."""
    manifest = folder.read_json(MANIFEST)
    if manifest and manifest.get("checksum") == _checksum(manifest) and json_bytes(manifest) == folder.read(MANIFEST):
        return manifest
    return None


def read_manifest(folder: Folder) -> dict[str, Any]:
    manifest = intact_manifest(folder)
    if manifest is None:
        if folder.size(MANIFEST) is not None:
            raise damaged(folder, f"{MANIFEST} has changed")
        if holds_dataset(folder):
            raise SynthgenError(
                f"{folder} is unfinished: it has no {MANIFEST}. Run the same generate command again to complete it."
            )
        cause = "it is a model" if holds_model(folder) else f"there is no {folder / MANIFEST}"
        raise SynthgenError(f"{folder} is not a dataset: {cause}. Name the --out folder of generate.")
    if manifest.get("format_version") != FORMAT_VERSION:
        raise SynthgenError(
            f"{folder} has format {manifest.get('format_version')}, and this synthgen reads format {FORMAT_VERSION}. "
            "Install the version that its manifest names, or generate the dataset again in a new folder."
        )
    return manifest


def check_signature(folder: Folder, manifest: dict[str, Any], key: PublicKey) -> None:
    if "signature" not in manifest:
        raise SynthgenError(f"{folder / MANIFEST} has no signature. Get a signed copy from whoever made the dataset.")
    try:
        holds = key.holds(bytes.fromhex(manifest["signature"]), _canonical(_without(manifest, *SEALS[1:])))
    except (ValueError, TypeError):
        holds = False
    if not holds:
        cause = "it has changed" if manifest.get("signed_by") == key.fingerprint else "another key signed it"
        raise SynthgenError(
            f"The signature in {folder / MANIFEST} does not fit {key.path}: {cause}. Check the key, or get a new copy."
        )


def damaged(folder: Folder, fault: str) -> DamagedError:
    return DamagedError(f"{folder} is damaged: {fault}. Run the same generate command again to repair it.")


def _checksum(manifest: dict[str, Any]) -> str:
    return hashlib.sha256(_canonical(_without(manifest, "checksum"))).hexdigest()


def _without(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def _canonical(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, sort_keys=True).encode()
