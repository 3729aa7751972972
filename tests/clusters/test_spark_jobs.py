"""The jobs under spark-submit: on one machine, on a standalone cluster, and inside a Slurm allocation."""

import json
import re
from contextlib import suppress

import psutil
import pytest

import synthgen
from synthgen.dataset.verify import verify
from synthgen.engines.spark_cluster import FILE, SECRET
from synthgen.models.fitted import FittedModel
from tests.clusters.programs import ROOT, launch, outcome
from tests.clusters.runs import BARS, SCENARIOS, SHARD_ROWS
from tests.clusters.spark import documented, spark_environment, standalone
from tests.commands import snapshot
from tests.gate import gate_before
from tests.pipeline.inputs import dirty_market


@pytest.fixture
def prices(tmp_path):
    """The folders that the docs name."""
    (tmp_path / "prices").mkdir()
    (tmp_path / "jobs").symlink_to(ROOT / "jobs")
    for symbol, rows in dirty_market().groupby("symbol"):
        rows.drop(columns="symbol").to_csv(tmp_path / f"prices/{symbol}.csv", index=False)
    return tmp_path / "prices"


def command_lines(*roots):
    for process in (*roots, *(child for root in roots for child in root.children(recursive=True))):
        with suppress(psutil.NoSuchProcess):
            yield " ".join(process.cmdline())


def test_the_documented_command_gives_the_local_graph_and_bars(tmp_path, prices):
    command = documented("spark-submit")
    result = outcome(launch(*command, "--model", "hawkes", "--json", cwd=tmp_path, env=spark_environment()))
    assert result.returncode == 0, result.stdout + result.stderr

    manifest, local = json.loads(result.stdout), synthgen.fit(prices, "hawkes")
    local.write(tmp_path / "local", manifest["scenarios"], manifest["bars"], manifest["seed"], workers=1)
    assert FittedModel.load(tmp_path / "data/model").graph == local.graph
    assert len(local.graph.source)
    assert snapshot(tmp_path / "data/bars") == snapshot(tmp_path / "local/bars") != {}
    assert [stage["stage"] for stage in manifest["energy"]["stages"]] == ["events", "graph", "fit", "generate"]


def test_a_standalone_cluster_keeps_its_secret_and_survives_a_killed_executor(tmp_path, prices):
    plan = "--scenarios", SCENARIOS, "--bars", BARS, "--shard-rows", 2 * SHARD_ROWS, "--model", "hawkes"
    with gate_before(tmp_path / "data") as gate:
        environment = spark_environment(SPARK_LOCAL_DIRS=tmp_path / "scratch", **gate.environment)
        with standalone(tmp_path, environment) as daemons:
            job = launch("env", *documented("SPARK_CONF_DIR="), *plan, cwd=tmp_path, env=environment)
            # The JVM nearest to a Python worker is its executor. A daemon has other children too, such as zombies.
            executors = [
                next(parent for parent in worker.parents() if parent.name() == "java")
                for worker in gate.held(2, lambda: job.poll() is None)
            ]
            options = [executor.cmdline() for executor in executors]
            commands = list(command_lines(*daemons, psutil.Process(job.pid)))
            executors[0].kill()
            gate.open()
            result = outcome(job)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Lost executor" in result.stderr
    verify(tmp_path / "data")
    model = synthgen.load(tmp_path / "data/model")
    model.write(tmp_path / "local", SCENARIOS, BARS, workers=1, shard_rows=2 * SHARD_ROWS)
    assert snapshot(tmp_path / "data/bars") == snapshot(tmp_path / "local/bars")

    secret = re.search(f"{SECRET} (.*)", (tmp_path / "settings" / FILE).read_text())[1]
    assert all({"-Dspark.authenticate=true", "-Dspark.network.crypto.enabled=true"} <= set(one) for one in options)
    assert not any(secret in text for text in (*commands, result.stdout, result.stderr))
    assert [name for name, content in snapshot(tmp_path).items() if secret.encode() in content] == [f"settings/{FILE}"]
    assert (tmp_path / "settings" / FILE).stat().st_mode & 0o077 == 0


@pytest.mark.xdist_group("slurm")
def test_spark_runs_inside_an_allocation(slurm, daily_model, model_folder, tmp_path):
    (tmp_path / "model").symlink_to(model_folder)
    (tmp_path / "slurm").symlink_to(ROOT / "slurm")
    job = slurm.submit(*documented("sbatch")[1:], cwd=tmp_path, env=spark_environment())
    assert job.wait() == {"COMPLETED"}, job.log
    daily_model.write(tmp_path / "local", 100, 250, 0, workers=1)
    assert snapshot(tmp_path / "data/bars") == snapshot(tmp_path / "local/bars") != {}
    assert not list(tmp_path.glob(".spark-*"))
