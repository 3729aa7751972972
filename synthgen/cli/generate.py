"""synthgen generate"""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from synthgen.cli import drawing, reading
from synthgen.cli.display import describe_run, progress_bars
from synthgen.dataset.plan import SHARD_ROWS
from synthgen.dataset.units import format_bytes, format_energy, format_seconds

if TYPE_CHECKING:
    from synthgen.dataset.job import Job
    from synthgen.engines import Engine


def generate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder that fit wrote.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or this run's own to resume or repair.")],
    scenarios: Annotated[int, typer.Option(metavar="N", help="Independent histories.")],
    bars: Annotated[int, typer.Option(metavar="T", help="Bars for each symbol in each scenario.")],
    seed: drawing.Seed = 0,
    workers: drawing.Workers = None,
    engine: Annotated[str, typer.Option(metavar="NAME", help="Where the workers run.")] = "local",
    shard_rows: Annotated[int, typer.Option(metavar="N", help="The most rows in one file.")] = SHARD_ROWS,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate size, time and energy. Writes nothing.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the estimate or the manifest as JSON.")] = False,
    *,
    start: drawing.From,
    controls: drawing.Stress,
    options: reading.Options,
) -> None:
    """Write new histories as sharded Parquet. Run again, it resumes."""
    started = time.perf_counter()
    from synthgen.dataset.job import Job
    from synthgen.dataset.writer import write_dataset
    from synthgen.engines import open_engine

    runner = open_engine(engine, workers)
    job = Job.of(start.load(model, None, options, seed), scenarios, bars, seed, controls, shard_rows)
    if dry_run:
        _print_estimate(job, runner, out, time.perf_counter() - started, as_json)
        return
    try:
        with progress_bars() as progress:
            dataset, new_rows = write_dataset(job, out, runner, progress)
    except KeyboardInterrupt:
        typer.echo("Stopped. Run the same command again to carry on.", err=True)
        raise
    seconds = time.perf_counter() - started
    typer.echo(json.dumps(dataset.manifest) if as_json else describe_run(dataset, new_rows, seconds))


def _print_estimate(job: "Job", engine: "Engine", out: Path, start_up: float, as_json: bool) -> None:
    from synthgen.dataset.estimate import estimate
    from synthgen.dataset.files import free_bytes

    cost, free = estimate(job, engine, start_up), free_bytes(out)
    if as_json:
        typer.echo(json.dumps(asdict(cost) | {"workers": engine.workers, "free_bytes": free}))
        return
    typer.echo(
        f"{cost.rows:,} rows in {cost.shards:,} shards: about {format_bytes(cost.bytes)} ({format_bytes(free)} free), "
        f"{format_seconds(cost.seconds)} and {format_energy(cost.kwh)} ({cost.energy_source}). Nothing was written."
    )
