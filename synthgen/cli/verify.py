"""synthgen verify"""

from pathlib import Path
from typing import Annotated

import typer

from synthgen.cli.display import describe_dataset, progress_bars


def verify(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A dataset.")]) -> None:
    """Check every file of a dataset. Exits 0 only if it is complete and unchanged."""
    from synthgen.dataset import verify as verification

    with progress_bars() as progress:
        dataset = verification.verify(folder, progress)
    typer.echo(f"{folder} is complete and unchanged: {describe_dataset(dataset)}.")
