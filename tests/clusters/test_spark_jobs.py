"""The jobs under spark-submit: on one machine, on a standalone cluster, and inside a Slurm allocation."""

import json
import re
import shlex
from contextlib import suppress

import psutil
import pytest

import synthgen
from synthgen.dataset.verify import verify
from synthgen.engines.spark_cluster import FILE, SECRET
from synthgen.models.fitted import FittedModel
from tests.clusters.programs import ROOT, launch, outcome
from tests.clusters.spark import spark_environment, standalone
from tests.commands import snapshot, wait_for
from tests.pipeline.inputs import dirty_market


def documented(program):
    return shlex.split(re.search(f"^{program} .*", (ROOT / "docs/spark.md").read_text(), re.MULTILINE)[0])


def test_the_documented_command_gives_the_local_graph_and_bars(tmp_path):
    (tmp_path / "prices").mkdir()
    (tmp_path / "jobs").symlink_to(ROOT / "jobs")
    for symbol, rows in dirty_market().groupby("symbol"):
        rows.drop(columns="symbol").to_csv(tmp_path / f"prices/{symbol}.csv", index=False)
    command = documented("spark-submit")
    result = outcome(launch(*command, "--model", "hawkes", "--json", cwd=tmp_path, env=spark_environment()))
    assert result.returncode == 0, result.stdout + result.stderr

    manifest, local = json.loads(result.stdout), synthgen.fit(tmp_path / "prices", "hawkes")
    local.write(tmp_path / "local", manifest["scenarios"], manifest["bars"], manifest["seed"], workers=1)
    assert FittedModel.load(tmp_path / "data/model").graph == local.graph
    assert len(local.graph.source)
    assert snapshot(tmp_path / "data/bars") == snapshot(tmp_path / "local/bars") != {}
    assert [stage["stage"] for stage in manifest["energy"]["stages"]] == ["events", "graph", "fit", "generate"]


def test_a_standalone_cluster_keeps_its_secret_and_survives_a_killed_executor(tmp_path):
    dirty_market().to_parquet(tmp_path / "bars.parquet")
    plan = "--out", "out", "--scenarios", 320, "--bars", 300, "--shard-rows", 30_000, "--model", "hawkes"
    environment = spark_environment(SPARK_CONF_DIR=tmp_path / "settings")
    with standalone(tmp_path) as daemons:
        job = launch("spark-submit", ROOT / "jobs/pipeline.py", "bars.parquet", *plan, cwd=tmp_path, env=environment)
        wait_for(lambda: job.poll() is not None or any((tmp_path / "out/bars").glob("*.parquet")))
        assert job.poll() is None, outcome(job)
        commands = []
        for root in (*daemons, psutil.Process(job.pid)):
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    commands.append(" ".join(process.cmdline()))
        (executor,) = daemons[1].children()
        executor.kill()
        result = outcome(job)

        settings = (tmp_path / "settings" / FILE).read_text()
        secret = re.search(f"{SECRET} (.*)", settings)[1]
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Lost executor" in result.stderr
    verify(tmp_path / "out")
    synthgen.load(tmp_path / "out/model").write(tmp_path / "local", 320, 300, 0, workers=1, shard_rows=30_000)
    assert snapshot(tmp_path / "out/bars") == snapshot(tmp_path / "local/bars")

    executors = [command for command in commands if "CoarseGrainedExecutorBackend" in command]
    assert len(executors) == 2
    assert all("-Dspark.authenticate=true" in one and "-Dspark.network.crypto.enabled=true" in one for one in executors)
    assert not any(secret in text for text in (*commands, result.stdout, result.stderr))
    assert [name for name, content in snapshot(tmp_path).items() if secret.encode() in content] == [f"settings/{FILE}"]
    assert (tmp_path / "settings" / FILE).stat().st_mode & 0o077 == 0


@pytest.mark.xdist_group("slurm")
def test_spark_runs_inside_an_allocation(slurm, daily_model, model_folder, tmp_path):
    (tmp_path / "model").symlink_to(model_folder)
    (tmp_path / "slurm").symlink_to(ROOT / "slurm")
    quick = {name: spark_environment()[name] for name in ("JAVA_TOOL_OPTIONS", "SPARK_LOCAL_IP")}
    job = slurm.submit(*documented("sbatch")[1:], cwd=tmp_path, env=quick)
    assert job.wait() == {"COMPLETED"}, job.log
    daily_model.write(tmp_path / "local", 100, 250, 0, workers=1)
    assert snapshot(tmp_path / "data/bars") == snapshot(tmp_path / "local/bars") != {}
    assert not list(tmp_path.glob(".spark-*"))
