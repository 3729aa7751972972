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
    scenarios: Annotated[
        int | None, typer.Option(metavar="N", show_default="all", help="The first N, unless --scenario is given.")
    ] = None,
    bars: drawing.FirstBars = None,
    interval: drawing.Interval = None,
    seed: Annotated[int | None, typer.Option(metavar="S", show_default="0", help="For a model.")] = None,
    *,
    key: keys.Key,
    start: drawing.From,
    controls: drawing.Stress,
    options: reading.Options,
) -> None:
    """Send bars to stdout as an Arrow IPC stream, from a dataset or straight from a model."""
    from synthgen.dataset.reader import Dataset, open_either
    from synthgen.dataset.resample import Interval, resample
    from synthgen.sampling.controls import Controls

    if sys.stdout.isatty():
        raise SynthgenError("The stream is binary. Pipe it into a program, or redirect it to a file.")
    start.check(options)
    if isinstance(held := open_either(source, key), Dataset):
        if controls != Controls() or start != drawing.Start() or seed is not None:
            raise SynthgenError(f"The bars in {source} are already drawn. Name a model to set a seed, start or stress.")
        tiles = held.batches(drawing.choose_scenarios(scenario, scenarios, held.scenarios), bars)
    else:
        from synthgen.dataset.job import Job

        if bars is None or not (scenario or scenarios):
            raise SynthgenError("A model needs to know how much to draw. Give --scenarios N and --bars T.")
        model = start.of(held, options, seed or 0)
        job = Job.of(model, MOST_SCENARIOS if scenario else scenarios or 0, bars, seed or 0, controls)
        tiles = job.batches(drawing.choose_scenarios(scenario, None, job.plan.scenarios))
    _send(resample(tiles, Interval.parse(interval, held.calendar)) if interval else tiles)


def _send(tiles: Iterator["pa.RecordBatch"]) -> None:
    import pyarrow as pa

    first = next(tiles)
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
        writer = pa.ipc.new_stream(pipe, first.schema)
        for tile in chain([first], tiles):
            writer.write_batch(tile)
        writer.close()  # not after a failure: the end marker says that the stream is whole
