"""The programs that the cluster tests start."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])


def require(*programs):
    if missing := [name for name in programs if not shutil.which(name, path=PATH)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Not installed: {', '.join(missing)}")
