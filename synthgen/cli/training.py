"""The options that say what to learn, which `fit` and the pipeline share."""

from typing import Annotated, Any

import typer

from synthgen.cli import drawing
from synthgen.cli.groups import Group


def _known(text: str, metavar: str = "FILE") -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Knowledge", show_default=False)


def _as_arguments(
    model: Annotated[str, typer.Option(metavar="KIND", help="gnn-lstm, gan or hawkes.")] = "gnn-lstm",
    graph: Annotated[str | None, typer.Option(metavar="EDGES.csv", help="Use this graph, not a learned one.")] = None,
    effort: drawing.Effort = 1.0,
    strategy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also calibrate on how this strategy fares. Repeatable.")
    ] = None,
    select: Annotated[str | None, _known("Fit only the symbols that this query gives.", "SPARQL")] = None,
    companies: Annotated[str | None, _known("Names, sectors and industries. Peers are favoured as edges.")] = None,
    fundamentals: Annotated[str | None, _known("Real reports, so that scenarios get their own.")] = None,
    esg: Annotated[str | None, _known("Real ESG scores, so that scenarios get their own.")] = None,
    news: Annotated[str | None, _known("Dated headlines, so that scenarios get a table of sentiment.")] = None,
) -> dict[str, Any]:
    """Those of `synthgen.fit`."""
    tables = {"companies": companies, "fundamentals": fundamentals, "esg": esg, "news": news}
    return {"model": model, "graph": graph, "effort": effort, "strategies": strategy or (), "select": select} | tables


Learn = Annotated[dict[str, Any], Group(_as_arguments)]
