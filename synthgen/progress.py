"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # the stage, then the work done and the total


def silent(stage: str, done: int, total: int) -> None:
    """For a caller that wants no report."""
