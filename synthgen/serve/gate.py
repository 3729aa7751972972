"""Who may come in, and how many at once."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from grpc import StatusCode

from synthgen.errors import SynthgenError
from synthgen.security.tokens import Grant, Tokens
from synthgen.serve.limits import Limits


class Refusal(SynthgenError):
    def __init__(self, status: StatusCode, message: str) -> None:
        super().__init__(message)
        self.status = status


class Gate:
    def __init__(self, tokens: Tokens, limits: Limits) -> None:
        self.tokens, self.limits, self._lock = tokens, limits, threading.Lock()
        self._inside, self._recent, self._minute_began = Counter[str](), Counter[str](), time.monotonic()

    def identify(self, authorization: str) -> Grant:
        """Reads the store every time, so a revoked token ends with the next message."""
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Refusal(StatusCode.UNAUTHENTICATED, "No token. Send the header `authorization: Bearer TOKEN`.")
        grant = self.tokens.find(token.strip())
        if grant is None:
            raise Refusal(StatusCode.UNAUTHENTICATED, "The token is unknown or revoked. Ask for a new one.")
        if grant.expired:
            raise Refusal(StatusCode.UNAUTHENTICATED, f"The token {grant.name} has expired. Ask for a new one.")
        return grant

    @contextmanager
    def place(self, grant: Grant) -> Iterator[None]:
        name, limits = grant.name, self.limits
        with self._lock:
            if time.monotonic() - self._minute_began >= 60:
                self._recent, self._minute_began = Counter(), time.monotonic()
            for used, most, what in (
                (self._recent[name], limits.per_minute, "a minute with one token"),
                (self._inside[name], limits.per_token, "at once with one token"),
                (self._inside.total(), limits.clients, "at once"),
            ):
                if used >= most:
                    raise Refusal(StatusCode.UNAVAILABLE, f"The server takes {most:,} requests {what}. Try again soon.")
            self._recent[name] += 1
            self._inside[name] += 1
        try:
            yield
        finally:
            with self._lock:
                self._inside[name] -= 1
