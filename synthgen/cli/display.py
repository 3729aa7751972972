"""Progress bars and summaries."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from synthgen.dataset.units import format_bytes, format_count, format_energy, format_seconds
from synthgen.progress import Progress

if TYPE_CHECKING:
    from synthgen.api.model import Model
    from synthgen.dataset.reader import Dataset


@contextmanager
def progress_bars() -> Iterator[Progress | None]:
    """One bar for each stage, on stderr if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.TimeElapsedColumn())
    stages: dict[str, progress.TaskID] = {}
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage[:1].upper() + stage[1:])
            bars.update(stages[stage], completed=done, total=total)

        yield advance


def describe_fit(model: "Model") -> str:
    lines = [f"Note: {note}" for note in model.notes]
    lines.append(f"Fitted {model.kind} to {len(model.symbols):,} symbols with {len(model.graph.source):,} edges")
    if energy := model.fit_energy:
        used = f"{format_energy(energy['kwh'])} ({energy['source']})"
        lines[-1] += f" in {format_seconds(energy['seconds'])}, using {used}"
    return "\n".join(lines) + "."


def describe_dataset(dataset: "Dataset") -> str:
    return (
        f"{dataset.scenarios:,} scenarios x {dataset.bars:,} bars x {dataset.plan.symbols:,} symbols = "
        f"{dataset.plan.rows:,} rows, {format_bytes(dataset.manifest['bytes'])} in {dataset.plan.shards:,} "
        + ("shard" if dataset.plan.shards == 1 else "shards")
    )


def describe_run(dataset: "Dataset", new_rows: int, seconds: float) -> str:
    energy, kept = dataset.manifest["energy"], dataset.plan.rows - new_rows
    lines = [f"{dataset.folder}: {describe_dataset(dataset)}."]
    if not new_rows:
        return f"{lines[0]}\nAll of them were already there."
    lines.append(
        f"Wrote {new_rows:,} rows in {format_seconds(seconds)} ({format_count(new_rows / seconds)} a second)"
        + (f", and kept {kept:,}." if kept else ".")
    )
    lines.append(
        f"Energy: {format_energy(energy['kwh'])} ({energy['source']}; "
        f"{energy['attributed_share']:.0%} of the time was metered)."
    )
    return "\n".join(lines)
