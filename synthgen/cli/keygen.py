"""synthgen keygen"""

from typing import Annotated

import typer


def keygen(out: Annotated[str, typer.Option(metavar="KEYS", help="A folder for the three files.")]) -> None:
    """Make keys to sign and encrypt datasets. Only you can read them, and existing keys are never replaced."""
    from synthgen.security.keys import DATA, PUBLIC, SIGNING, make_keys
    from synthgen.storage import Folder

    make_keys(folder := Folder.at(out).on_disk())
    typer.echo(
        f"{folder / SIGNING}  for --sign. Keep it to yourself.\n"
        f"{folder / PUBLIC}   for verify --public-key. Give it to anyone.\n"
        f"{folder / DATA}     for --encrypt and --key. Back it up: nothing else opens what it encrypts."
    )
