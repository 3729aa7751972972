"""A stock Flight client, as a user would write it."""

import json
from contextlib import suppress

from pyarrow import flight

from synthgen.security.audit import log_path
from tests.commands import wait_for


class Client:
    def __init__(self, url, token, **settings):
        self.flight = flight.connect(url, **settings)
        headers = [(b"authorization", f"Bearer {token}".encode())] if token else []
        self.options = flight.FlightCallOptions(headers=headers, timeout=600)

    def open(self, **request):
        return self.flight.do_get(flight.Ticket(json.dumps(request)), self.options)

    def read(self, **request):
        return self.open(**request).read_all()

    def listing(self):
        return list(self.flight.list_flights(options=self.options))


def patiently(call, **request):
    """A loaded machine can pause a sound client for longer than a short stall limit."""

    def attempt():
        with suppress(flight.FlightTimedOutError, flight.FlightUnavailableError):
            return call(**request)

    return wait_for(attempt)


def records(outcome):
    """Those of the audit log that ended in this way."""
    lines = log_path().read_text().split("\n")[:-1]
    return [record for record in map(json.loads, lines) if record["outcome"] == outcome]
