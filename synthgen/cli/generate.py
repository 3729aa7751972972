"""synthgen generate"""

import json
import os
import time
from pathlib import Path
from typing import Annotated

import typer

from synthgen.cli import drawing, keys, reading, running
from synthgen.cli import dry_run as estimating
from synthgen.cli.display import describe_run, progress_bars
from synthgen.dataset.plan import SHARD_ROWS
from synthgen.engines import KEEP_MEMORY
from synthgen.errors import SynthgenError


def generate(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="The folder that fit wrote.")],
    *,
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder, or this run's own to resume or repair.")],
    scenarios: Annotated[int | None, typer.Option(metavar="N", help="Independent histories.")] = None,
    size: Annotated[str | None, typer.Option(metavar="BYTES", help="Instead, as many as fill this: 1PB.")] = None,
    bars: Annotated[int, typer.Option(metavar="T", help="Bars for each symbol in each scenario.")],
    seed: drawing.Seed = 0,
    device: drawing.Device = "cpu",
    layout: Annotated[str, typer.Option(metavar="NAME", help="plain, or compact: prices in whole ticks.")] = "plain",
    indicator: Annotated[list[str] | None, typer.Option(metavar="NAME", help="rsi, sma:50, ... Repeatable.")] = None,
    shard_rows: Annotated[int, typer.Option(metavar="N", help="The most rows in one file.")] = SHARD_ROWS,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate size, time and energy. Writes nothing.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the estimate or the manifest as JSON.")] = False,
    engine: running.Where,
    prices: estimating.Prices,
    sign: Annotated[Path | None, keys.key_option("Sign with this signing.pem.")] = None,
    encrypt: keys.Encrypt,
    key: keys.Key,
    start: drawing.From,
    controls: drawing.Stress,
    options: reading.Options,
) -> None:
    """Write new histories as sharded Parquet. Run again, it resumes."""
    started, loading = time.perf_counter(), time.process_time()  # the second is Python's own start
    os.environ.update(KEEP_MEMORY)  # this process is a worker too
    from synthgen.dataset.job import Job
    from synthgen.dataset.team import write_share
    from synthgen.dataset.writer import write_dataset
    from synthgen.engines.local import ArrayEngine
    from synthgen.models.fitted import FittedModel
    from synthgen.security.keys import Signer
    from synthgen.storage import Folder

    if (scenarios is None) == (size is None):
        raise SynthgenError("Say how much to make with either --scenarios N or --size BYTES.")
    start.check(options)
    folder, signer = Folder.at(out), Signer.optional(sign)
    job = Job.of(
        start.of(FittedModel.load(model, key or encrypt), options, seed),
        *(1 if scenarios is None else scenarios, bars, seed, controls, shard_rows),
        device=device,
        indicators=indicator or (),
        layout=layout,
        key=encrypt,
    )
    if size is not None:
        from synthgen.dataset.sizing import scenarios_for

        job = job.resized(scenarios_for(size, job, folder))
    if dry_run:
        estimating.report(job, engine, prices, as_json, folder, start_up=loading + time.perf_counter() - started)
        return
    try:
        with progress_bars() as progress:
            write = write_share if isinstance(engine, ArrayEngine) else write_dataset
            dataset, new_rows = write(job, folder, engine, progress, signer)
    except KeyboardInterrupt:
        typer.echo("Stopped. Run the same command again to carry on.", err=True)
        raise
    if dataset is None:
        share = f"Wrote {new_rows:,} rows to {folder}. The last task to end will finish the dataset."
        typer.echo(json.dumps({"finished": False, "new_rows": new_rows}) if as_json else share)
    else:
        seconds = time.perf_counter() - started
        typer.echo(json.dumps(dataset.manifest) if as_json else describe_run(dataset, new_rows, seconds))
