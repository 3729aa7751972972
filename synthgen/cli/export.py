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
    bars: Annotated[int | None, typer.Option(metavar="T", show_default="all", help="Only the first T bars.")] = None,
    interval: drawing.Interval = None,
    *,
    key: keys.Key,
) -> None:
    """Write scenarios for backtesting.py, backtrader, zipline, bt or vectorbt."""
    from synthgen.dataset import export as exporting
    from synthgen.dataset.reader import Dataset
    from synthgen.dataset.resample import Interval
    from synthgen.storage import Folder

    dataset = Dataset.open(folder, key)
    chosen = drawing.choose_scenarios(scenario, scenarios, dataset.scenarios)
    longer = Interval.parse(interval) if interval else None
    with progress_bars() as progress:
        count = exporting.export(dataset, Folder.at(out).on_disk(), layout, chosen, bars, longer, progress)
    typer.echo(f"Wrote {count:,} of {dataset.scenarios:,} scenarios to {out} in the {layout} format.")
