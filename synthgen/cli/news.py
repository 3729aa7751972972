"""synthgen news"""

from pathlib import Path
from typing import Annotated

import typer

from synthgen.cli import reading
from synthgen.cli.display import progress_bars
from synthgen.errors import SynthgenError


def news(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Headlines or posts, with a timestamp and a title.")],
    companies: Annotated[Path, typer.Option(metavar="FILE", help="Symbols, with their companies' names.")],
    out: Annotated[Path, typer.Option(metavar="TABLE.parquet", help="The table to write.")],
    scorer: Annotated[
        str, typer.Option(metavar="NAME", help="rules, a CharSCNN's folder, or a Hugging Face classifier.")
    ] = "rules",
    train: Annotated[
        Path | None, typer.Option(metavar="FILE", help="First train a CharSCNN on these labelled texts, into --scorer.")
    ] = None,
    events: Annotated[bool, typer.Option(help="Parse each text for its actor, action and object.")] = True,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")] = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="The stamps' zone, as in Europe/Paris.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Of text files, if not UTF-8.")] = None,
) -> None:
    """Link news to companies, and give each item a sentiment and an event."""
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    from synthgen.news.annotation import annotate
    from synthgen.news.language import check_language
    from synthgen.news.scorers import DEFAULT, open_scorer
    from synthgen.storage import Folder

    if out.resolve() in {path.resolve() for path in (file, companies, train) if path} or out.is_dir():
        raise SynthgenError(f"{out} is an input or a folder. Name another file.")
    if train and scorer == DEFAULT:
        raise SynthgenError("--train needs a folder for the network. Add --scorer FOLDER.")
    options, folder = reading.read_options(day_first, timezone=timezone, encoding=encoding), Folder.at(out.parent)
    folder.refuse_unwritable()
    if events:
        check_language()
    if train:
        from synthgen.news.scorers.charscnn import CharSCNN, read_labelled

        Folder.at(scorer).refuse_unwritable()
        CharSCNN.trained(*read_labelled(train, options)).save(Path(scorer))
    with progress_bars() as progress:
        table = annotate(file, companies, open_scorer(scorer), events=events, options=options, progress=progress)
    with folder.creating(out.name) as sink:
        pq.write_table(table, sink, compression="zstd")
    linked = pc.sum(pc.greater(pc.list_value_length(table["symbols"]), 0)).as_py() or 0
    found = f", and {len(table) - table['action'].null_count:,} have an event" if events else ""
    typer.echo(f"{out}: {len(table):,} rows; {linked:,} name a company{found}.")
