"""Real Spark for tests: on loopback, and with JVMs that start quickly."""

import sys
from contextlib import contextmanager, suppress

import psutil

from tests.clusters.programs import launch, outcome, require

QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
DAEMON = sys.executable, "-m", "synthgen.engines.spark_cluster"


def spark_environment(**more):
    require("java", "spark-submit")
    settings = {"JAVA_TOOL_OPTIONS": QUICK_JVM, "SPARK_LOCAL_IP": "127.0.0.1"} | more
    return {name: str(value) for name, value in settings.items()}


@contextmanager
def standalone(folder, environment):
    """A master and two workers of one core each. Gives their processes; the settings are in folder/settings."""
    settings, here = folder / "settings", ("--host", "127.0.0.1")
    worker = "worker", settings, *here, "--cores", 1
    with (folder / "daemons.log").open("w") as log:
        daemons = [
            launch(*DAEMON, *role, env=environment, stdout=log, stderr=log)
            for role in (("master", settings, *here, "--port", 0), worker, worker)
        ]
    try:
        assert outcome(launch(*DAEMON, "wait", settings)).returncode == 0
        yield [psutil.Process(daemon.pid) for daemon in daemons]
    finally:
        for daemon in daemons:
            for process in (daemon, *psutil.Process(daemon.pid).children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            daemon.wait()
