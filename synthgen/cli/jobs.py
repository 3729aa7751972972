"""The commands behind jobs/*.py, which spark-submit runs."""

import json
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from synthgen.cli import drawing, keys, main, reading, running
from synthgen.cli.display import describe_run, progress_bars
from synthgen.cli.generate import generate
from synthgen.cli.graph import check_outputs
from synthgen.cli.groups import with_groups
from synthgen.cli.pruning import Prune
from synthgen.cli.training import Learn
from synthgen.dataset.plan import SHARD_ROWS, Plan
from synthgen.storage import Folder, writing_to


def events(
    inputs: reading.Inputs,
    *,
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder, or this job's own.")],
    engine: running.Where,
    encrypt: keys.Encrypt,
    options: reading.Options,
) -> None:
    """Clean history of any size, and write its bars with their events as Parquet."""
    from synthgen.pipeline.events import find_events
    from synthgen.pipeline.portions import list_inputs
    from synthgen.pipeline.stage import Cluster
    from synthgen.pipeline.store import Store

    store = Store(Folder.at(out), encrypt)
    files = list_inputs(inputs, store.folder)
    with progress_bars() as progress, store.claimed():
        market = find_events(files, options, store, Cluster(engine, store.folder, progress))
    _tell(market.notes)
    rows, fired = sum(part.rows for part in market.parts), sum(part.events for part in market.parts)
    typer.echo(f"{out}: {fired:,} events in {rows:,} bars of {len(market.symbols):,} symbols.")


def graph(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="The events job's folder, or bars.")],
    *,
    out: Annotated[str, typer.Option(metavar="EDGES.csv", help="Where to write the kept edges.")],
    engine: running.Where,
    pruning: Prune,
    key: keys.Key,
    options: reading.Options,
) -> None:
    """Find which symbols move which, and write the edges that survive pruning."""
    from synthgen.influence.export import csv_bytes
    from synthgen.pipeline.graph import graph_of_files
    from synthgen.pipeline.stage import Cluster
    from synthgen.pipeline.store import Store

    parent, _, name = out.rpartition("/")
    folder, work = Folder.at(parent or ("/" if out.startswith("/") else ".")), Store(Folder.at(f"{out}.work"), key)
    if folder.local:
        check_outputs([Path(out)], [*inputs, *pruning.files])
    with progress_bars() as progress, work.claimed():
        cluster = Cluster(engine, work.folder, progress)
        found, notes = graph_of_files(inputs, options, lambda names: pruning.options(names, options), work, cluster)
        with writing_to(folder):
            folder.write(name, csv_bytes(found.to_frame()))
    work.clear()
    _tell(notes)
    typer.echo(f"{out}: {len(found.source):,} edges between {len(found.symbols):,} symbols.")


def pipeline(
    inputs: reading.Inputs,
    *,
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder, or this run's own to resume or repair.")],
    scenarios: Annotated[int, typer.Option(metavar="N", help="Independent histories.")],
    bars: Annotated[int, typer.Option(metavar="T", help="Bars for each symbol in each scenario.")],
    seed: drawing.Seed = 0,
    learn: Learn,
    sample_rows: Annotated[int, typer.Option(metavar="N", help="Train on the last N rows at most.")] = 25_000_000,
    shard_rows: Annotated[int, typer.Option(metavar="N", help="The most rows in one file.")] = SHARD_ROWS,
    as_json: Annotated[bool, typer.Option("--json", help="Print the manifest as JSON.")] = False,
    sign: Annotated[Path | None, keys.key_option("Sign with this signing.pem.")] = None,
    encrypt: keys.Encrypt,
    engine: running.Where,
    options: reading.Options,
) -> None:
    """Find events, learn the graph, fit and generate. Run again, it resumes."""
    from synthgen.api.staging import learn_model
    from synthgen.api.training import Training
    from synthgen.dataset.job import Job
    from synthgen.dataset.writer import write_dataset
    from synthgen.pipeline.stage import Cluster
    from synthgen.security.keys import Signer

    Plan(scenarios, bars, 1, 1, 1, shard_rows)  # refuses bad numbers now, and not after the fit
    folder, signer, training = Folder.at(out), Signer.optional(sign), Training(**learn)
    with progress_bars() as progress:
        fitted = learn_model(inputs, options, training, Cluster(engine, folder, progress), encrypt, sample_rows)
        started, job = time.perf_counter(), Job.of(fitted, scenarios, bars, seed, shard_rows=shard_rows, key=encrypt)
        dataset, new_rows = write_dataset(job, folder, engine, progress, signer)
    if as_json:
        typer.echo(json.dumps(dataset.manifest))
    else:
        _tell(fitted.notes)
        typer.echo(describe_run(dataset, new_rows, time.perf_counter() - started))


def run(job: str) -> None:
    """Run a job on Spark, unless its arguments name another engine."""

    def audit(arguments: dict[str, Any]) -> Any:
        from synthgen.security.audit import audited

        return audited(job, arguments["out"], arguments=sys.argv[1:])

    command = {command.__name__: command for command in (events, graph, generate, pipeline)}[job]
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(context_settings={"default_map": {"engine": "spark"}})(with_groups(command, audit))
    main(app, f"spark-submit jobs/{job}.py")


def _tell(notes: tuple[str, ...]) -> None:
    for note in notes:
        typer.echo(f"Note: {note}")
