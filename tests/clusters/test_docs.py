"""The commands in docs/clusters.md that need no container engine, as they stand."""

import shlex

import pytest

import synthgen
from tests.clusters.programs import ROOT
from tests.pages import blocks

pytestmark = pytest.mark.xdist_group("slurm")
LINES = [*"".join(blocks("clusters.md", "sh")).splitlines(), "mpiexec -n 2 python script.py"]
COMMANDS = [line for line in LINES if line.startswith(("mpiexec", "srun", "sbatch"))]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: "-".join(command.split()[:2]))
def test_each_command_writes_its_dataset(slurm, model_folder, tmp_path, command):
    (tmp_path / "model").symlink_to(model_folder)
    (tmp_path / "slurm").symlink_to(ROOT / "slurm")
    (tmp_path / "script.py").write_text(*blocks("clusters.md", "python"))
    program, *arguments = shlex.split(command)
    if program == "sbatch":
        job = slurm.submit(*arguments, cwd=tmp_path)
        assert job.wait() == {"COMPLETED"}, job.log
    else:
        slurm.succeed(program, *arguments, cwd=tmp_path)
    assert synthgen.verify(tmp_path / "run").scenarios == 1000
