"""The arguments that every command which reads market data shares.

A command declares the options that it takes, then passes them to `read_options`:

    def fit(inputs: Inputs, day_first: DayFirst = None, decimal: Decimal = None, timezone: Timezone = None,
            calendar: CalendarName = None, encoding: Encoding = None, column: Columns = None, splits: Splits = True):
        history = read_history(inputs, read_options(day_first, decimal, timezone, calendar, encoding, column, splits))
"""

from typing import Annotated, Any

import typer

from synthgen.errors import SynthgenError
from synthgen.market.options import ReadOptions


def _option(*names: str, **settings: Any) -> Any:
    return typer.Option(
        *names, rich_help_panel="Reading (judged from the data if unset)", show_default=False, **settings
    )


Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders or globs: CSV, Parquet, Excel.")]
DayFirst = Annotated[bool | None, _option("--day-first/--month-first", help="How to read a date such as 01/02/2024.")]
Decimal = Annotated[str | None, _option("--decimal", metavar="MARK", help="The decimal mark: '.' or ','.")]
Timezone = Annotated[str | None, _option("--timezone", metavar="ZONE", help="The stamps' zone, as in Europe/Paris.")]
CalendarName = Annotated[str | None, _option("--calendar", metavar="NAME", help="An exchange such as XNYS, or none.")]
Encoding = Annotated[str | None, _option("--encoding", metavar="NAME", help="Of text files, if not UTF-8.")]
Columns = Annotated[list[str] | None, _option("--column", metavar="ROLE=NAME", help="As in close=PX_LAST. Repeatable.")]
Splits = Annotated[bool, _option("--splits/--no-splits", help="Detect splits where there is no adjusted close.")]


def read_options(
    day_first: bool | None = None,
    decimal: str | None = None,
    timezone: str | None = None,
    calendar: str | None = None,
    encoding: str | None = None,
    column: list[str] | None = None,
    splits: bool = True,
) -> ReadOptions:
    columns = {}
    for pair in column or ():
        role, _, name = pair.partition("=")
        if not name:
            raise SynthgenError(f"--column {pair} names no column. Write ROLE=NAME, as in --column close=PX_LAST.")
        columns[role] = name
    return ReadOptions(day_first, decimal, timezone, calendar, encoding or ReadOptions.encoding, columns, splits)
