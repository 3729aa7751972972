"""The options that commands which draw or choose scenarios share."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synthgen.errors import SynthgenError

if TYPE_CHECKING:
    from synthgen.market.options import ReadOptions
    from synthgen.models.fitted import FittedModel
    from synthgen.sampling.controls import Controls


def _control(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Start and stress", **settings)


Seed = Annotated[int, typer.Option(min=0, max=2**63 - 1, metavar="S", help="The same seed gives the same result.")]
Workers = Annotated[int | None, typer.Option(metavar="N", show_default="every core", help="Processes to write with.")]
Interval = Annotated[
    str | None, typer.Option(metavar="LENGTH", help="Join bars into longer ones: 15min, 1h, 1D, 1W, 1M.")
]
Chosen = Annotated[
    list[str] | None, typer.Option("--scenario", metavar="K", help="A number, or a run such as 8-15. Repeatable.")
]

HistoryInputs = Annotated[
    list[str] | None, _control("--history", metavar="INPUT", help="Continue these bars. Repeatable.")
]
Start = Annotated[
    str | None, _control("--start", metavar="DATE", help="Continue --history from here, not from its end.")
]
Symbols = Annotated[
    int | None, _control("--symbols", metavar="N", help="Invent this many symbols, on a new graph like the real one.")
]
LongRun = Annotated[bool, _control("--long-run", help="Start from the long-run state, not from the market's last.")]
Volatility = Annotated[float, _control("--volatility", metavar="MULTIPLE", help="Scale volatility.")]
Correlation = Annotated[float, _control("--correlation", metavar="MULTIPLE", help="Scale correlation.")]
Drift = Annotated[
    float | None, _control("--drift", metavar="RATE", show_default="history's", help="Yearly growth: 0.05.")
]
Shocks = Annotated[
    list[str] | None,
    _control("--shock", metavar="SYMBOL:BAR:MOVE", help="AAPL:0:-0.2 is a first-bar fall of 20%. Repeatable."),
]


def load_model(
    folder: Path, history: list[str] | None, start: str | None, options: "ReadOptions", symbols: int | None, seed: int
) -> "FittedModel":
    from synthgen.models.fitted import FittedModel

    if start and not history:
        raise SynthgenError("--start needs the bars up to that date. Name them with --history.")
    model = FittedModel.load(folder)
    if history:
        from synthgen.market import read_history

        model = model.started_from(read_history(history, options), start)
    return model if symbols is None else model.grown(symbols, seed)


def read_controls(
    long_run: bool, volatility: float, correlation: float, drift: float | None, shocks: list[str] | None
) -> "Controls":
    from synthgen.sampling.controls import Controls, Shock

    parsed = []
    for text in shocks or ():
        try:
            symbol, bar, move = text.rsplit(":", 2)  # a symbol may hold colons itself
            parsed.append(Shock(symbol, int(bar), float(move)))
        except ValueError:
            raise SynthgenError(f"Cannot read --shock {text}. Write SYMBOL:BAR:MOVE, as in AAPL:0:-0.2.") from None
    return Controls(
        long_run=long_run, volatility=volatility, correlation=correlation, drift=drift, shocks=tuple(parsed)
    )


def choose_scenarios(chosen: list[str] | None, first: int, available: int) -> Sequence[int]:
    """The numbers that --scenario names, or else the first --scenarios of them."""
    if not chosen:
        return range(first)
    runs = []
    for text in ",".join(chosen).split(","):
        match = re.fullmatch(r"([0-9]{1,10})(?:-([0-9]{1,10}))?", text.strip())
        run = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not run or run.stop > available:
            raise SynthgenError(
                f"Cannot use --scenario {text}. Give a number from 0 to {available - 1}, or a run: 0-3."
            )
        runs.append(run)
    return runs[0] if len(runs) == 1 else [number for run in runs for number in run]
