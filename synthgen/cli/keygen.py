"""synthgen keygen"""

from pathlib import Path
from typing import Annotated

import typer


def keygen(out: Annotated[Path, typer.Option(metavar="KEYS", help="A folder for the three files.")]) -> None:
    """Make keys to sign and encrypt datasets. Only you can read them, and existing keys are never replaced."""
    from synthgen.security.keys import DATA, PUBLIC, SIGNING, make_keys

    make_keys(out)
    typer.echo(
        f"{out / SIGNING}  for --sign. Keep it to yourself.\n"
        f"{out / PUBLIC}   for verify --public-key. Give it to anyone.\n"
        f"{out / DATA}     for --encrypt and --key. Back it up: nothing else opens what it encrypts."
    )
