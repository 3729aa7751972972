"""synthgen fit"""

import json
from typing import Annotated

import typer

from synthgen.cli import drawing, keys, reading
from synthgen.cli.display import describe_fit, progress_bars
from synthgen.cli.training import Learn


def fit(
    inputs: reading.Inputs,
    out: Annotated[str, typer.Option(metavar="MODEL", help="The folder to save the model in.")],
    *,
    learn: Learn,
    seed: drawing.Seed = 0,
    device: drawing.Device = "cpu",
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    encrypt: keys.Encrypt,
    options: reading.Options,
) -> None:
    """Learn a market from its history, and save the model."""
    import synthgen
    from synthgen.models.saving import check_destination
    from synthgen.storage import Folder

    check_destination(Folder.at(out))
    with progress_bars() as progress:
        learned = synthgen.fit(inputs, seed=seed, options=options, device=device, progress=progress, **learn)
    learned.save(out, encrypt)
    summary = {name: getattr(learned.fitted, name) for name in ("kind", "digest", "symbols", "notes", "energy")}
    typer.echo(json.dumps(summary) if as_json else f"{describe_fit(learned)}\nSaved in {out}.")
