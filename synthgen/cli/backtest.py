"""synthgen backtest"""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from synthgen.cli import drawing, keys, reading, running
from synthgen.cli.display import progress_bars
from synthgen.errors import SynthgenError

STRATEGIES = (
    "buy-and-hold, momentum, reversal, forecast, volatility-target, markowitz, minimum-variance, esg-tilt, a news "
    "forecaster such as sentiment-var, or FILE.py:FUNCTION. Repeatable."
)
CostBps = Annotated[float, typer.Option(metavar="BPS", help="Commission and half the spread, on the value traded.")]


def _table(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text, rich_help_panel="Beside real bars")


def backtest(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT", help="Real bars, a dataset or a model.")],
    strategy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", show_default="buy-and-hold", help=STRATEGIES)
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUES", help="As in lookback=21,63. Repeatable.")
    ] = None,
    search: Annotated[bool, typer.Option("--search", help="Try each built-in strategy's usual settings.")] = False,
    real: Annotated[list[str] | None, typer.Option(metavar="INPUT", help="History to compare. Repeatable.")] = None,
    cost_bps: CostBps = 10.0,
    slippage: Annotated[float, typer.Option(metavar="SHARE", help="Of the bar's range, lost on each trade.")] = 0.0,
    delay: Annotated[int, typer.Option(metavar="BARS", help="From a decision to its trades.")] = 0,
    warm_up: Annotated[
        int, typer.Option(min=0, metavar="BARS", show_default="the longest lookback", help="Before the first decision.")
    ] = 0,
    scenarios: Annotated[
        int | None, typer.Option(metavar="N", show_default="all, or 256 of a model", help="Scenarios to run on.")
    ] = None,
    bars: Annotated[
        int | None, typer.Option(metavar="T", show_default="all; of a model, history's or 2520", help="Bars in each.")
    ] = None,
    seed: drawing.Seed = 0,
    report: Annotated[Path | None, typer.Option(metavar="PATH", help="Write an HTML report, with plots.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
    fundamentals: Annotated[Path | None, _table("Company reports.")] = None,
    esg: Annotated[Path | None, _table("Dated ESG scores.")] = None,
    news: Annotated[Path | None, _table("Headlines, for their sentiment.")] = None,
    companies: Annotated[Path | None, _table("The names that headlines use.")] = None,
    *,
    engine: running.Where,
    controls: drawing.Stress,
    key: keys.Key,
    options: reading.Options,
) -> None:
    """Run strategies on history, on a dataset's scenarios or straight from a model, and compare them."""
    from synthgen.api.backtesting import run_backtest

    if report:
        from synthgen.evaluation.report.writing import check_name

        check_name(report)
    with redirect_stdout(sys.stderr), progress_bars() as progress:  # a strategy may print
        result = run_backtest(
            inputs,
            strategy or "buy-and-hold",
            real=real or None,
            parameters=_grid(settings or []),
            search=search,
            cost_bps=cost_bps,
            slippage=slippage,
            delay=delay,
            warm_up=warm_up,
            scenarios=scenarios,
            bars=bars,
            seed=seed,
            controls=controls,
            fundamentals=fundamentals,
            esg=esg,
            news=news,
            companies=companies,
            engine=engine,
            key=key,
            options=options,
            progress=progress,
        )
    written = {"report": str(result.write_report(report))} if report else {}
    if as_json:
        typer.echo(json.dumps(result.to_dict() | written, indent=1))
    else:
        typer.echo("\n".join([str(result), *(f"Report: {path}" for path in written.values())]))


def _grid(settings: list[str]) -> dict[str, list]:
    grid = dict[str, list]()
    for setting in settings:
        name, _, values = setting.partition("=")
        if not (name and values):
            raise SynthgenError(f"Cannot read --set {setting}. Write NAME=VALUES, as in lookback=21,63.")
        grid.setdefault(name.strip(), []).extend(map(_value, values.split(",")))
    return grid


def _value(text: str) -> Any:
    from ast import literal_eval

    try:
        return literal_eval(text.strip())
    except (ValueError, SyntaxError):
        return text.strip()
