"""synthgen fit"""

from pathlib import Path
from typing import Annotated, Any

import typer

from synthgen.cli import drawing, keys, reading
from synthgen.cli.display import describe_fit, progress_bars


def _table(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text, rich_help_panel="Knowledge", show_default=False)


def fit(
    inputs: reading.Inputs,
    out: Annotated[str, typer.Option(metavar="MODEL", help="The folder to save the model in.")],
    model: Annotated[str, typer.Option(metavar="KIND", help="gnn-lstm, gan or hawkes.")] = "gnn-lstm",
    seed: drawing.Seed = 0,
    graph: Annotated[Path | None, typer.Option(metavar="EDGES.csv", help="Use this graph, not a learned one.")] = None,
    effort: Annotated[
        float, typer.Option(min=0.01, max=100, metavar="MULTIPLE", help="Scale the training time.")
    ] = 1.0,
    device: drawing.Device = "cpu",
    strategy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also calibrate on how this strategy fares. Repeatable.")
    ] = None,
    companies: Annotated[str | None, _table("Names, sectors and industries. Peers are favoured as edges.")] = None,
    fundamentals: Annotated[str | None, _table("Real reports, so that scenarios get their own.")] = None,
    esg: Annotated[str | None, _table("Real ESG scores, so that scenarios get their own.")] = None,
    news: Annotated[str | None, _table("Dated headlines, so that scenarios get a table of sentiment.")] = None,
    select: Annotated[
        str | None,
        typer.Option(metavar="SPARQL", help="Fit only the symbols that this query gives.", rich_help_panel="Knowledge"),
    ] = None,
    *,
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
            companies=companies,
            fundamentals=fundamentals,
            esg=esg,
            news=news,
            select=select,
            strategies=strategy or (),
            options=options,
            effort=effort,
            device=device,
            progress=progress,
        )
    learned.save(out, encrypt)
    typer.echo(f"{describe_fit(learned)}\nSaved in {out}.")
