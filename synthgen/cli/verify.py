"""synthgen verify"""

import json
from pathlib import Path
from typing import Annotated

import typer

from synthgen.cli import drawing, keys, running
from synthgen.cli.display import describe_dataset, progress_bars


def verify(
    folder: drawing.FolderOfData,
    *,
    engine: running.Where,
    public_key: Annotated[Path | None, keys.key_option("Also check the signature against this public.pem.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the manifest of a sound dataset.")] = False,
    key: keys.Key,
) -> None:
    """Check every file of a dataset. Exits 0 only if it is complete and unchanged. Needs no data key."""
    from synthgen.dataset import verify as verification
    from synthgen.dataset.manifest import GRAPH
    from synthgen.dataset.reader import Dataset

    with progress_bars() as progress:
        dataset = verification.verify(folder, public_key=public_key, progress=progress, engine=engine)
    if key:
        Dataset(dataset.folder, dataset.manifest, key).file(GRAPH)
    if as_json:
        typer.echo(json.dumps(dataset.manifest))
        return
    typer.echo(f"{folder} is complete and unchanged: {describe_dataset(dataset)}.")
    if public_key:
        typer.echo(f"Its signature fits {public_key}.")
    elif "signature" in dataset.manifest:
        typer.echo("Its signature was not checked. Name the signer's public.pem with --public-key.")
