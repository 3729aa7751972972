"""Access tokens. Each is one file, named by the token's SHA-256, so that deleting it revokes the token at once."""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import platformdirs

from synthgen.errors import SynthgenError
from synthgen.security.private import open_private

EVERYTHING = "*"
MOST_DAYS = 36_500


@dataclass(frozen=True)
class Grant:
    """What a token allows."""

    name: str
    datasets: list[str]
    created: str
    expires: str | None

    @property
    def expired(self) -> bool:
        return self.expires is not None and datetime.fromisoformat(self.expires) <= datetime.now(UTC)

    def covers(self, dataset: str) -> bool:
        return dataset in self.datasets or EVERYTHING in self.datasets


class Tokens:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = (folder or platformdirs.user_config_path("synthgen") / "tokens").absolute()

    def create(self, name: str, datasets: Sequence[str], days: float | None = None) -> str:
        """The token itself, which is kept nowhere. It is 256 random bits, so a fast hash protects it."""
        for text in name, *(dataset for dataset in datasets if dataset != EVERYTHING):
            check_name(text)
        if days is not None and not 0 < days <= MOST_DAYS:
            raise SynthgenError(f"A token cannot last {days:g} days. Give a number above 0, up to {MOST_DAYS:,}.")
        if any(grant.name == name for grant in self.grants().values()):
            raise SynthgenError(f"There is already a token named {name}. Revoke it, or choose another name.")
        token, now = f"sgt_{secrets.token_urlsafe(32)}", datetime.now(UTC)
        expires = (now + timedelta(days)).isoformat(timespec="seconds") if days else None
        grant = Grant(name, list(datasets), now.isoformat(timespec="seconds"), expires)
        with open_private(self._path(token), "xb") as file:
            file.write(json.dumps(asdict(grant)).encode())
        return token

    def revoke(self, name: str) -> None:
        paths = [path for path, grant in self.grants().items() if grant.name == name]
        if not paths:
            raise SynthgenError(f"No token in {self.folder} has that name. See `synthgen token list`.")
        for path in paths:
            path.unlink(missing_ok=True)

    def find(self, token: str) -> Grant | None:
        return _read(self._path(token))

    def grants(self) -> dict[Path, Grant]:
        if self.folder.exists() and os.name == "posix" and self.folder.stat().st_mode & 0o022:
            raise SynthgenError(f"Other users could add tokens to {self.folder}. Use a folder that only you can write.")
        return {path: grant for path in self.folder.glob("*.json") if (grant := _read(path))}

    def _path(self, token: str) -> Path:
        return self.folder / f"{hashlib.sha256(token.encode()).hexdigest()}.json"


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .@+-]{0,99}", name):
        raise SynthgenError(f"{name!r} cannot be a name. Use up to 100 letters, digits, spaces and any of . @ + - _")


def _read(path: Path) -> Grant | None:
    with suppress(FileNotFoundError, ValueError, TypeError):
        grant = Grant(**json.loads(path.read_bytes()))
        return grant if isinstance(grant.datasets, list) else None  # in a string, `in` would match any part
    return None
