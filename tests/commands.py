"""Run synthgen as a user does."""

import subprocess
import sys
import time

import psutil


def command(*arguments):
    return [sys.executable, "-m", "synthgen", *map(str, arguments)]


def run(*arguments, **settings):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=600, **settings)


def succeed(*arguments, **settings):
    result = run(*arguments, **settings)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(*arguments, **settings):
    """The one line with which the command fails."""
    result = run(*arguments, **settings)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1), result.stderr
    return result.stderr


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def snapshot(folder, pattern="**/*"):
    """Each file's bytes, by its path in the folder."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob(pattern) if path.is_file()}
