"""synthgen experiment"""

import json
from typing import Annotated

import typer

from synthgen.cli import drawing, reading, running
from synthgen.cli.backtest import CostBps
from synthgen.cli.display import progress_bars


def experiment(
    inputs: reading.Inputs,
    out: Annotated[str, typer.Option(metavar="DIR", help="Keeps each fold. Run again, the command resumes.")],
    folds: Annotated[int, typer.Option(metavar="N", help="Steps through the last two thirds of history.")] = 8,
    symbols: Annotated[int, typer.Option(metavar="N", help="The most symbols to use.")] = 40,
    scenarios: Annotated[int, typer.Option(metavar="N", help="Scenarios a fold, and as many bootstraps.")] = 32,
    model: Annotated[str, typer.Option(metavar="KIND", help="gnn-lstm, gan or hawkes.")] = "gnn-lstm",
    effort: drawing.Effort = 1.0,
    cost_bps: CostBps = 10.0,
    seed: drawing.Seed = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    *,
    engine: running.Where,
    options: reading.Options,
) -> None:
    """Measure whether tuning strategies on synthetic data helps on the real future. Exits 0 whatever it finds."""
    from synthgen.api.backtesting import run_experiment

    with progress_bars() as progress:
        findings = run_experiment(
            inputs,
            out,
            folds=folds,
            symbols=symbols,
            scenarios=scenarios,
            model=model,
            effort=effort,
            cost_bps=cost_bps,
            seed=seed,
            engine=engine,
            options=options,
            progress=progress,
        )
    typer.echo(json.dumps(findings.to_dict(), indent=1) if as_json else str(findings))
