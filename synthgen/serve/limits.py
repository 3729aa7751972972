"""How much clients may ask of a server."""

from dataclasses import dataclass

REQUEST_BYTES = 1 << 20
MESSAGE_BYTES = 2 << 20  # about; half of what gRPC clients accept by default


@dataclass(frozen=True)
class Limits:
    clients: int = 16  # requests in progress
    per_token: int = 8  # of those, with one token
    per_minute: int = 6000  # requests with one token
    rows: int = 1_000_000_000  # bars that one request makes the server draw or decode
    stall: float = 60  # seconds for which a client may keep the server waiting
