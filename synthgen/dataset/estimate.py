"""What a job would take, from a timed sample of the job itself on its own engine."""

import heapq
import math
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

from numba.core.event import install_timer

from synthgen.dataset.job import Job
from synthgen.dataset.plan import Plan, ceil_div
from synthgen.dataset.shards import measure
from synthgen.dataset.sizing import bytes_per_row
from synthgen.energy.hardware import node_name
from synthgen.energy.ledger import Ledger
from synthgen.engines import Engine
from synthgen.sampling.layout import BLOCK
from synthgen.sampling.waves import Waves

SAMPLE_SECONDS, PROBE_BYTES = 2.0, 1 << 25
IDLE_LANE = 0.5  # a block that is not full is drawn whole: what a missing scenario costs, beside a real one


@dataclass(frozen=True)
class Estimate:
    rows: int
    shards: int
    bytes: int
    seconds: float
    kwh: float
    energy_source: str
    workers: int
    nodes: int
    tasks: int
    task_seconds: float  # one task runs on one worker, however many there are
    start_up_seconds: float

    def nodes_within(self, seconds: float) -> int | None:
        """How many nodes like these would finish in that time. None if no number would."""
        rounds = (seconds - self.start_up_seconds) // self.task_seconds
        return math.ceil(ceil_div(self.tasks, int(rounds)) * self.nodes / self.workers) if rounds >= 1 else None


class _Trial(NamedTuple):
    node: str
    process: int
    ready: float  # Unix time
    pace: float  # seconds a row
    kilowatts: float
    source: str


def estimate(job: Job, engine: Engine, start_up_seconds: float = 0.0) -> Estimate:
    """Run every worker for a few seconds, keeping nothing, and extend that to the whole plan."""
    if job.device != "cpu":
        return _on_device(job, engine, start_up_seconds)
    plan, began, compiling = job.plan, time.time(), list[float]()
    with install_timer("numba:compile", compiling.append), Ledger(None, "estimate"):
        job.warm_up()
    loading = time.time() - began - sum(compiling)  # the real run will find the kernel compiled

    began, count = time.time(), min(engine.workers, plan.tasks)
    with engine(partial(_try, job, count), count) as results:
        trials, ended = list(results), time.time()
    stopping = time.time() - ended

    # A worker elsewhere has its own clock, and one that got no trial was not yet ready when the last began.
    first = {(each.node, each.process): each.ready for each in sorted(trials, key=lambda each: -each.ready)}
    ready = [min(max(at - began, loading), max(ended - began, loading)) for at in first.values()]
    ready += [max(loading, max(each.ready for each in trials) - began)] * (count - len(ready))
    pace, nodes = 1 / fmean(1 / each.pace for each in trials), len({each.node for each in trials})
    row_bytes = bytes_per_row(job)
    pace += row_bytes * _seconds_a_byte()
    task_seconds, last_seconds = (pace * _work(plan, task) for task in (0, plan.tasks - 1))
    running = makespan(ready, plan.tasks, task_seconds, last_seconds) + stopping
    return Estimate(
        rows=plan.rows,
        shards=plan.shards,
        bytes=round(plan.rows * row_bytes),
        seconds=start_up_seconds + running,
        kwh=fmean(each.kilowatts for each in trials) * nodes * running / 3600,
        energy_source="measured" if all(each.source == "measured" for each in trials) else "estimated",
        workers=engine.workers,
        nodes=nodes,
        tasks=plan.tasks,
        task_seconds=task_seconds,
        start_up_seconds=start_up_seconds + max(ready) + stopping,
    )


def _on_device(job: Job, engine: Engine, start_up_seconds: float) -> Estimate:
    """Rougher: the longer of the time that one device a node takes to draw, and the time of the same job on the CPU."""
    found, plan, began = estimate(replace(job, device="cpu"), engine, start_up_seconds), job.plan, time.time()
    waves = Waves(job.model.course(plan.bars, job.seed, job.controls), job.device, plan.scenarios)
    with Ledger(None, "estimate", job.device) as ledger:
        wave_seconds = waves.seconds_a_wave()
    energy, rounds = ledger.summary(), ceil_div(ceil_div(plan.scenarios, waves.width), found.nodes)
    drawing, loading = rounds * wave_seconds, time.time() - began
    return replace(
        found,
        seconds=loading + max(found.seconds, found.start_up_seconds + drawing),
        kwh=max(found.kwh, energy["kwh"] / energy["seconds"] * drawing * found.nodes),
        task_seconds=max(found.task_seconds, drawing * found.workers / found.tasks),
        start_up_seconds=found.start_up_seconds + loading,
    )


def _try(job: Job, trials: int, number: int) -> Iterator[_Trial]:
    """It stops by itself: some engines pass on nothing until a task ends."""
    plan, groups = job.plan, list[tuple[float, float]]()
    job.warm_up()
    ready = time.time()
    with Ledger(None, "estimate") as ledger:
        began = last = time.perf_counter()
        for work in _row_groups(job, range(number, plan.tasks, trials)):
            groups.append((work, time.perf_counter() - last))
            last = time.perf_counter()
            if last > began + SAMPLE_SECONDS and len(groups) > 1:
                break
    # The first group also pays for fresh memory and for what is worked out once.
    steady = groups[1:] if len(groups) > 3 else groups
    pace = sum(seconds for _, seconds in steady) / sum(work for work, _ in steady)
    ready += max(groups[0][1] - groups[0][0] * pace, 0)
    energy = ledger.summary()
    yield _Trial(node_name(), os.getpid(), ready, pace, energy["kwh"] * 3600 / energy["seconds"], energy["source"])


def _seconds_a_byte() -> float:
    """What it costs a worker to hand bytes to the system, whatever the disk behind it."""
    zeros = bytes(PROBE_BYTES)
    with suppress(OSError), tempfile.TemporaryFile() as file:
        began = time.perf_counter()
        file.write(zeros)
        return (time.perf_counter() - began) / PROBE_BYTES
    return 0.0


def _row_groups(job: Job, tasks: range) -> Iterator[float]:
    plan = job.plan
    for task in tasks:
        weight = _work(plan, task) / (len(plan.scenarios_of(task)) * plan.bars * plan.symbols)
        yield from (rows * weight for rows, _ in measure(job, task))


def _work(plan: Plan, task: int) -> float:
    """In rows of a full block."""
    scenarios = len(plan.scenarios_of(task))
    return (scenarios + IDLE_LANE * (-scenarios % BLOCK)) * plan.bars * plan.symbols


def makespan(ready: list[float], tasks: int, seconds: float, last_seconds: float) -> float:
    """Each worker takes the next task when it is free. Only the last rounds are played out."""
    rounds = max(tasks // len(ready) - math.ceil((max(ready) - min(ready)) / seconds) - 1, 0)
    free, end = sorted(at + rounds * seconds for at in ready), 0.0
    for task in range(rounds * len(ready), tasks):
        heapq.heapreplace(free, done := free[0] + (seconds if task < tasks - 1 else last_seconds))
        end = max(end, done)
    return end
