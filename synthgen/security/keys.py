"""The three files of `synthgen keygen`: an Ed25519 pair that signs datasets, and a key that encrypts data."""

import hashlib
import hmac
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from cryptography.exceptions import InvalidSignature, InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand

from synthgen.errors import SynthgenError
from synthgen.security.private import open_private

SIGNING, PUBLIC, DATA = "signing.pem", "public.pem", "data.key"
NONCE_BYTES, MOST_KEY_BYTES = 12, 4096
SECRET = re.compile(r"[0-9a-fA-F]{64}")


def make_keys(folder: Path) -> None:
    """Write all three or none. An existing key is never replaced: whatever it encrypted would be lost."""
    private, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    contents = {
        SIGNING: private.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        PUBLIC: private.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo),
        DATA: f"{os.urandom(32).hex()}\n".encode(),
    }
    made: list[Path] = []
    try:
        for name, content in contents.items():
            with open_private(folder / name, "xb") as file:
                made.append(folder / name)
                file.write(content)
                os.fsync(file.fileno())
    except OSError as error:
        for path in made:
            path.unlink()
        raise SynthgenError(
            f"Cannot write {error.filename or folder}: {error.strerror}. Keys are never replaced; name a new folder."
        ) from error


class _Key(ABC):
    @classmethod
    def load(cls, given: "str | Path | Self") -> Self:
        return given if isinstance(given, cls) else cls._from_file(given)

    @classmethod
    def optional(cls, given: "str | Path | Self | None") -> Self | None:
        """Only None means no key. An empty path, as from a variable that is not set, is refused."""
        return None if given is None else cls.load(given)

    @classmethod
    @abstractmethod
    def _from_file(cls, path: Any) -> Self: ...


@dataclass(frozen=True)
class DataKey(_Key):
    """256 random bits, from which HKDF derives a separate key for each use."""

    path: Path = field(compare=False)
    _secret: bytes = field(repr=False)

    @classmethod
    def _from_file(cls, path: Any) -> Self:
        return cls(*_read(path, DATA, lambda text: bytes.fromhex(text.decode()), lambda key: len(key) == 32))

    def __reduce__(self) -> tuple:
        """A worker reads the file itself, so the secret is in no task, Spark log or MPI message."""
        return _reload, (self.path, self.fingerprint)

    @property
    def fingerprint(self) -> str:
        """Tells keys apart, and is safe to publish."""
        return self._derive("fingerprint")[:8].hex()

    def tag(self, content: bytes) -> str:
        """A digest that only the key's holder can compute, so it confirms no guess at the content."""
        return hmac.digest(self._derive("tag"), content, "sha256").hex()

    def seal(self, content: bytes, name: str) -> bytes:
        """A random nonce, then AES-GCM. The name is authenticated, so one file cannot pass for another."""
        nonce = os.urandom(NONCE_BYTES)
        return nonce + AESGCM(self._derive("seal")).encrypt(nonce, content, name.encode())

    def unseal(self, content: bytes, name: str) -> bytes:
        try:
            return AESGCM(self._derive("seal")).decrypt(content[:NONCE_BYTES], content[NONCE_BYTES:], name.encode())
        except (InvalidTag, ValueError):
            raise self._misfit(name) from None

    def parquet_encryption(self) -> Any:
        """For one file, which gets a random key of its own for the footer and every column."""
        from synthgen.security.parquet import encrypting

        return encrypting(self._derive("parquet"), self.fingerprint, self._misfit)

    def parquet_decryption(self) -> Any:
        from synthgen.security.parquet import decrypting

        return decrypting(self._derive("parquet"), self._misfit)

    def _derive(self, use: str) -> bytes:
        return HKDFExpand(hashes.SHA256(), 32, use.encode()).derive(self._secret)

    def _misfit(self, name: str) -> SynthgenError:
        return SynthgenError(
            f"{self.path} does not decrypt {name}: another key encrypted it, or it has changed. "
            "Give the key that it was made with, or restore it."
        )


@dataclass(frozen=True)
class PublicKey(_Key):
    path: Path
    _key: Ed25519PublicKey = field(repr=False)

    @classmethod
    def _from_file(cls, path: Any) -> Self:
        return cls(*_read(path, PUBLIC, serialization.load_pem_public_key, lambda k: isinstance(k, Ed25519PublicKey)))

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self._key.public_bytes_raw()).hexdigest()[:16]

    def holds(self, signature: bytes, content: bytes) -> bool:
        try:
            self._key.verify(signature, content)
        except InvalidSignature:
            return False
        return True


@dataclass(frozen=True)
class Signer(_Key):
    """It cannot be pickled: only the process that finishes a dataset needs it."""

    path: Path
    _key: Ed25519PrivateKey = field(repr=False)

    @classmethod
    def _from_file(cls, path: Any) -> Self:
        parse = serialization.load_pem_private_key
        return cls(*_read(path, SIGNING, lambda text: parse(text, None), lambda k: isinstance(k, Ed25519PrivateKey)))

    @property
    def public_key(self) -> PublicKey:
        return PublicKey(self.path, self._key.public_key())

    def sign(self, content: bytes) -> bytes:
        return self._key.sign(content)


def _read(given: Any, name: str, parse: Callable[[bytes], Any], fits: Callable[[Any], bool]) -> tuple[Path, Any]:
    """The key in a file, or in the file `name` of a folder. No error repeats what the file holds."""
    remedy = f"Give the path of the {name} that `synthgen keygen` wrote."
    if not given or not isinstance(given, str | bytes | os.PathLike):
        raise SynthgenError(f"The key's path is empty, or is no path. {remedy}")
    if isinstance(given, bytes) or SECRET.fullmatch(str(given).strip()) or "-----BEGIN" in str(given):
        raise SynthgenError(f"A key must not be passed by value, where logs and other users can see it. {remedy}")
    path = Path(given).expanduser().absolute()
    try:
        path = path / name if path.is_dir() else path
        with path.open("rb") as file:
            if fits(key := parse(file.read(MOST_KEY_BYTES))):
                return path, key
    except OSError as error:
        raise SynthgenError(f"Cannot read the key {path}: {error.strerror}. {remedy}") from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        pass
    raise SynthgenError(f"{path} is not the kind of key that is needed here. {remedy}")


def _reload(path: Path, fingerprint: str) -> DataKey:
    key = DataKey.load(path)
    if key.fingerprint != fingerprint:
        raise SynthgenError(f"{path} is not the key that the job began with. Put the same file there on every node.")
    return key
