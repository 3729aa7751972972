"""synthgen inspect"""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from synthgen.cli import reading
from synthgen.errors import SynthgenError


def inspect(
    inputs: reading.Inputs,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON alone.")] = False,
    *,
    options: reading.Options,
) -> None:
    """Show what the input holds, and what fitting would repair or leave out."""
    from synthgen.market.cleaning import clean
    from synthgen.market.files.sources import read_bars
    from synthgen.market.notes import Notes
    from synthgen.market.summary import describe_calendar, summarise

    notes = Notes()
    tables = read_bars(inputs, options, notes)
    facts = asdict(summarise(tables))
    try:
        facts["calendar"] = describe_calendar(clean(tables, options, notes).calendar)
    except SynthgenError as error:
        facts["cannot_be_fitted"] = str(error)
    if as_json:
        typer.echo(json.dumps(facts | {"notes": notes.lines()}))
        return
    for name, value in facts.items():
        typer.echo(f"{name.replace('_', ' ').capitalize():17}{f'{value:,}' if isinstance(value, int) else value}")
    if notes.lines() or "calendar" in facts:
        typer.echo("\n".join(f"- {line}" for line in notes.lines()) or "Nothing needs repair.")
