"""The commands in docs/clusters.md that need no container engine, as they stand."""

import re
import shlex

import pytest

import synthgen
from tests.clusters.programs import ROOT

pytestmark = pytest.mark.xdist_group("slurm")
PAGE = (ROOT / "docs/clusters.md").read_text()
COMMANDS = [*re.findall(r"^(?:mpiexec|srun|sbatch) .*", PAGE, re.MULTILINE), "mpiexec -n 2 python script.py"]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: "-".join(command.split()[:2]))
def test_each_command_writes_its_dataset(slurm, model_folder, tmp_path, command):
    (tmp_path / "model").symlink_to(model_folder)
    (tmp_path / "slurm").symlink_to(ROOT / "slurm")
    (tmp_path / "script.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    program, *arguments = shlex.split(command)
    if program == "sbatch":
        job = slurm.submit(*arguments, cwd=tmp_path)
        assert job.wait() == {"COMPLETED"}, job.log
    else:
        slurm.succeed(program, *arguments, cwd=tmp_path)
    assert synthgen.verify(tmp_path / "run").scenarios == 1000
