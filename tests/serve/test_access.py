import ipaddress
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import psutil
import pyarrow as pa
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pyarrow import flight

from synthgen import SynthgenError
from synthgen.security.audit import log_path
from synthgen.serve.limits import REQUEST_BYTES, Limits
from synthgen.serve.offers import open_offers
from synthgen.serve.server import Address, serving
from tests.commands import wait_for
from tests.serve.clients import Client, patiently, records

ENDLESS = {"name": "model", "scenarios": 10_000, "bars": 1000}  # far more than any buffer holds
SMALL = {"name": "sold", "scenarios": 1}
FROZEN_CLIENT = f"""
import os, signal, sys
from tests.serve.clients import Client, patiently
reader = patiently(Client(sys.argv[1], input()).open, **{ENDLESS})
os.kill(os.getpid(), signal.SIGSTOP)
"""


def refusals(count=1):
    wait_for(lambda: len(records("refused")) >= count)
    return records("refused")


def all_were_cut_short():
    started = {record["call"] for record in records("started")}
    return started and started <= {record["call"] for record in records("refused") + records("stopped")}


@pytest.fixture
def certificate(tmp_path):
    key, now, name = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), x509.Name.from_rfc4514_string("CN=a")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed, pem = builder.add_extension(loopback, False).sign(key, hashes.SHA256()), serialization.Encoding.PEM
    (tmp_path / "cert.pem").write_bytes(signed.public_bytes(pem))
    (tmp_path / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return tmp_path / "cert.pem", tmp_path / "key.pem"


def test_every_call_needs_a_live_token(start, tokens):
    url, revoked, expired = start(), tokens.create("gone", ["*"]), tokens.create("late", ["*"], days=1e-9)
    stored_hash = next(tokens.folder.iterdir()).stem
    tokens.revoke("gone")
    descriptor = flight.FlightDescriptor.for_path("sold")
    for token in None, "sgt_guess", revoked, expired, stored_hash:
        client = Client(url, token)
        for call in (
            lambda c: c.read(**SMALL),
            Client.listing,
            lambda c: c.flight.get_flight_info(descriptor, c.options),
            lambda c: c.flight.get_schema(descriptor, c.options),
        ):
            with pytest.raises((flight.FlightUnauthenticatedError, OSError), match="token"):
                call(client)
    assert len(refusals(20)) == 20
    assert not records("ok") + records("started")
    assert revoked not in log_path().read_text()


def test_a_token_sees_its_own_datasets_alone(start, tokens, model_folder):
    token = tokens.create("buyer", ["sold", "absent"])
    client = Client(start(), token)
    assert {info.descriptor.path[0] for info in client.listing()} == {b"sold"}
    assert len(client.read(**SMALL)) == 1200
    for name in "model", "absent", "sold/../model", str(model_folder)[-100:], "*", token:
        with pytest.raises(flight.FlightUnauthorizedError, match="can read nothing named"):
            client.read(name=name, scenarios=1, bars=1)
    assert {record["token"] for record in refusals(6)} == {"buyer"}
    assert token not in log_path().read_text()


def test_revoking_ends_a_read_in_progress(client, tokens):
    reader = client.open(**ENDLESS)
    reader.read_chunk()
    tokens.revoke("desk")
    with pytest.raises(flight.FlightUnauthenticatedError, match="revoked"):
        reader.read_all()
    assert refusals()[0]["rows"] < 40_000_000


def test_nothing_can_be_written(client):
    with pytest.raises(pa.ArrowNotImplementedError, match="only reads"):
        list(client.flight.do_action("shutdown", client.options))
    with pytest.raises(pa.ArrowNotImplementedError, match="only reads"):
        client.flight.do_put(flight.FlightDescriptor.for_path("sold"), pa.schema([]), client.options)[0].close()
    assert {record["method"] for record in refusals(2)} == {"DoAction", "DoPut"}


def test_an_oversized_or_garbled_request_is_refused(client):
    for ticket, message in (b" " * (REQUEST_BYTES + 1), "larger than max"), (b"\xff[", "JSON"), (b"[" * 9999, "JSON"):
        with pytest.raises(pa.ArrowException, match=message):
            client.flight.do_get(flight.Ticket(ticket), client.options).read_all()
    assert len(refusals(3)) == 3
    assert len(client.read(**SMALL)) == 1200


def test_places_are_bounded_for_each_token_and_in_all(start, tokens):
    url = start(clients=3, per_token=2)
    greedy, other = (Client(url, tokens.create(name, ["*"])) for name in ("greedy", "other"))
    held = [greedy.open(**ENDLESS), greedy.open(**ENDLESS)]
    with pytest.raises(flight.FlightUnavailableError, match="2 requests at once with one token"):
        greedy.read(**SMALL)
    held.append(other.open(**ENDLESS))
    with pytest.raises(flight.FlightUnavailableError, match="3 requests at once"):
        other.read(**SMALL)
    held[0].cancel()
    wait_for(lambda: records("stopped"))
    assert len(greedy.read(**SMALL)) == 1200


def test_a_request_is_charged_for_what_must_be_drawn(start, tokens):
    client = Client(start(rows=16 * 10 * 4), tokens.create("desk", ["*"]))
    assert len(client.read(name="model", scenarios=16, bars=10)) == 16 * 10 * 4
    for scenarios in 17, [0, 1000]:
        with pytest.raises(pa.ArrowInvalid, match="allows 640"):
            client.read(name="model", scenarios=scenarios, bars=10)


def test_requests_a_minute_are_bounded(start, tokens):
    client = Client(start(per_minute=2), tokens.create("desk", ["*"]))
    assert client.listing() == client.listing()
    with pytest.raises(flight.FlightUnavailableError, match="2 requests a minute"):
        client.listing()


def test_a_stalled_client_loses_its_place_and_is_told(start, tokens):
    client = Client(start(clients=1, stall=1), tokens.create("desk", ["*"]))
    stalled = patiently(client.open, **ENDLESS)
    wait_for(all_were_cut_short)
    assert "stalled" in refusals()[-1]["reason"]
    assert len(patiently(client.read, **SMALL)) == 1200
    with pytest.raises(flight.FlightTimedOutError, match="stalled"):  # never a short table that looks whole
        stalled.read_all()


@pytest.mark.parametrize("fate", ["frozen", "killed"])
def test_a_client_that_freezes_or_dies_loses_its_place(start, tokens, fate):
    url, token = start(clients=1, stall=1 if fate == "frozen" else 600), tokens.create("desk", ["*"])
    with subprocess.Popen([sys.executable, "-c", FROZEN_CLIENT, url], stdin=subprocess.PIPE, text=True) as process:
        try:
            print(token, file=process.stdin, flush=True)
            wait_for(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
            if fate == "killed":
                process.send_signal(signal.SIGKILL)
            wait_for(all_were_cut_short)
            assert len(patiently(Client(url, token).read, **SMALL)) == 1200
        finally:
            process.kill()


def test_nothing_is_sent_that_cannot_be_recorded(client, monkeypatch, tmp_path):
    monkeypatch.setenv("SYNTHGEN_AUDIT_LOG", str(tmp_path))
    with pytest.raises(flight.FlightInternalError):
        client.open(**SMALL).read_chunk()


def test_damage_fails_the_read_and_names_no_path_to_the_client(daily_model, tokens, tmp_path):
    daily_model.write(tmp_path / "sold", 1, 5, workers=1)
    with serving(open_offers([str(tmp_path / "sold")]), tokens, Address(), Limits()) as url:
        (tmp_path / "sold/bars/part-00000.parquet").write_bytes(b"PAR1")
        with pytest.raises(flight.FlightInternalError) as failure:
            Client(url, tokens.create("desk", ["*"])).read(**SMALL)
    assert "part-00000" not in str(failure.value)
    assert "part-00000.parquet has changed" in records("failed")[0]["reason"]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "example.invalid", "localhost.invalid", "0"])
def test_beyond_loopback_needs_tls(host):
    """Refused in the making of the address, so nothing is ever bound or looked up."""
    with pytest.raises(SynthgenError, match="--tls-cert"):
        Address(host)


def test_tls_serves_those_who_trust_the_certificate(start, tokens, certificate):
    url, token = start(Address("127.0.0.1", 0, *certificate)), tokens.create("desk", ["*"])
    assert len(Client(url, token, tls_root_certs=certificate[0].read_bytes()).read(**SMALL)) == 1200
    for other in url, url.replace("grpc+tls", "grpc"):
        with pytest.raises(flight.FlightUnavailableError):
            Client(other, token).read(**SMALL)
    with pytest.raises(SynthgenError, match="Cannot use"):
        start(Address("127.0.0.1", 0, *reversed(certificate)))


def test_two_servers_never_share_a_port(start):
    with pytest.raises(SynthgenError, match="Cannot listen"):
        start(Address(port=int(start().rpartition(":")[2])))
