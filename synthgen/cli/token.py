"""synthgen token"""

from pathlib import Path
from typing import Annotated

import typer

token = typer.Typer(help="Create, list and revoke the tokens that `serve` asks for.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Whom the token is for. The audit log shows it.")]
Store = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", envvar="SYNTHGEN_TOKENS", show_default="in your settings folder", help="The tokens' hashes."
    ),
]


@token.command()
def create(
    name: Name,
    dataset: Annotated[
        list[str], typer.Option(metavar="NAME", help="A dataset or model as `serve` names it, or '*'. Repeatable.")
    ],
    days: Annotated[float | None, typer.Option(metavar="N", show_default="until revoked", help="Its life.")] = None,
    tokens: Store = None,
) -> None:
    """Print a new token. Only its hash is kept, so it cannot be shown again."""
    from synthgen.security.audit import audited
    from synthgen.security.tokens import Tokens

    with audited("token create", name, datasets=dataset, days=days):
        typer.echo(Tokens(tokens).create(name, dataset, days))


@token.command("list")
def show(tokens: Store = None) -> None:
    """Each token's name, what it may read, and when it expires."""
    from synthgen.security.tokens import Tokens

    for grant in sorted(Tokens(tokens).grants().values(), key=lambda grant: grant.name):
        end = f"{'expired' if grant.expired else 'expires'} {grant.expires}" if grant.expires else "until revoked"
        typer.echo(f"{grant.name}\t{','.join(grant.datasets)}\t{end}")


@token.command()
def revoke(name: Name, tokens: Store = None) -> None:
    """End a token now, on running servers too, even in the middle of a read."""
    from synthgen.security.audit import audited
    from synthgen.security.tokens import Tokens

    with audited("token revoke", name):
        Tokens(tokens).revoke(name)
    typer.echo(f"Revoked {name}.")
