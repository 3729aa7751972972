"""How many bytes a job writes, from a fixed sample of it, and how many scenarios fill a size."""

import re
from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from synthgen.dataset.job import Job
from synthgen.dataset.manifest import JOB, intact_manifest
from synthgen.dataset.plan import MOST_SCENARIOS, SHARD_ROWS, ceil_div
from synthgen.dataset.shards import measure
from synthgen.errors import SynthgenError
from synthgen.sampling.pricing import WALL
from synthgen.storage import Folder

SAMPLE_ROWS, MOST_BLOCKS, MOST_STRETCHES = 9_000_000, 512, 8
SHORTEST_STRETCH = 256  # bars, so that indicators and quarterly reports have begun
SAME_SIZE = 0.05  # a run already begun with this close a number of scenarios is the one meant


def bytes_per_row(job: Job) -> float:
    """Of all tables, for each row of bars. The same job always gives the same answer."""
    groups = [group for part in _sample(job) for task in range(part.plan.tasks) for group in measure(part, task)]
    rows, size = map(sum, zip(*groups, strict=True))
    return size / rows


def scenarios_for(size: str, job: Job, folder: Folder | None = None) -> int:
    """Another type of CPU would find a slightly different number, so a run begun in `folder` keeps its own."""
    wanted = read_size(size) / (job.plan.bars * job.plan.symbols)
    scenarios = wanted / bytes_per_row(job.resized(MOST_SCENARIOS))
    if scenarios < 0.5:
        raise SynthgenError(f"One scenario of {job.plan.bars:,} bars is larger than {size}. Ask for fewer bars.")
    if scenarios > MOST_SCENARIOS:
        raise SynthgenError(f"{size} would take more than {MOST_SCENARIOS:,} scenarios. Ask for more bars in each.")
    begun = (folder and (intact_manifest(folder) or folder.read_json(JOB))) or {}
    earlier = begun.get("plan", {}).get("scenarios", 0)
    return earlier if abs(earlier - scenarios) <= SAME_SIZE * scenarios else max(round(float(f"{scenarios:.3g}")), 1)


def read_size(text: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(?:([kmgtpe])(i?))?b?", text.strip().lower())
    if not match:
        raise SynthgenError(f"Cannot read {text!r} as a size. Write it as 500MB, 1.5TB, 2TiB or 1PB.")
    number, prefix, binary = match.groups()
    return float(number) * (1024 if binary else 1000) ** " kmgtpe".index(prefix or " ")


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
    scores = [NormalDist().inv_cdf((k + 0.5) / (count * plan.symbols)) for k in range(count * plan.symbols)]
    wandered = np.random.default_rng(0).permuted(np.reshape(scores, (count, -1)), axis=0)
    model, controls = job.model, replace(job.controls, shocks=(), long_run=False)
    for k, score in enumerate(wandered):
        bar = (k + 0.5) / count * plan.bars - stretch / 2
        spread = controls.volatility * np.sqrt(model.growth.variance * bar)
        moved = model.drift(controls) * model.growth.moving * bar + spread * score
        close = model.quotes.close * np.exp(moved.clip(-np.log(WALL), np.log(WALL)))
        later = replace(model, quotes=model.quotes._replace(close=close))
        yield replace(job, model=later, plan=short, seed=k, controls=controls)
