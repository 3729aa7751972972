"""synthgen evaluate"""

import json
from pathlib import Path
from typing import Annotated

import typer

from synthgen.cli import drawing, keys, reading


def evaluate(
    real: Annotated[list[str], typer.Argument(metavar="REAL...", help="The real bars: files, folders or globs.")],
    folder: drawing.FolderOfData,
    report: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The HTML report.", show_default="DIR/reports/report.html")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    fundamentals: Annotated[Path | None, typer.Option(metavar="FILE", help="Real reports to compare with.")] = None,
    esg: Annotated[Path | None, typer.Option(metavar="FILE", help="Real ESG scores to compare with.")] = None,
    *,
    key: keys.Key,
    options: reading.Options,
) -> None:
    """Judge how realistic a dataset is, and write an HTML report. Exits 0 whatever the verdict."""
    from synthgen import evaluation
    from synthgen.dataset.reader import Dataset
    from synthgen.market import read_history

    dataset = Dataset.open(folder, key)
    history = read_history(real, options)
    result = evaluation.evaluate(history, dataset)
    path = result.write_report(report or dataset.report_path("report.html"))
    if as_json:
        typer.echo(json.dumps(result.to_dict() | {"report": str(path)}, indent=1))
    else:
        typer.echo("\n".join([str(result), "", *(f"Note: {note}" for note in result.notes), f"Report: {path}"]))
