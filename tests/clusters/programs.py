"""The programs that the cluster tests start."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])


def lack(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(*programs):
    if missing := [name for name in programs if not shutil.which(name, path=PATH)]:
        lack(f"Not installed: {', '.join(missing)}")


def launch(*command, env=None, **settings):
    """Start a program as a user who has activated the tests' environment, and set `env` too."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(list(map(str, command)), env=os.environ | {"PATH": PATH} | (env or {}), **pipes | settings)


def outcome(process):
    try:
        stdout, stderr = process.communicate(timeout=600)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
