"""The one SparkContext of this process: under spark-submit, or started here."""

import atexit
import os
import re
import shutil
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from synthgen.engines import WORKER_SETTINGS, usable_cores
from synthgen.errors import SynthgenError, needs

if TYPE_CHECKING:
    from pyspark import SparkConf, SparkContext

ENCRYPTED_SCRATCH = "spark.io.encryption.enabled"  # without it, a broadcast lies on every node's disk as a pickle
DEFAULTS = {"spark.log.level": "WARN", "spark.ui.killEnabled": "false"}
AUTHENTICATED = {
    "spark.authenticate": "true",
    "spark.network.crypto.enabled": "true",
    "spark.network.crypto.authEngineVersion": "2",
    "spark.network.crypto.cipher": "AES/GCM/NoPadding",
    "spark.network.crypto.saslFallback": "false",
}
ONE_MACHINE = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
SHELL = "pyspark-shell"  # what Spark takes a program for, unless spark-submit ran it
LONGEST_SOCKET_FOLDER = 60  # characters
LOG_SETTINGS = Path(__file__).with_name("spark_log.properties")
QUICK_JVM = "-XX:TieredStopAtLevel=1"  # it does too little here to repay its optimising compiler
ATTEMPTS = 4  # of a task: Spark's default on a cluster, though on one machine it is 1


def open_context(workers: int | None) -> "SparkContext":
    """The running context if there is one. `workers` caps the cores of a new one."""
    with needs("spark"):
        from pyspark import SparkContext

    context = SparkContext._active_spark_context or _start(workers)
    if context.getConf().get(ENCRYPTED_SCRATCH, "").lower() != "true":
        raise SynthgenError(
            "The running Spark session would leave the model unencrypted in its scratch files. "
            f"Stop it, or start it with {ENCRYPTED_SCRATCH}=true."
        )
    return context


def _start(workers: int | None) -> "SparkContext":
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway

    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # no frame passes through it
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise SynthgenError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
    os.environ.setdefault("SPARK_SUBMIT_OPTS", f"{QUICK_JVM} -Dlog4j2.configurationFile={LOG_SETTINGS.as_uri()}")
    try:
        gateway = SparkContext._gateway or launch_gateway(popen_kwargs={"stdout": sys.__stderr__})
        context = SparkContext(conf=_configure(SparkConf(_jvm=gateway.jvm), workers), gateway=gateway)
    except Exception as error:
        cause = next((line for line in str(error).splitlines() if line.startswith(": ")), f": {error}")
        raise SynthgenError(
            f"Spark did not start{cause.rstrip('.')}. Check Java (17 or later), the master's address and its secret."
        ) from error
    atexit.register(_stop, context)
    return context


def _stop(context: "SparkContext") -> None:
    """Spark hangs up on its idle Python workers, which may answer with a traceback. On one machine the user sees it."""
    if context.master.startswith("local"):
        with suppress(Exception):  # the JVM may be gone
            context._jvm.System.err.close()
    context.stop()


def _configure(conf: "SparkConf", workers: int | None) -> "SparkConf":
    defaults = DEFAULTS | {f"spark.executorEnv.{name}": value for name, value in WORKER_SETTINGS.items()}
    if os.environ.setdefault("PYSPARK_PYTHON", sys.executable) == sys.executable:
        defaults["spark.executorEnv.PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    master = conf.get("spark.master") or "local[*]"
    if local := re.fullmatch(r"local\[(\*|\d+)\]", master):
        conf.setMaster(f"local[{workers or (usable_cores() if local[1] == '*' else local[1])},{ATTEMPTS}]")
    if master.startswith("local"):
        defaults |= ONE_MACHINE | AUTHENTICATED | _unix_sockets()
    elif workers:
        conf.set("spark.cores.max", str(workers))
    for name, value in defaults.items():
        conf.setIfMissing(name, value)
    if conf.get("spark.app.name", SHELL) == SHELL:
        conf.setAppName("synthgen").set("spark.ui.showConsoleProgress", "false")
    return conf.set(ENCRYPTED_SCRATCH, "true")


def _unix_sockets() -> dict[str, str]:
    """Over TCP, each partition waits 40 ms for a delayed acknowledgement. A private folder stands in for a password."""
    folder = tempfile.mkdtemp(prefix="spark-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    name = "spark.python.unix.domain.socket"
    return {f"{name}.enabled": "true", f"{name}.dir": folder} if len(folder) < LONGEST_SOCKET_FOLDER else {}
