"""The root of every failure that a user can mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class SynthgenError(Exception):
    """Its message names the cause and the remedy, and is all that the command line prints."""


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Round the imports of an optional stack."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SynthgenError(
            f"This needs {error.name}, from the {extra} extra. In synthgen's checkout, run: pip install '.[{extra}]'"
        ) from error
