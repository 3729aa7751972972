"""Files that only their owner can read, from the moment they exist."""

import os
from pathlib import Path
from typing import BinaryIO


def open_private(path: Path, mode: str) -> BinaryIO:
    """Unbuffered, so that each write is one system call. `mode` is "xb" or "ab"."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    return open(path, mode, buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))  # type: ignore[return-value]
