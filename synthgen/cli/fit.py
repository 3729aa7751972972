"""synthgen fit"""

from pathlib import Path
from typing import Annotated

import typer

from synthgen.cli import drawing, reading
from synthgen.cli.display import describe_fit, progress_bars
from synthgen.dataset.files import refuse_unwritable


def fit(
    inputs: reading.Inputs,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The folder to save the model in.")],
    model: Annotated[str, typer.Option(metavar="KIND", help="gnn-lstm, gan or hawkes.")] = "gnn-lstm",
    seed: drawing.Seed = 0,
    graph: Annotated[Path | None, typer.Option(metavar="EDGES.csv", help="Use this graph, not a learned one.")] = None,
    effort: Annotated[
        float, typer.Option(min=0.01, max=100, metavar="MULTIPLE", help="Scale the training time.")
    ] = 1.0,
    day_first: reading.DayFirst = None,
    decimal: reading.Decimal = None,
    timezone: reading.Timezone = None,
    calendar: reading.CalendarName = None,
    encoding: reading.Encoding = None,
    column: reading.Columns = None,
    splits: reading.Splits = True,
) -> None:
    """Learn a market from its history, and save the model."""
    import synthgen
    from synthgen.models.fitted import check_destination

    check_destination(out)
    refuse_unwritable(out)
    options = reading.read_options(day_first, decimal, timezone, calendar, encoding, column, splits)
    with progress_bars() as progress:
        learned = synthgen.fit(inputs, model, seed=seed, graph=graph, options=options, effort=effort, progress=progress)
    learned.save(out)
    typer.echo(f"{describe_fit(learned)}\nSaved in {out}.")
