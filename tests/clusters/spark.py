"""Real Spark for tests: on loopback, and with JVMs that start quickly."""

import shlex
from contextlib import contextmanager, suppress

import psutil

from synthgen.engines.spark_cluster import wait
from tests.clusters.programs import launch, require
from tests.pages import blocks

QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def documented(start):
    lines = "".join(blocks("spark.md", "sh")).splitlines()
    return shlex.split(next(line for line in lines if line.startswith(start)), comments=True)


def spark_environment(**more):
    require("java", "spark-submit")
    settings = {"JAVA_TOOL_OPTIONS": QUICK_JVM, "SPARK_LOCAL_IP": "127.0.0.1"} | more
    return {name: str(value) for name, value in settings.items()}


@contextmanager
def standalone(folder, environment):
    """A master and two workers of one core each, started as the docs say. The settings are in folder/settings."""
    master, worker = (
        (*documented(f"python -m synthgen.engines.spark_cluster {role}"), "--host", "127.0.0.1")
        for role in ("master", "worker")
    )
    with (folder / "daemons.log").open("w") as log:
        daemons = [
            launch(*command, cwd=folder, env=environment, stdout=log, stderr=log)
            for command in ((*master, "--port", 0), (*worker, "--cores", 1), (*worker, "--cores", 1))
        ]
    try:
        wait(folder / "settings")
        yield [psutil.Process(daemon.pid) for daemon in daemons]
    finally:
        for daemon in daemons:
            for process in (daemon, *psutil.Process(daemon.pid).children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            daemon.wait()
