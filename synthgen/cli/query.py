"""synthgen query"""

import sys
from typing import Annotated

import typer

from synthgen.cli import keys


def query(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A dataset or a model.")],
    sparql: Annotated[str, typer.Argument(metavar="SPARQL", help="The query, or - to read it from standard input.")],
    *,
    key: keys.Key,
) -> None:
    """Ask the knowledge graph, and print the answer as CSV. The prefix sg: is synthgen's ontology."""
    from synthgen.api.querying import answer

    answer(folder, sys.stdin.read() if sparql == "-" else sparql, key).write_csv(sys.stdout)
