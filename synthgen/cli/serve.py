"""synthgen serve"""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from synthgen.cli import keys
from synthgen.cli.token import Store
from synthgen.serve.limits import Limits


def _limit(text: str, metavar: str = "N", least: float = 1) -> Any:
    return typer.Option(min=least, metavar=metavar, help=text, rich_help_panel="Limits")


def serve(
    sources: Annotated[
        list[str], typer.Argument(metavar="[NAME=]DIR|MODEL", help="What to offer, by default under its own name.")
    ],
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs TLS.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8815,
    tls_cert: Annotated[Path | None, typer.Option(metavar="PEM", help="The server's certificate chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="PEM", help="That certificate's private key.")] = None,
    tokens: Store = None,
    max_clients: Annotated[int, _limit("Requests at once.")] = Limits.clients,
    max_per_token: Annotated[int, _limit("Requests at once with one token.")] = Limits.per_token,
    max_per_minute: Annotated[int, _limit("Requests a minute with one token.")] = Limits.per_minute,
    max_rows: Annotated[int, _limit("Bars drawn or decoded for one request.")] = Limits.rows,
    stall: Annotated[float, _limit("Drop a client that stops reading for this long.", "SECONDS", 0.1)] = Limits.stall,
    *,
    key: keys.Key,
) -> None:
    """Offer datasets, and scenarios drawn on demand from models, over Arrow Flight to holders of a token."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # gRPC would repeat our messages in its own words
    from synthgen.security.audit import audited, log_path, record
    from synthgen.security.tokens import Tokens
    from synthgen.serve.offers import open_offers
    from synthgen.serve.server import Address, serving

    with audited("serve", subject := " ".join(sources), listen=host):
        address, store = Address(host, port, tls_cert, tls_key), Tokens(tokens)
        offers, limits = open_offers(sources, key), Limits(max_clients, max_per_token, max_per_minute, max_rows, stall)
        if not store.grants():
            typer.echo(f"Note: {store.folder} has no tokens yet. Make one with `synthgen token create`.", err=True)
        with suppress(KeyboardInterrupt), serving(offers, store, address, limits) as url:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            record("serve", subject, "started", url=url)
            typer.echo(f"Serving {', '.join(offers)} at {url}\nAudit log: {log_path()}")
            while True:
                time.sleep(1)  # a signal may land on one of gRPC's threads, and would not end a longer wait
