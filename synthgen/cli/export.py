"""synthgen export"""

from typing import Annotated

import typer

from synthgen.cli import drawing, keys
from synthgen.cli.display import progress_bars


def export(
    folder: drawing.FolderOfData,
    out: Annotated[str, typer.Option(metavar="FOLDER", help="A new or empty folder.")],
    layout: Annotated[str, typer.Option("--format", metavar="NAME", help="backtesting, backtrader, zipline or wide.")],
    scenario: drawing.Chosen = None,
    scenarios: Annotated[int, typer.Option(metavar="N", help="The first N, unless --scenario is given.")] = 1,
    bars: drawing.FirstBars = None,
    interval: drawing.Interval = None,
    *,
    key: keys.Key,
) -> None:
    """Write scenarios for backtesting.py, backtrader, zipline, bt or vectorbt."""
    from synthgen.dataset import export as exporting
    from synthgen.dataset.reader import Dataset

    dataset = Dataset.open(folder, key)
    chosen = drawing.choose_scenarios(scenario, scenarios, dataset.scenarios)
    with progress_bars() as progress:
        count = exporting.export(dataset, out, layout, chosen, bars, interval, progress=progress)
    typer.echo(f"Wrote {count:,} of {dataset.scenarios:,} scenarios to {out} in the {layout} format.")
