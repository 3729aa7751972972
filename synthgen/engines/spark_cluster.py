"""Starts the daemons of a standalone Spark cluster that admits only those who can read its settings.

    python -m synthgen.engines.spark_cluster master SETTINGS
    python -m synthgen.engines.spark_cluster worker SETTINGS     # on each node
    SPARK_CONF_DIR=SETTINGS spark-submit jobs/pipeline.py ...

SETTINGS is a folder that every node sees. The secret is in a file there, and so in no command line.
"""

import os
import secrets
import shutil
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NoReturn
from urllib.parse import urlsplit

import typer

from synthgen.engines import usable_cores
from synthgen.engines.spark_context import AUTHENTICATED, ENCRYPTED_SCRATCH, LOG_SETTINGS, QUICK_JVM
from synthgen.errors import SynthgenError, needs

FILE, SECRET = "spark-defaults.conf", "spark.authenticate.secret"
CLOSED = {"spark.master.rest.enabled": "false", "spark.ui.enabled": "false", "spark.ui.killEnabled": "false"}
QUICK = {f"spark.{role}.defaultJavaOptions": QUICK_JVM for role in ("driver", "executor")}
PATIENCE = 300  # seconds
HOST, CORES = socket.gethostname(), usable_cores()

Settings = Annotated[Path, typer.Argument(help="A folder that every node sees.")]
Host = Annotated[str, typer.Option(help="This node's name or address, as the others reach it.")]
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def master(
    settings: Settings,
    host: Host = HOST,
    port: Annotated[int, typer.Option(help="0 takes a free one.")] = 7077,
) -> None:
    """Write the settings, keeping a secret and other lines that are already there, and run the master."""
    port = port or free_port(host)
    fixed = AUTHENTICATED | {ENCRYPTED_SCRATCH: "true", "spark.master": f"spark://{host}:{port}"}
    lines = CLOSED | QUICK | {SECRET: secrets.token_hex(32)} | _read(settings) | fixed
    settings.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (log_settings := settings / "log4j2.properties").exists():
        shutil.copyfile(LOG_SETTINGS, log_settings)
    with tempfile.NamedTemporaryFile("w", dir=settings, delete=False) as private:
        private.writelines(f"{name} {value}\n" for name, value in lines.items())
    Path(private.name).replace(settings / FILE)
    _become("master.Master", settings, host, "--port", str(port))


@app.command()
def worker(settings: Settings, host: Host = HOST, cores: int = CORES) -> None:
    """Wait for the master, and run a worker. Its executors' logs go in SETTINGS/logs."""
    logs = settings.absolute() / "logs"
    _become("worker.Worker", settings, host, "--cores", str(cores), "--work-dir", str(logs), wait(settings))


@app.command()
def wait(settings: Settings) -> str:
    """Wait until the master listens."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if address := _read(settings).get("spark.master"):
            parts = urlsplit(address)
            with suppress(OSError), socket.create_connection((parts.hostname, parts.port or 0), timeout=5):
                return address
        time.sleep(0.2)
    raise SynthgenError(f"No master answered in {PATIENCE} s. Start one with {settings}, which every node must see.")


def free_port(host: str) -> int:
    """For a minute after a connection to it has closed, the system gives it to nobody, though a server may bind it."""
    with socket.create_server((host, 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return probe.getsockname()[1]


def _read(settings: Path) -> dict[str, str]:
    lines = (settings / FILE).read_text().splitlines() if (settings / FILE).exists() else []
    pairs = (line.strip().partition(" ") for line in lines if line.strip())
    return {name: value.strip() for name, _, value in pairs}


def _become(daemon: str, settings: Path, host: str, *arguments: str) -> NoReturn:
    with needs("spark"):
        from pyspark.find_spark_home import _find_spark_home

    home = _find_spark_home()
    # A daemon's web page cannot be switched off and asks for no password, so it is kept to the loopback address.
    environment = {"SPARK_HOME": home, "SPARK_CONF_DIR": str(settings.absolute()), "SPARK_LOCAL_IP": "127.0.0.1"}
    print(f"Starting a Spark {daemon.partition('.')[0]} on {host}.", file=sys.stderr, flush=True)
    program = f"{home}/bin/spark-class"
    command = [program, f"org.apache.spark.deploy.{daemon}", "--host", host, "--webui-port", "0", *arguments]
    os.execve(program, command, {"SPARK_DAEMON_JAVA_OPTS": QUICK_JVM} | os.environ | environment)


if __name__ == "__main__":
    try:
        app()
    except (SynthgenError, OSError) as error:
        sys.exit(f"synthgen: {error}")
