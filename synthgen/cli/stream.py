"""synthgen stream"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from synthgen.cli import drawing, keys, reading
from synthgen.dataset.plan import MOST_SCENARIOS
from synthgen.errors import SynthgenError

if TYPE_CHECKING:
    import pyarrow as pa


def stream(
    source: Annotated[str, typer.Argument(metavar="DIR|MODEL", help="A dataset to read, or a model to draw from.")],
    scenario: drawing.Chosen = None,
    scenarios: Annotated[int | None, typer.Option(metavar="N", help="The first N, unless --scenario is given.")] = None,
    bars: Annotated[int | None, typer.Option(metavar="T", help="The first T bars.")] = None,
    interval: drawing.Interval = None,
    seed: Annotated[int | None, typer.Option(metavar="S", show_default="0", help="For a model.")] = None,
    *,
    key: keys.Key,
    start: drawing.From,
    controls: drawing.Stress,
    options: reading.Options,
) -> None:
    """Send bars to stdout as an Arrow IPC stream, from a dataset or straight from a model."""
    from synthgen.dataset.manifest import holds_dataset
    from synthgen.dataset.reader import Dataset
    from synthgen.dataset.resample import Interval, resample
    from synthgen.sampling.controls import Controls
    from synthgen.storage import Folder

    if sys.stdout.isatty():
        raise SynthgenError("The stream is binary. Pipe it into a program, or redirect it to a file.")
    if holds_dataset(Folder.at(source)):
        if controls != Controls() or start != drawing.Start() or seed is not None:
            raise SynthgenError(f"The bars in {source} are already drawn. Name a model to set a seed, start or stress.")
        dataset = Dataset.open(source, key)
        count = dataset.scenarios if scenarios is None else scenarios
        tiles = dataset.batches(drawing.choose_scenarios(scenario, count, dataset.scenarios), bars)
    else:
        from synthgen.dataset.job import Job

        model = start.load(source, key, options, seed or 0)
        if bars is None or not (scenario or scenarios):
            raise SynthgenError("A model needs to know how much to draw. Give --scenarios N and --bars T.")
        job = Job.of(model, MOST_SCENARIOS if scenario else scenarios or 0, bars, seed or 0, controls)
        tiles = job.batches(drawing.choose_scenarios(scenario, job.plan.scenarios, job.plan.scenarios))
    _send(resample(tiles, Interval.parse(interval)) if interval else tiles)


def _send(tiles: Iterator["pa.RecordBatch"]) -> None:
    import pyarrow as pa

    first = next(tiles)
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
        writer = pa.ipc.new_stream(pipe, first.schema)
        for tile in chain([first], tiles):
            writer.write_batch(tile)
        writer.close()  # not after a failure: the end marker says that the stream is whole
