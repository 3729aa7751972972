import tempfile
from pathlib import Path

import pytest

from tests.clusters.programs import require
from tests.clusters.slurm import PROGRAMS, cluster


@pytest.fixture(scope="session")
def slurm_cluster():
    require(*PROGRAMS)
    with tempfile.TemporaryDirectory(prefix="slurm-") as name:  # munge wants a short path that all may enter
        Path(name).chmod(0o755)
        with cluster(Path(name)) as slurm:
            yield slurm


@pytest.fixture
def slurm(slurm_cluster):
    """A `tests.clusters.slurm.Slurm` with an empty queue. Mark its tests `xdist_group("slurm")`."""
    yield slurm_cluster
    slurm_cluster.clear()
