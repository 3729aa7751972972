"""A fitted model of any kind, and its saved form: JSON and safetensors, never a pickle."""

import hashlib
import json
import shutil
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_type_hints

import numpy as np
import safetensors.numpy

from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.calendar import Calendar
from synthgen.models.neural import NeuralDynamics
from synthgen.sampling.events import EventDynamics
from synthgen.sampling.pricing import Quotes
from synthgen.sampling.sampler import Growth, Sampler

if TYPE_CHECKING:
    from synthgen.market.history import History

FORMAT, FORMAT_VERSION = "synthgen-model", 1
DESCRIPTION, ARRAYS = "model.json", "arrays.safetensors"
KINDS: dict[str, type] = {"gnn-lstm": NeuralDynamics, "gan": NeuralDynamics, "hawkes": EventDynamics}


@dataclass(frozen=True, eq=False)
class FittedModel(Sampler):
    kind: str
    notes: tuple[str, ...]  # what was repaired, assumed or left out of the history

    @cached_property
    def digest(self) -> str:
        return _digest(self._description(), self._arrays())

    def started_from(self, history: "History", date: Any = None) -> "FittedModel":
        """The same model, set to carry on from `date` in this history, or from its end."""
        from synthgen.models.starting import restart

        return restart(self, history, date)

    def grown(self, symbols: int, seed: int = 0) -> "FittedModel":
        """A market of that many invented symbols, on a new graph like this one's."""
        from synthgen.models.growing import grow

        return grow(self, symbols, seed)

    def save(self, folder: str | Path) -> None:
        """Write the model whole or not at all. It replaces an earlier model, but nothing else."""
        folder = Path(folder).resolve()
        check_destination(folder)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
                draft = Path(tempfile.mkdtemp(dir=scratch))  # readable by its owner alone
                (draft / ARRAYS).write_bytes(self._arrays())
                (draft / DESCRIPTION).write_text(json.dumps(self._description() | {"digest": self.digest}))
                if (folder / DESCRIPTION).exists():
                    folder.rename(Path(scratch, "replaced"))
                if folder.exists():  # an empty one may be a mount point, or somebody's working folder
                    for name in ARRAYS, DESCRIPTION:
                        shutil.move(draft / name, folder / name)
                else:
                    draft.rename(folder)
        except OSError as error:
            raise SynthgenError(
                f"Cannot save the model in {folder}: {error.strerror}. Choose another place."
            ) from error

    @classmethod
    def load(cls, folder: str | Path) -> "FittedModel":
        folder = Path(folder)
        if not (folder / DESCRIPTION).is_file():
            raise SynthgenError(f"{folder} is not a model: it has no {DESCRIPTION}. Make one with `synthgen fit`.")
        try:
            saved, arrays = json.loads((folder / DESCRIPTION).read_bytes()), (folder / ARRAYS).read_bytes()
            if saved["format_version"] > FORMAT_VERSION:
                raise SynthgenError(f"The model in {folder} is of a later format. Upgrade synthgen.")
            if saved.pop("digest") != _digest(saved, arrays):
                raise ValueError("its files do not match their checksum")
            tensors = safetensors.numpy.load(arrays)
            return cls(
                calendar=Calendar.from_dict(saved["calendar"]),
                graph=InfluenceGraph.from_dict(saved["graph"]),
                channels=tuple(saved["channels"]),
                last_time=np.datetime64(saved["last_time"], "us"),
                kind=saved["kind"],
                notes=tuple(saved["notes"]),
                **{name: _nest(kind, name, tensors) for name, kind in _parts(saved["kind"]).items()},
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SynthgenError(f"The model in {folder} is damaged ({error}). Restore it, or fit it again.") from error

    def _description(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            "notes": self.notes,
            "channels": self.channels,
            "last_time": str(self.last_time),
            "calendar": self.calendar.to_dict(),
            "graph": self.graph.to_dict(),
        }

    def _arrays(self) -> bytes:
        flat = {key: x for name in _parts(self.kind) for key, x in _flatten(getattr(self, name), name).items()}
        return safetensors.numpy.save(flat)


def check_destination(folder: Path) -> None:
    if not folder.exists():
        return
    names = {path.name for path in folder.iterdir()} if folder.is_dir() else {""}
    ours = names in ({DESCRIPTION}, {DESCRIPTION, ARRAYS}) and FORMAT.encode() in (folder / DESCRIPTION).read_bytes()
    if names and not ours:
        raise SynthgenError(f"{folder} holds something other than a model. Choose a new or empty folder.")


def _parts(kind: str) -> dict[str, type]:
    return {"quotes": Quotes, "growth": Growth, "dynamics": KINDS[kind]}


def _digest(description: dict[str, Any], arrays: bytes) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode() + arrays).hexdigest()


def _flatten(nest: Any, name: str) -> dict[str, np.ndarray]:
    if isinstance(nest, np.ndarray):
        return {name: np.ascontiguousarray(nest)}
    return {key: x for field in nest._fields for key, x in _flatten(getattr(nest, field), f"{name}.{field}").items()}


def _nest(kind: Any, name: str, tensors: dict[str, np.ndarray]) -> Any:
    if not hasattr(kind, "_fields"):
        return tensors[name]
    return kind(*(_nest(part, f"{name}.{field}", tensors) for field, part in get_type_hints(kind).items()))
