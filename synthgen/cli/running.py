"""The options that say where work runs."""

from typing import Annotated

import typer

from synthgen.cli.groups import Group
from synthgen.engines import Engine, open_engine


def _part_ways(engine: str) -> str:
    """MPI's ranks above 0 go no further, so that rank 0 alone checks the other options, prints and is audited."""
    if engine == "mpi":
        open_engine(engine)
    return engine


def _open(
    engine: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="local, spark or mpi; for generate, also array.", is_eager=True, callback=_part_ways
        ),
    ] = "local",
    workers: Annotated[int | None, typer.Option(metavar="N", show_default="every core", help="Processes.")] = None,
) -> Engine:
    return open_engine(engine, workers)


Where = Annotated[Engine, Group(_open)]
