"""Runs the folds on an engine. Each is saved as it ends, so that the same command carries on after a stop."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from synthgen.backtest.experiment.fold import run_fold
from synthgen.backtest.experiment.protocol import Protocol
from synthgen.engines import Engine
from synthgen.errors import SynthgenError
from synthgen.market.history import History
from synthgen.progress import Progress
from synthgen.storage import Folder

PROTOCOL = "protocol.json"
Fold = dict[str, Any]


def walk(history: History, protocol: Protocol, folder: Folder, engine: Engine, progress: Progress) -> list[Fold]:
    """`history` holds the protocol's universe."""
    _claim(folder, asdict(protocol) | {"history": hashlib.sha256(history.close.tobytes()).hexdigest()})
    folds = {fold: saved for fold in range(protocol.folds) if (saved := folder.read_json(_name(fold)))}
    if left := [fold for fold in range(protocol.folds) if fold not in folds]:
        progress("folds", len(folds), protocol.folds)
        with engine(partial(_task, history, protocol, left), len(left)) as results:
            for fold, result in results:
                folder.write_json(_name(fold), result)
                folds[fold] = result
                progress("folds", len(folds), protocol.folds)
    return [folds[fold] for fold in range(protocol.folds)]


def _task(history: History, protocol: Protocol, folds: list[int], task: int) -> Iterator[tuple[int, Fold]]:
    yield folds[task], run_fold(history, protocol, folds[task])


def _name(fold: int) -> str:
    return f"fold-{fold}.json"


def _claim(folder: Folder, identity: dict[str, Any]) -> None:
    earlier = folder.read_json(PROTOCOL) or {}
    if earlier.keys() != identity.keys():
        if next(folder.files(), None):
            raise SynthgenError(f"{folder} holds something other than an experiment. Choose a new or empty folder.")
        folder.write_json(PROTOCOL, identity)
    elif changed := [name for name, value in identity.items() if earlier[name] != value]:
        raise SynthgenError(
            f"{folder} holds an experiment with another {changed[0]}. Repeat it, or choose a new folder."
        )
