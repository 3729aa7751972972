"""Meters every node that works on a stage of a job, on any engine.

The processes of a node share one meter, kept in a temporary file. Each advances it when it starts or ends a task and
every so often between, so the meter runs for as long as any of them lives, and the node keeps a single log.
"""

import fcntl
import json
import os
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

from synthgen.energy.hardware import node_name
from synthgen.energy.span import NodeMeter, Span
from synthgen.energy.totals import Energy, account, add_up, read_logs
from synthgen.storage import Folder

__all__ = ["Ledger", "account"]
Result = TypeVar("Result")


class Ledger:
    """One attempt at one stage. The driver enters it, and wraps with `cover` the tasks that it sends out.

    `folder` is for these logs alone. Without one, only the driver's node is known. GPUs count if `device` is CUDA.
    """

    def __init__(self, folder: Folder | None, stage: str, device: str = "cpu") -> None:
        self.folder, self.stage, self.device = folder and folder.absolute(), stage, device
        self._attempt = uuid.uuid4().hex[:12]
        self._token = uuid.uuid4().hex  # never logged, so that no other user can guess the meter's file
        self._meter: NodeMeter | None = None  # carries on alone if the file cannot be had
        self._spans: list[Span] = []
        self._entered = ExitStack()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_meter": None, "_spans": [], "_entered": ExitStack()}

    def __enter__(self) -> Self:
        self._entered.enter_context(self._present(self._end))
        return self

    def __exit__(self, *_: object) -> None:
        self._entered.close()
        self._meter = None
        with suppress(OSError):
            self._path().unlink()

    def cover(self, function: Callable[..., Iterator[Result]]) -> Callable[..., Iterator[Result]]:
        return partial(self._run, function)

    def summary(self) -> Energy:
        """This attempt's energy, after leaving."""
        spans, damaged = read_logs(self.folder, self._attempt) if self.folder else (self._spans, 0)
        return add_up(spans, damaged=damaged)

    def _run(self, function: Callable[..., Iterator[Result]], *arguments: Any) -> Iterator[Result]:
        with self._present(NodeMeter.leave):
            yield from function(*arguments)

    def _end(self, meter: NodeMeter) -> None:
        meter.processes.clear()
        self._spans.append(meter.span)

    @contextmanager
    def _present(self, leave: Callable[[NodeMeter], None]) -> Iterator[None]:
        def keep_reading(wait: float) -> None:
            while not stopped.wait(wait):
                wait = self._read()

        stopped = threading.Event()
        thread = threading.Thread(target=keep_reading, args=(self._read(NodeMeter.join),), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()
            self._read(leave)

    def _read(self, change: Callable[[NodeMeter], None] = lambda meter: None) -> float:
        """Advance the node's meter, and say how long until its next log.

        A node also logs when its last task ends, since its workers may then be killed without notice.
        """
        with self._node_meter() as meter:
            meter.advance()
            change(meter)
            span = meter.span
            span.closed = not meter.processes
            if span.closed or span.seconds >= meter.due:
                meter.due = span.seconds + span.interval
                self._log(span)
            return meter.due - span.seconds

    def _log(self, span: Span) -> None:
        if self.folder:
            with suppress(OSError):  # the job itself reports a full disk
                name = f"{span.attempt}-{quote(span.node, safe='')}-{span.started:.6f}.json"
                self.folder.write_json(name, asdict(span))

    @contextmanager
    def _node_meter(self) -> Iterator[NodeMeter]:
        with ExitStack() as held:
            file = None
            with suppress(OSError, ValueError):  # a new file is empty, and a killed writer may leave half of one
                file = held.enter_context(open(self._path(), "a+b", buffering=0, opener=partial(os.open, mode=0o600)))
                fcntl.flock(file, fcntl.LOCK_EX)
                file.seek(0)
                self._meter = NodeMeter.from_dict(json.loads(file.read()))
            meter = self._meter = self._meter or NodeMeter.start(self._attempt, self.stage, self.device == "cuda")
            yield meter
            if file:
                with suppress(OSError):
                    file.truncate(0)
                    file.write(json.dumps(asdict(meter)).encode())

    def _path(self) -> Path:
        return Path(tempfile.gettempdir(), f"synthgen-energy-{self._token}-{quote(node_name(), safe='')}")
