"""A fitted model of any kind."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_type_hints

import numpy as np
import safetensors.numpy

from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.calendar import Calendar
from synthgen.models.neural import NeuralDynamics
from synthgen.models.saving import FORMAT, read_files, write_files
from synthgen.models.validation import validate
from synthgen.sampling.events import EventDynamics
from synthgen.sampling.pricing import Quotes
from synthgen.sampling.sampler import Growth, Sampler
from synthgen.security.audit import audited
from synthgen.security.keys import DataKey
from synthgen.storage import Folder

if TYPE_CHECKING:
    from synthgen.market.history import History

FORMAT_VERSION = 1
ATTACHED = "attachments."  # begins the name of an array that holds an attachment's bytes
FAULTS = (  # what reading a damaged model can raise
    *(FileNotFoundError, ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError),
    safetensors.SafetensorError,
)
KINDS: dict[str, type] = {"gnn-lstm": NeuralDynamics, "gan": NeuralDynamics, "hawkes": EventDynamics}


def check_kind(kind: str, with_strategies: bool) -> None:
    if kind not in KINDS:
        raise SynthgenError(f"There is no model named {kind!r}. Choose one of {', '.join(KINDS)}.")
    if with_strategies and kind == "hawkes":
        raise SynthgenError("The hawkes model is not calibrated, so it cannot match strategies. Use --model gnn-lstm.")


@dataclass(frozen=True, eq=False)
class FittedModel(Sampler):
    kind: str
    notes: tuple[str, ...]  # what was repaired, assumed or left out of the history
    attachments: Mapping[str, bytes] = field(default_factory=dict)  # data files from which other tables are drawn
    energy: dict[str, Any] = field(default_factory=dict)  # what the fit used; no part of the digest

    @cached_property
    def digest(self) -> str:
        return _digest(self._description(), self._arrays())

    def started_from(self, history: "History", date: Any = None) -> "FittedModel":
        """The same model, set to carry on from `date` in this history, or from its end."""
        from synthgen.models.starting import restart

        return restart(self, history, date)

    def grown(self, symbols: int, seed: int = 0) -> "FittedModel":
        """A market of that many invented symbols, on a new graph like this one's. It has bars alone."""
        from synthgen.models.growing import grow

        return grow(replace(self, attachments={}), symbols, seed)

    def save(self, location: str | Path | Folder, key: DataKey | str | Path | None = None) -> None:
        """Write the model whole or not at all. It replaces an earlier model, but nothing else."""
        description = json.dumps(self._description() | {"digest": self.digest, "energy": self.energy})
        write_files(Folder.at(location), self._arrays(), description.encode(), DataKey.optional(key))

    @classmethod
    def load(cls, location: str | Path | Folder, key: DataKey | str | Path | None = None) -> "FittedModel":
        folder = Folder.at(location)
        try:
            with audited("read", folder):
                arrays, description = read_files(folder, DataKey.optional(key))
            saved = json.loads(description)
            if saved["format_version"] > FORMAT_VERSION:
                raise SynthgenError(f"The model in {folder} is of a later format. Upgrade synthgen.")
            energy = dict(saved.pop("energy", {}))
            if saved.pop("digest") != _digest(saved, arrays):
                raise ValueError("its files do not match their checksum")
            tensors = safetensors.numpy.load(arrays)
            model = cls(
                calendar=Calendar.from_dict(saved["calendar"]),
                graph=InfluenceGraph.from_dict(saved["graph"]),
                channels=tuple(saved["channels"]),
                last_time=np.datetime64(saved["last_time"], "us"),
                kind=saved["kind"],
                notes=tuple(saved["notes"]),
                attachments={
                    name.removeprefix(ATTACHED): x.tobytes() for name, x in tensors.items() if name.startswith(ATTACHED)
                },
                energy=energy,
                **{name: _nest(kind, name, tensors) for name, kind in _parts(saved["kind"]).items()},
            )
            validate(model)
        except FAULTS as error:
            raise SynthgenError(f"The model in {folder} is damaged ({error}). Restore it, or fit it again.") from error
        return model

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
        attached = {ATTACHED + name: np.frombuffer(content, np.uint8) for name, content in self.attachments.items()}
        return safetensors.numpy.save(flat | attached)


def _parts(kind: str) -> dict[str, type]:
    return {"quotes": Quotes, "growth": Growth, "dynamics": KINDS[kind]}


def _digest(description: dict[str, Any], arrays: bytes) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode() + arrays).hexdigest()


def _flatten(nest: Any, name: str) -> dict[str, np.ndarray]:
    if isinstance(nest, np.ndarray):
        return {name: np.ascontiguousarray(nest)}
    return {key: x for part in nest._fields for key, x in _flatten(getattr(nest, part), f"{name}.{part}").items()}


def _nest(kind: Any, name: str, tensors: dict[str, np.ndarray]) -> Any:
    if not hasattr(kind, "_fields"):
        return tensors[name]
    return kind(*(_nest(part, f"{name}.{label}", tensors) for label, part in get_type_hints(kind).items()))
