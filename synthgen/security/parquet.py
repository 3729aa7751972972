"""Parquet's own encryption, with each file's random key wrapped by RFC 3394."""

import base64
from collections.abc import Callable
from typing import Any

from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap
from pyarrow.parquet import encryption

Misfit = Callable[[str], Exception]  # the error for a file that the key does not open


def encrypting(wrapping: bytes, key_name: str, misfit: Misfit) -> Any:
    whole = encryption.EncryptionConfiguration(
        key_name, uniform_encryption=True, double_wrapping=False, data_key_length_bits=256
    )
    return _factory(wrapping, misfit).file_encryption_properties(encryption.KmsConnectionConfig(), whole)


def decrypting(wrapping: bytes, misfit: Misfit) -> Any:
    return _factory(wrapping, misfit).file_decryption_properties(encryption.KmsConnectionConfig())


def _factory(wrapping: bytes, misfit: Misfit) -> Any:
    class Wrapper(encryption.KmsClient):
        def wrap_key(self, key: bytes, _: str) -> bytes:
            return base64.b64encode(aes_key_wrap(wrapping, key))

        def unwrap_key(self, wrapped: str, _: str) -> bytes:
            try:
                return aes_key_unwrap(wrapping, base64.b64decode(wrapped))
            except (InvalidUnwrap, ValueError):
                raise misfit("this Parquet file") from None

    return encryption.CryptoFactory(lambda _: Wrapper())
