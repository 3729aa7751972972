"""The options that name keys. Each is a file's path, so that no secret stands in a command line."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synthgen.cli.groups import Group

if TYPE_CHECKING:
    from synthgen.security.keys import DataKey


def key_option(text: str) -> Any:
    return typer.Option(metavar="KEY", help=text, rich_help_panel="Keys", show_default=False)


def _to_read(key: Annotated[Path | None, key_option("The data.key of encrypted input.")] = None) -> "DataKey | None":
    if key is None:
        return None
    from synthgen.security.keys import DataKey

    return DataKey.load(key)


def _to_write(encrypt: Annotated[Path | None, key_option("Encrypt with this data.key.")] = None) -> "DataKey | None":
    return _to_read(encrypt)


Key = Annotated["DataKey | None", Group(_to_read)]
Encrypt = Annotated["DataKey | None", Group(_to_write)]
