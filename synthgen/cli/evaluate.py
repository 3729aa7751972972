"""synthgen evaluate"""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from synthgen.cli import drawing, keys, reading

MOST_TRADED = 1000  # scenarios


def evaluate(
    real: Annotated[list[str], typer.Argument(metavar="REAL", help="The real bars: files, folders or globs.")],
    folder: drawing.FolderOfData,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The HTML report.", show_default="DIR/reports/report.html")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    fundamentals: Annotated[Path | None, typer.Option(metavar="FILE", help="Real reports to compare with.")] = None,
    esg: Annotated[Path | None, typer.Option(metavar="FILE", help="Real ESG scores to compare with.")] = None,
    strategy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also compare this strategy on both. Repeatable.")
    ] = None,
    *,
    key: keys.Key,
    options: reading.Options,
) -> None:
    """Judge how realistic a dataset is, and write an HTML report. Exits 0 whatever the verdict."""
    from synthgen.dataset.reader import Dataset

    dataset = Dataset.open(folder, key)  # a wrong folder is refused before the slow imports

    from synthgen import evaluation
    from synthgen.evaluation.report.writing import check_name
    from synthgen.market import read_history

    check_name(report := report or dataset.report_path("report.html"))
    history = read_history(real, options)
    traded = None
    if strategy:  # first, so that a faulty one fails early
        from synthgen.api.backtesting import run_backtest

        with redirect_stdout(sys.stderr):  # a strategy may print
            traded = run_backtest(dataset, strategy, real=history, scenarios=min(dataset.scenarios, MOST_TRADED))
    result = evaluation.evaluate(history, dataset, fundamentals=fundamentals, esg=esg, options=options)
    path = result.write_report(report, traded.section() if traded else None)
    if as_json:
        more = {"backtest": traded.to_dict()} if traded else {}
        typer.echo(json.dumps(result.to_dict() | more | {"report": str(path)}, indent=1))
    else:
        notes = [f"Note: {note}" for note in result.notes]
        typer.echo("\n".join([str(result), *([f"\n{traded}"] if traded else []), "", *notes, f"Report: {path}"]))
