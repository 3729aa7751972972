"""Listening: on loopback, or else with TLS.

Flight runs on gRPC's own server here, since pyarrow's can neither cap a request's size nor drop a stalled client.
"""

import ipaddress
import ssl
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc

from synthgen.errors import SynthgenError
from synthgen.security.audit import require_log
from synthgen.security.tokens import Tokens
from synthgen.serve.gate import Gate
from synthgen.serve.limits import REQUEST_BYTES, Limits
from synthgen.serve.offers import Offer
from synthgen.serve.service import Service

SPARE_THREADS = 4  # they refuse calls while every place is taken
MOST_WAITING = 1000  # calls not yet looked at


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 0
    certificate: Path | None = None
    private_key: Path | None = None

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.private_key):
            raise SynthgenError("TLS needs a certificate and its key. Give both --tls-cert and --tls-key.")
        if not self.certificate and not self._is_loopback:
            raise SynthgenError(
                f"On {self.host!r}, tokens and data could cross the network in the clear. "
                "Give --tls-cert and --tls-key, or leave --host out to serve this machine alone."
            )

    def bind(self, server: grpc.Server) -> str:
        """The URL that clients connect to."""
        host = "127.0.0.1" if self.host == "localhost" else f"[{self.host}]" if ":" in self.host else self.host
        try:
            if self.certificate and self.private_key:
                credentials = _credentials(self.certificate, self.private_key)
                return f"grpc+tls://{host}:{server.add_secure_port(f'{host}:{self.port}', credentials)}"
            return f"grpc://{host}:{server.add_insecure_port(f'{host}:{self.port}')}"
        except RuntimeError:
            raise SynthgenError(f"Cannot listen on {host}:{self.port}. Choose another --port or --host.") from None

    @property
    def _is_loopback(self) -> bool:
        """Other names are not looked up: what one resolves to can change."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


@contextmanager
def serving(offers: Mapping[str, Offer], tokens: Tokens, address: Address, limits: Limits) -> Iterator[str]:
    """Answer at the URL that this yields, until the block ends."""
    require_log()
    patience = round(1000 * max(limits.stall, 5))  # a busy machine can be seconds late with a ping's answer
    options = {
        "grpc.so_reuseport": 0,  # or a second server would silently take some of this one's calls
        "grpc.max_receive_message_length": REQUEST_BYTES,
        "grpc.max_concurrent_streams": 2 * limits.clients,
        "grpc.max_connection_idle_ms": 10 * patience,
        "grpc.keepalive_time_ms": patience,  # these three close the connection of a frozen or vanished client
        "grpc.keepalive_timeout_ms": patience,
        "grpc.http2.ping_timeout_ms": patience,
    }
    with ThreadPoolExecutor(limits.clients + SPARE_THREADS, "serve") as threads:
        service = Service(offers, Gate(tokens, limits))
        server = grpc.server(threads, [service], options=[*options.items()], maximum_concurrent_rpcs=MOST_WAITING)
        url = address.bind(server)
        server.start()
        try:
            yield url
        finally:
            server.stop(None).wait()


def _credentials(certificate: Path, private_key: Path) -> grpc.ServerCredentials:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, private_key, password="")
    except OSError as error:
        raise SynthgenError(
            f"Cannot use {certificate} and {private_key} for TLS: {error.strerror}. "
            "Give a PEM certificate and its own unencrypted key."
        ) from None
    return grpc.ssl_server_credentials([(private_key.read_bytes(), certificate.read_bytes())])
