"""What signing and encryption cost, and how the server holds up. Run it on an idle machine.

python benchmarks/security.py MODEL [cost clients] [--rows 40e6] [--seconds 30]

Exits 1 if a target is missed.
"""

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from pyarrow import flight
from speed import SYNTHGEN, Figure, output, seconds

from synthgen.models.fitted import FittedModel

BARS, ROUNDS, STALL = 4000, 3, 10
CUT_OFF = """
import os, sys
from pyarrow import flight
options = flight.FlightCallOptions(headers=[(b"authorization", b"Bearer " + input().encode())])
reader = flight.connect(sys.argv[1]).do_get(flight.Ticket(sys.argv[2]), options)
reader.read_chunk()
os.kill(os.getpid(), 9)
"""


def cost(model: Path, work: Path, arguments: argparse.Namespace) -> Iterator[Figure]:
    """Whole processes on one worker, in turns, so that a change in the machine's load falls on both."""
    scenarios = 16 * max(round(arguments.rows / BARS / len(FittedModel.load(model).symbols) / 16), 1)
    command = SYNTHGEN, "generate", model, "--out", work / "run", "--workers", 1, "--bars", BARS

    def timed(*options: object) -> tuple[float, float, int]:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        taken = seconds(*command, *options)
        size = json.loads((work / "run/manifest.json").read_text())["bytes"]
        shutil.rmtree(work / "run")
        return taken, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, size

    timed("--scenarios", 1)  # compiles the kernel
    options = [(), ("--sign", work / "keys", "--encrypt", work / "keys")]
    rounds = [[timed("--scenarios", scenarios, *more) for more in options] for _ in range(ROUNDS)]
    for index, name in enumerate(("wall time", "CPU time")):
        lost = statistics.median(1 - plain[index] / secured[index] for plain, secured in rounds)
        yield Figure(f"speed lost to signing and encryption, by {name}, %", 100 * lost, at_most=15)
    yield Figure("size added, %", 100 * (rounds[0][1][2] / rounds[0][0][2] - 1))


def clients(model: Path, work: Path, arguments: argparse.Namespace) -> Iterator[Figure]:
    """Six clients read again and again. The seventh stalls, and the eighth is cut off; both keep coming back."""
    keys, store = work / "keys", ("--tokens", work / "tokens")
    output(SYNTHGEN, "generate", model, "--out", work / "sold", "--scenarios", 32, "--bars", BARS, "--encrypt", keys)
    tokens = [output(SYNTHGEN, "token", "create", f"c{n}", "--dataset", "*", *store).strip() for n in range(8)]
    command = SYNTHGEN, "serve", work / "sold", f"model={model}", "--port", 0, "--key", keys, "--stall", STALL, *store
    endless = json.dumps({"name": "model", "scenarios": 1000, "bars": BARS})

    def fetch(number: int, ticket: str) -> flight.FlightStreamReader:
        options = flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {tokens[number]}".encode())])
        return flight.connect(url).do_get(flight.Ticket(ticket), options)

    def read(number: int) -> int:
        ticket = json.dumps({"name": ("sold", "model")[number % 2], "scenarios": 32, "bars": BARS})
        rows = 0
        while time.monotonic() < end:
            rows += sum(len(chunk.data) for chunk in fetch(number, ticket))
        return rows

    def stall() -> None:
        held = []
        while time.monotonic() < end:
            held.append(fetch(6, endless))
            time.sleep(min(STALL + 2, max(end - time.monotonic(), 0)))

    def cut_off() -> None:
        while time.monotonic() < end:
            subprocess.run([sys.executable, "-c", CUT_OFF, url, endless], input=tokens[7], text=True)

    with psutil.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.findall(r"grpc://\S+", server.stdout.readline())[0]
            fetch(0, json.dumps({"name": "model", "scenarios": 1, "bars": 1})).read_all()
            began, busy, memory = time.monotonic(), sum(server.cpu_times()[:2]), []
            end = began + arguments.seconds
            with ThreadPoolExecutor(8) as pool:
                readers, others = [pool.submit(read, n) for n in range(6)], [pool.submit(stall), pool.submit(cut_off)]
                while time.monotonic() < end:
                    memory.append(server.memory_info().rss / 1e6)
                    time.sleep(0.05)
            rows, taken = [reader.result() for reader in readers], time.monotonic() - began
            for other in others:
                other.result()
            busy = sum(server.cpu_times()[:2]) - busy
        finally:
            server.terminate()

    log = [json.loads(line) for line in (work / "audit.jsonl").read_text().splitlines()]
    third = len(memory) // 3
    yield Figure("six readers together, M bars/s", sum(rows) / taken / 1e6)
    yield Figure("M bars sent for a second of the server's CPU", sum(rows) / busy / 1e6)
    yield Figure("least served reader's rows over the mean", min(rows) / statistics.mean(rows), at_least=0.25)
    yield Figure("stalled calls dropped", sum("stalled" in entry.get("reason", "") for entry in log), at_least=1)
    yield Figure("calls cut off", sum(e.get("token") == "c7" and e["outcome"] == "stopped" for e in log), at_least=1)
    print("server's memory in ten stretches, MB:", *(round(part.mean()) for part in np.array_split(memory, 10)))
    yield Figure("server's peak memory, MB", max(memory))
    growth = statistics.mean(memory[-third:]) / statistics.mean(memory[third : 2 * third])
    yield Figure("its memory in the last third over the middle third", growth, at_most=1.1)


def main() -> None:
    parts = {"cost": cost, "clients": clients}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("parts", nargs="*", help="cost or clients; both by default")
    parser.add_argument("--rows", type=float, default=40e6, help="bars in each timed run")
    parser.add_argument("--seconds", type=float, default=30, help="how long the clients read")
    arguments, missed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SYNTHGEN_AUDIT_LOG"] = f"{scratch}/audit.jsonl"
        output(SYNTHGEN, "keygen", "--out", f"{scratch}/keys")
        for part in arguments.parts or parts:
            for figure in parts[part](arguments.model.resolve(), Path(scratch), arguments):
                print(figure, flush=True)
                missed |= not figure.met
    sys.exit(missed)


if __name__ == "__main__":
    main()
