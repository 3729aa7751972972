"""The options that commands which draw or choose scenarios share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synthgen.cli.groups import Group
from synthgen.errors import SynthgenError
from synthgen.market.options import ReadOptions

if TYPE_CHECKING:
    from synthgen.models.fitted import FittedModel
    from synthgen.sampling.controls import Controls


def _control(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Start and stress", **settings)


Seed = Annotated[int, typer.Option(min=0, max=2**63 - 1, metavar="S", help="The same seed gives the same result.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="cpu, or cuda for a GPU.")]
Effort = Annotated[float, typer.Option(min=0.01, max=100, metavar="MULTIPLE", help="Scale the training time.")]
FolderOfData = Annotated[str, typer.Argument(metavar="DIR", help="A dataset.")]
Interval = Annotated[
    str | None, typer.Option(metavar="LENGTH", help="Join bars into longer ones: 15min, 1h, 1D, 1W, 1M.")
]
FirstBars = Annotated[int | None, typer.Option(metavar="T", show_default="all", help="The first T bars.")]
Chosen = Annotated[
    list[str] | None, typer.Option("--scenario", metavar="K", help="A number, or a run such as 8-15. Repeatable.")
]


@dataclass(frozen=True)
class Start:
    """The market that scenarios begin in, if not the model's own."""

    history: Annotated[list[str] | None, _control(metavar="INPUT", help="Continue these bars. Repeatable.")] = None
    start: Annotated[str | None, _control(metavar="DATE", help="Continue --history from here, not its end.")] = None
    symbols: Annotated[int | None, _control(metavar="N", help="Invent this many, on a graph like the real one.")] = None

    def check(self, options: ReadOptions) -> None:
        if self.start and not self.history:
            raise SynthgenError("--start needs the bars up to that date. Name them with --history.")
        if options != ReadOptions() and not self.history:
            raise SynthgenError("Reading options, such as --calendar, apply only to --history here. Give them to fit.")

    def of(self, model: "FittedModel", options: ReadOptions, seed: int) -> "FittedModel":
        if self.history:
            from synthgen.market import read_history

            model = model.started_from(read_history(self.history, options), self.start)
        return model if self.symbols is None else model.grown(self.symbols, seed)


def read_controls(
    long_run: Annotated[bool, _control("--long-run", help="Start from the long-run state, not the last.")] = False,
    volatility: Annotated[float, _control(metavar="MULTIPLE", help="Scale volatility.")] = 1.0,
    correlation: Annotated[float, _control(metavar="MULTIPLE", help="Scale correlation.")] = 1.0,
    drift: Annotated[
        float | None, _control(metavar="RATE", show_default="history's", help="Yearly growth: 0.05.")
    ] = None,
    shock: Annotated[
        list[str] | None,
        _control(metavar="SYMBOL:BAR:MOVE", help="AAPL:0:-0.2 is a first-bar fall of 20%. Repeatable."),
    ] = None,
) -> "Controls":
    from synthgen.sampling.controls import Controls, Shock

    shocks = []
    for text in shock or ():
        try:
            symbol, bar, move = text.rsplit(":", 2)  # a symbol may hold colons itself
            shocks.append(Shock(symbol, int(bar), float(move)))
        except ValueError:
            raise SynthgenError(f"Cannot read --shock {text}. Write SYMBOL:BAR:MOVE, as in AAPL:0:-0.2.") from None
    return Controls(
        long_run=long_run, volatility=volatility, correlation=correlation, drift=drift, shocks=tuple(shocks)
    )


From = Annotated[Start, Group(Start)]
Stress = Annotated["Controls", Group(read_controls)]


def choose_scenarios(chosen: list[str] | None, first: int | None, available: int) -> Sequence[int]:
    """The numbers that --scenario names, or else the first --scenarios of them."""
    from synthgen.dataset.reader import how_many

    if not chosen:
        return range(how_many(first, available, "scenarios"))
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
