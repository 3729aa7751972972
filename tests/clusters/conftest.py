import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.clusters.programs import require
from tests.clusters.runs import BARS, SCENARIOS, SEED, SHARD_ROWS, Run
from tests.clusters.slurm import PROGRAMS, cluster
from tests.gate import gate_before


@pytest.fixture(scope="session")
def slurm_cluster():
    require(*PROGRAMS)
    # munge wants a short path that all may enter.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp", ignore_cleanup_errors=True) as name:
        Path(name).chmod(0o755)
        with cluster(Path(name)) as slurm:
            yield slurm


@pytest.fixture
def slurm(slurm_cluster):
    """A `tests.clusters.slurm.Slurm` with an empty queue. Mark its tests `xdist_group("slurm")`."""
    yield slurm_cluster
    slurm_cluster.clear()


@pytest.fixture(scope="session")
def one_workers_digest(daily_model, tmp_path_factory):
    dataset = daily_model.write(tmp_path_factory.mktemp("one"), SCENARIOS, BARS, SEED, workers=1, shard_rows=SHARD_ROWS)
    assert dataset.plan.tasks >= 8, "The gate needs two tasks for each of four ranks"
    return dataset.manifest["index_digest"]


@pytest.fixture
def run(model_folder, one_workers_digest, tmp_path):
    with gate_before(out := tmp_path / "my run") as gate:
        yield (run := Run(model_folder, out, one_workers_digest, gate))
        for process in run.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
