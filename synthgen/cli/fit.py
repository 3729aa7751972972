"""synthgen fit"""

from pathlib import Path
from typing import Annotated

import typer

from synthgen.cli import drawing, reading
from synthgen.cli.display import describe_fit, progress_bars


def fit(
    inputs: reading.Inputs,
    out: Annotated[str, typer.Option(metavar="MODEL", help="The folder to save the model in.")],
    model: Annotated[str, typer.Option(metavar="KIND", help="gnn-lstm, gan or hawkes.")] = "gnn-lstm",
    seed: drawing.Seed = 0,
    graph: Annotated[Path | None, typer.Option(metavar="EDGES.csv", help="Use this graph, not a learned one.")] = None,
    effort: Annotated[
        float, typer.Option(min=0.01, max=100, metavar="MULTIPLE", help="Scale the training time.")
    ] = 1.0,
    *,
    options: reading.Options,
) -> None:
    """Learn a market from its history, and save the model."""
    import synthgen
    from synthgen.models.saving import check_destination
    from synthgen.storage import Folder

    check_destination(Folder.at(out))
    with progress_bars() as progress:
        learned = synthgen.fit(inputs, model, seed=seed, graph=graph, options=options, effort=effort, progress=progress)
    learned.save(out)
    typer.echo(f"{describe_fit(learned)}\nSaved in {out}.")
