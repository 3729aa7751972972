"""Who did what to which data, and how it ended: one line of JSON each."""

import json
import os
import platform
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import platformdirs
import psutil

from synthgen.errors import SynthgenError
from synthgen.security.private import open_private

VARIABLE = "SYNTHGEN_AUDIT_LOG"
# A token, a data key, a PEM key or the password of a URL, that somebody typed where a name belongs.
SECRETS = re.compile(r"sgt_[\w-]{30,}|[0-9a-fA-F]{64}|-----BEGIN.*|(?<=://)[^/\s]+(?=@)", re.DOTALL)

_open_actions: ContextVar[tuple[str, ...]] = ContextVar("open_actions", default=())


def log_path() -> Path:
    return Path(os.environ.get(VARIABLE) or platformdirs.user_state_path("synthgen") / "audit.jsonl")


@contextmanager
def audited(action: str, subject: object, **details: Any) -> Iterator[dict[str, Any]]:
    """Record the outcome of the enclosed work, which may add to the details that it is given.

    Inside the same action there is no second record, nor for a read inside any action.

    Where the user has named a log, work that cannot be recorded does not start. The default log may lie in a
    read-only home, as on many compute nodes, and then the record goes to stderr.
    """
    enclosing = _open_actions.get()
    if action in enclosing or (enclosing and action == "read"):
        yield details
        return
    if os.environ.get(VARIABLE):
        require_log()
    _open_actions.set((*enclosing, action))
    began, outcome = time.monotonic(), "ok"
    try:
        yield details
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):  # as a helping MPI rank ends
            outcome, details["reason"] = _outcome_of(error), str(error) or type(error).__name__
        raise
    finally:
        _open_actions.set(enclosing)
        record_or_print(action, subject, outcome, **details | {"seconds": round(time.monotonic() - began, 3)})


def record(action: str, subject: object, outcome: str, /, **details: Any) -> None:
    """One record, or a SynthgenError."""
    _append(_line(action, subject, outcome, details))


def record_or_print(action: str, subject: object, outcome: str, /, **details: Any) -> None:
    """For work that is already done, which a failure of the log must not hide."""
    try:
        record(action, subject, outcome, **details)
    except SynthgenError as error:
        print(f"{error}\n{_line(action, subject, outcome, details)}", end="", file=sys.stderr)


def require_log() -> None:
    _append("")


def _outcome_of(error: BaseException) -> str:
    return "refused" if isinstance(error, SynthgenError) else "failed" if isinstance(error, Exception) else "stopped"


def _line(action: str, subject: object, outcome: str, details: dict[str, Any]) -> str:
    now, process = datetime.now(UTC).isoformat(timespec="milliseconds"), psutil.Process()
    what = {"time": now, "action": action, "subject": str(subject), "outcome": outcome}
    who = {"user": process.username(), "host": platform.node(), "pid": process.pid, "cwd": process.cwd()}
    return json.dumps(_hidden(what | who | details | who | what)) + "\n"


def _hidden(value: Any) -> Any:
    match value:
        case None | int() | float():
            return value
        case dict():
            return {str(name): _hidden(part) for name, part in value.items()}
        case list() | tuple():
            return [*map(_hidden, value)]
    return SECRETS.sub("[hidden]", str(value))


def _append(line: str) -> None:
    """One write in append mode is whole on a local disk. NFS needs the lock too, and not every file system has one."""
    try:
        with open_private(log_path(), "ab") as file:
            with suppress(OSError):
                os.lockf(file.fileno(), os.F_LOCK, 0)
            file.write(line.encode())
    except OSError as error:
        raise SynthgenError(
            f"Cannot write the audit log {log_path()}: {error.strerror}. Set {VARIABLE} to a file that you can write."
        ) from error
