"""synthgen fit"""

import json
from pathlib import Path
from typing import Annotated

import typer

from synthgen.cli import drawing, keys, reading
from synthgen.cli.display import describe_fit, progress_bars
from synthgen.cli.tables import Tables


def fit(
    inputs: reading.Inputs,
    out: Annotated[str, typer.Option(metavar="MODEL", help="The folder to save the model in.")],
    model: Annotated[str, typer.Option(metavar="KIND", help="gnn-lstm, gan or hawkes.")] = "gnn-lstm",
    seed: drawing.Seed = 0,
    graph: Annotated[Path | None, typer.Option(metavar="EDGES.csv", help="Use this graph, not a learned one.")] = None,
    effort: drawing.Effort = 1.0,
    device: drawing.Device = "cpu",
    strategy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also calibrate on how this strategy fares. Repeatable.")
    ] = None,
    select: Annotated[
        str | None,
        typer.Option(metavar="SPARQL", help="Fit only the symbols that this query gives.", rich_help_panel="Knowledge"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    *,
    tables: Tables,
    encrypt: keys.Encrypt,
    options: reading.Options,
) -> None:
    """Learn a market from its history, and save the model."""
    import synthgen
    from synthgen.models.saving import check_destination
    from synthgen.storage import Folder

    check_destination(Folder.at(out))
    with progress_bars() as progress:
        learned = synthgen.fit(
            inputs,
            model,
            seed=seed,
            graph=graph,
            select=select,
            strategies=strategy or (),
            options=options,
            effort=effort,
            device=device,
            progress=progress,
            **tables,
        )
    learned.save(out, encrypt)
    summary = {name: getattr(learned.fitted, name) for name in ("kind", "digest", "symbols", "notes", "energy")}
    typer.echo(json.dumps(summary) if as_json else f"{describe_fit(learned)}\nSaved in {out}.")
