"""How many bytes a job writes, from a fixed sample of it, whether they fit, and how many scenarios fill a size."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np

from synthgen.dataset.job import Job
from synthgen.dataset.manifest import JOB, intact_manifest
from synthgen.dataset.plan import BARS, MOST_SCENARIOS, SHARD_ROWS, ceil_div
from synthgen.dataset.shards import measure
from synthgen.dataset.units import format_bytes
from synthgen.engines import usable_cores
from synthgen.errors import SynthgenError
from synthgen.sampling.layout import BLOCK
from synthgen.sampling.parameters import BODY, CHANNEL
from synthgen.sampling.pricing import Pricer, Quotes
from synthgen.storage import Folder

SAMPLE_ROWS, MOST_BLOCKS, MOST_STRETCHES = 9_000_000, 512, 8
SHORTEST_STRETCH = 256  # bars, so that indicators and quarterly reports have begun
HALF_STEPS = 16  # of a coarse walk, in half the way from one stretch to the next
MOST_THREADS = 4  # each holds a tile
MOST_COLUMN_BYTES = 9  # a value that does not compress at all, with its share of the overhead
SAME_SIZE = 0.05  # a run already begun with this close a number of scenarios is the one meant


def bytes_per_row(job: Job) -> float:
    """Of all tables, for each row of bars. The same job always gives the same answer."""
    return _sampled(job.resized(min(job.plan.scenarios, MOST_BLOCKS * job.plan.block)))


def refuse_without_room(job: Job, folder: Folder) -> None:
    """Shards that are there need no more room."""
    plan, free = job.plan, folder.free_bytes()
    most_bytes = sum(map(len, job.schemas.values())) * MOST_COLUMN_BYTES
    if free is None or plan.rows * most_bytes <= free:
        return
    present = (shard for shard in map(plan.shard_at, folder.files(BARS)) if shard is not None)
    rows = plan.rows - sum(map(plan.rows_in, present))
    if rows * most_bytes > free and (needed := rows * bytes_per_row(job)) > free:
        raise SynthgenError(
            f"This run needs about {format_bytes(needed)}, and {folder} has {format_bytes(free)} free. "
            "Make room, write elsewhere, or ask for fewer scenarios or bars."
        )


def scenarios_for(size: str, job: Job, folder: Folder | None = None) -> int:
    """Another type of CPU would find a slightly different number, so a run begun in `folder` keeps its own."""
    wanted = read_size(size) / (job.plan.bars * job.plan.symbols)
    scenarios = wanted / bytes_per_row(job.resized(MOST_SCENARIOS))
    if scenarios < 0.5:
        raise SynthgenError(f"One scenario of {job.plan.bars:,} bars is larger than {size}. Ask for fewer bars.")
    if scenarios > MOST_SCENARIOS:
        raise SynthgenError(
            f"{size} would take more than {MOST_SCENARIOS:,} scenarios. Ask for more bars in each: "
            f"at least about {job.plan.bars * scenarios / MOST_SCENARIOS:,.0f}."
        )
    begun = (folder and (intact_manifest(folder) or folder.read_json(JOB))) or {}
    earlier = begun.get("plan", {}).get("scenarios", 0)
    return earlier if abs(earlier - scenarios) <= SAME_SIZE * scenarios else max(round(float(f"{scenarios:.3g}")), 1)


def read_size(text: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(?:([kmgtpe])(i?))?b?", text.strip().lower())
    if not match:
        raise SynthgenError(f"Cannot read {text!r} as a size. Write it as 500MB, 1.5TB, 2TiB or 1PB.")
    number, prefix, binary = match.groups()
    return float(number) * (1024 if binary else 1000) ** " kmgtpe".index(prefix or " ")


@lru_cache(1)  # --size, the dry run and the check for room all ask
def _sampled(job: Job) -> float:
    tasks = [measure(part, task) for part in _sample(job) for task in range(part.plan.tasks)]
    with ThreadPoolExecutor(min(usable_cores(), MOST_THREADS)) as threads:
        rows, size = map(sum, zip(*chain.from_iterable(threads.map(list, tasks)), strict=True))
    return size / rows


def _sample(job: Job) -> Iterator[Job]:
    """Whole scenarios if they are short. Prices that wander compress otherwise, so else stretches spread over one."""
    plan, job = job.plan, replace(job, device="cpu")
    bar_rows = plan.block * plan.symbols
    stretch = ceil_div(SHORTEST_STRETCH, plan.chunk_bars) * plan.chunk_bars
    if plan.bars <= max(SAMPLE_ROWS // bar_rows, stretch):
        blocks = min(max(SAMPLE_ROWS // (bar_rows * plan.bars), 1), MOST_BLOCKS)
        yield job.resized(min(blocks * plan.block, plan.scenarios))
        return
    count = min(max(SAMPLE_ROWS // (bar_rows * stretch), 1), MOST_STRETCHES)
    short = replace(plan, scenarios=min(plan.block, plan.scenarios), bars=stretch, shard_rows=SHARD_ROWS)
    controls = replace(job.controls, shocks=(), long_run=False)
    for seed, quotes in enumerate(_wandered(job, count, plan.bars - stretch)):
        yield replace(job, model=replace(job.model, quotes=quotes), plan=short, seed=seed, controls=controls)


def _wandered(job: Job, count: int, bars: int) -> Iterator[Quotes]:
    """Prices and ticks at even steps through `bars`, from coarse random walks. Each symbol gets high ones and low."""
    model, rng, symbols = job.model, np.random.default_rng(0), np.arange(job.plan.symbols)
    pricer, step = Pricer(model.quotes, BLOCK), bars / count / (2 * HALF_STEPS)
    mean = model.drift(job.controls) * model.growth.moving * step
    spread = job.controls.volatility * np.sqrt(model.growth.variance * step)
    ranks = rng.permuted(np.tile((2 * np.arange(count) + 1) * BLOCK // (2 * count), (len(symbols), 1)), axis=1)
    for number, rank in enumerate(ranks.T):
        steps = HALF_STEPS * (2 if number else 1)
        moves = np.zeros((1, len(symbols), steps, CHANNEL + len(model.channels), BLOCK), np.float32)
        moves[..., BODY, :] = rng.normal(mean[:, None, None], spread[:, None, None], (len(symbols), steps, BLOCK))
        pricer.price(moves)
        chosen = pricer.cursors[pricer.cursors[..., 0].argsort(0)[rank, symbols], symbols]
        yield model.quotes._replace(close=chosen[:, 0].copy(), tick=chosen[:, 1:].copy())
