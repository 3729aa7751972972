"""What a job would cost, from a timed sample of the job itself."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from synthgen.dataset.encoding import encode, row_groups
from synthgen.dataset.job import Job
from synthgen.dataset.plan import ceil_div
from synthgen.engines import Engine

SAMPLE_SECONDS = 3.0


@dataclass(frozen=True)
class Estimate:
    rows: int
    shards: int
    bytes: int
    seconds: float
    kwh: float
    energy_source: str


class _Sample(NamedTuple):
    rows: int
    bytes: int
    seconds: float


@dataclass(frozen=True)
class _Sampler:
    job: Job

    def __call__(self, task: int) -> Iterator[_Sample]:
        self.job.warm_up()
        started = time.perf_counter()
        for group in row_groups(self.job.task_tiles(task)):
            size = encode(self.job.model.schema, [group]).bytes
            yield _Sample(len(group), size, time.perf_counter() - started)
            started = time.perf_counter()


def estimate(job: Job, engine: Engine, start_up_seconds: float = 0.0) -> Estimate:
    """Run the job on its engine for a few seconds, keeping nothing, and extend the rest at the rate seen."""
    started, plan, samples = time.perf_counter(), job.plan, []
    with engine(_Sampler(job), plan.tasks) as results:
        from synthgen.energy.meter import Meter  # loads while the engine's workers start

        with Meter("estimate") as meter:
            job.warm_up()
            deadline = time.perf_counter() + SAMPLE_SECONDS
            for sample in results:
                samples.append(sample)
                if time.perf_counter() > deadline:
                    break
    spent = start_up_seconds + time.perf_counter() - started
    rows, size, busy = map(sum, zip(*samples, strict=True))
    rounds = ceil_div(plan.tasks, engine.workers)  # in the last round some workers may be idle
    seconds = spent + (plan.rows - rows) * (busy / rows) * (rounds / plan.tasks)
    reading = meter.reading
    kwh = reading.kwh * seconds / reading.metered_seconds if reading.metered_seconds else 0.0
    return Estimate(plan.rows, plan.shards, round(plan.rows * size / rows), seconds, kwh, reading.source)
