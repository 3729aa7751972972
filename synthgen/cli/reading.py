"""The arguments that every command which reads market data shares."""

from typing import Annotated, Any

import typer

from synthgen.cli.groups import Group
from synthgen.errors import SynthgenError
from synthgen.market.options import ReadOptions


def _option(*names: str, **settings: Any) -> Any:
    return typer.Option(
        *names, rich_help_panel="Reading (judged from the data if unset)", show_default=False, **settings
    )


def read_options(
    day_first: Annotated[bool | None, _option("--day-first/--month-first", help="How to read 01/02/2024.")] = None,
    decimal: Annotated[str | None, _option(metavar="MARK", help="The decimal mark: '.' or ','.")] = None,
    timezone: Annotated[str | None, _option(metavar="ZONE", help="The stamps' zone, as in Europe/Paris.")] = None,
    calendar: Annotated[str | None, _option(metavar="NAME", help="An exchange such as XNYS, or none.")] = None,
    encoding: Annotated[str | None, _option(metavar="NAME", help="Of text files, if not UTF-8.")] = None,
    column: Annotated[list[str] | None, _option(metavar="ROLE=NAME", help="As in close=PX_LAST. Repeatable.")] = None,
    splits: Annotated[bool, _option(help="Detect splits where there is no adjusted close.")] = True,
    wide: Annotated[bool, _option("--wide", help="Every column holds one symbol's closes.")] = False,
) -> ReadOptions:
    columns = {}
    for pair in column or ():
        role, _, name = pair.partition("=")
        if not name:
            raise SynthgenError(f"--column {pair} names no column. Write ROLE=NAME, as in --column close=PX_LAST.")
        columns[role] = name
    return ReadOptions(day_first, decimal, timezone, calendar, encoding or ReadOptions.encoding, columns, splits, wide)


Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT", help="CSV, Parquet or Excel: files, folders, globs, s3://.")
]
Options = Annotated[ReadOptions, Group(read_options)]
