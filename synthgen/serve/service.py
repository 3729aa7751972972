"""Flight's read-only calls. Every one passes the gate and leaves a record."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import grpc
import pyarrow as pa
from grpc import StatusCode
from pyarrow import flight

from synthgen.errors import SynthgenError
from synthgen.security.audit import record, record_or_print
from synthgen.security.tokens import Grant
from synthgen.serve.gate import Gate, Refusal
from synthgen.serve.limits import REQUEST_BYTES
from synthgen.serve.offers import Answer, Offer
from synthgen.serve.request import Request
from synthgen.serve.wire import flight_data

PREFIX = "/arrow.flight.protocol.FlightService/"
MOST_LOGGED = 2000  # characters of a request or a reason


class Service(grpc.GenericRpcHandler):
    def __init__(self, offers: Mapping[str, Offer], gate: Gate) -> None:
        self.offers, self.gate = offers, gate

    def service(self, details: Any) -> grpc.RpcMethodHandler:
        """Taking every call as a stream lets the token be checked before a byte of the request is read."""
        return grpc.stream_stream_rpc_method_handler(partial(self._handle, details.method.removeprefix(PREFIX)[:100]))

    def _handle(self, method: str, messages: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        return _Call(self, method, context).run(messages)


class _Call:
    grant: Grant

    def __init__(self, service: Service, method: str, context: grpc.ServicerContext) -> None:
        self.offers, self.gate, self.method, self.context = service.offers, service.gate, method, context
        self.action, self.subject, self.stalled = "read" if method == "DoGet" else "describe", "", ""
        self.details: dict[str, Any] = {"call": uuid.uuid4().hex[:12], "method": method, "peer": context.peer()}

    def run(self, messages: Iterator[bytes]) -> Iterator[bytes]:
        began, outcome, reason = time.monotonic(), "stopped", "The client left, or the server stopped."
        authorization = str(dict(self.context.invocation_metadata()).get("authorization", ""))
        try:
            self.grant = self.gate.identify(authorization)
            self.details["token"] = self.grant.name
            with self.gate.place(self.grant):
                for reply in self._replies(messages):
                    self.gate.identify(authorization)
                    with self._waiting():
                        yield reply
            outcome, reason = "ok", ""
        except Refusal as refusal:
            outcome, reason = "refused", str(refusal)[:MOST_LOGGED]
            self._end(refusal.status, reason)
        except Exception as error:  # its text may name the server's files
            outcome, reason = "failed", f"{type(error).__name__}: {error}"
            self._end(StatusCode.INTERNAL, f"The server failed. Its audit log says why, under {self.details['call']}.")
        finally:
            if self.stalled:
                outcome, reason = "refused", self.stalled
            ending = {"seconds": round(time.monotonic() - began, 3)} | ({"reason": reason} if reason else {})
            record_or_print(self.action, self.subject, outcome, **self.details, **ending)

    def _replies(self, messages: Iterator[bytes]) -> Iterator[bytes]:
        methods: dict[str, Callable[[bytes], Iterator[bytes]]] = {
            "ListFlights": self._list,
            "GetFlightInfo": lambda message: iter([self._info(self._described(message)).serialize()]),
            "GetSchema": lambda message: iter([flight.SchemaResult(self._schema(message)).serialize()]),
            "DoGet": self._read,
        }
        if self.method not in methods:
            raise Refusal(StatusCode.UNIMPLEMENTED, f"This server only reads. Call one of {', '.join(methods)}.")
        try:
            with self._waiting():
                message = next(messages)
        except (grpc.RpcError, StopIteration):
            reason = f"No whole request arrived. Send one of at most {REQUEST_BYTES:,} bytes."
            raise Refusal(StatusCode.INVALID_ARGUMENT, reason) from None
        return methods[self.method](message)

    def _list(self, _: bytes) -> Iterator[bytes]:
        for name, offer in self.offers.items():
            for table, schema in offer.schemas.items() if self.grant.covers(name) else ():
                descriptor = flight.FlightDescriptor.for_path(name, table)
                yield _flight(descriptor, Request(name=name, table=table), schema, None, offer).serialize()

    def _info(self, request: Request) -> flight.FlightInfo:
        answer, descriptor = self._answer(request), flight.FlightDescriptor.for_command(_text(request))
        return _flight(descriptor, request, answer.schema, answer.rows, self.offers[request.name])

    def _schema(self, message: bytes) -> pa.Schema:
        request = self._described(message)
        with _blaming_the_request():
            return self._offer(request).schema(request)

    def _read(self, message: bytes) -> Iterator[bytes]:
        with _blaming_the_request():
            request = Request.parse(flight.Ticket.deserialize(message).ticket)
        answer = self._answer(request)
        record(self.action, self.subject, "started", **self.details)  # nothing leaves unless this is on disk
        self.details["rows"] = 0

        def counted() -> Iterator[pa.RecordBatch]:
            for batch in answer.batches():
                self.details["rows"] += len(batch)
                yield batch

        return flight_data(answer.schema, counted())

    def _described(self, message: bytes) -> Request:
        """A descriptor holds a request as its command, or else the path NAME or NAME, TABLE."""
        with _blaming_the_request():
            descriptor = flight.FlightDescriptor.deserialize(message)
            match [part.decode() for part in descriptor.path or ()]:
                case [name]:
                    return Request(name=name)
                case [name, table]:
                    return Request(name=name, table=table)
            return Request.parse(descriptor.command or b"")

    def _offer(self, request: Request) -> Offer:
        """One reply for what is absent and what is forbidden, so that a token learns of no other names."""
        self.subject, self.details["request"] = request.name, _text(request)[:MOST_LOGGED]
        if not (self.grant.covers(request.name) and request.name in self.offers):
            reason = f"This token can read nothing named {request.name!r}. List the flights to see what it can."
            raise Refusal(StatusCode.PERMISSION_DENIED, reason)
        return self.offers[request.name]

    def _answer(self, request: Request) -> Answer:
        with _blaming_the_request():
            return self._offer(request).answer(request, self.gate.limits.rows)

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        """Round each wait for the client, and never round the server's own work."""
        timer = threading.Timer(self.gate.limits.stall, self._drop)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _drop(self) -> None:
        """The context's own `cancel` gives no status, and pyarrow's client would take that for its user's Ctrl-C."""
        self.stalled = f"The client stalled for {self.gate.limits.stall:g} s. Ask again, and keep reading."
        self.context._rpc_event.call.cancel(StatusCode.DEADLINE_EXCEEDED.value[0], self.stalled)

    def _end(self, status: StatusCode, message: str) -> None:
        self.context.set_code(status)
        self.context.set_details(message)


@contextmanager
def _blaming_the_request() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except (SynthgenError, ValueError) as error:
        raise Refusal(StatusCode.INVALID_ARGUMENT, str(error)) from None


def _text(request: Request) -> str:
    return request.model_dump_json(exclude_unset=True)


def _flight(descriptor: Any, request: Request, schema: pa.Schema, rows: int | None, offer: Offer) -> flight.FlightInfo:
    endpoints = [flight.FlightEndpoint(_text(request).encode(), [])]
    return flight.FlightInfo(schema, descriptor, endpoints, rows, None, True, offer.description)
