"""Scenarios as markets, read from a dataset or drawn from a model with nothing written."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from synthgen.backtest.market import Market, bars_per_year
from synthgen.dataset.job import Job
from synthgen.dataset.tiles import by_block


@dataclass(frozen=True)
class Scenarios:
    source: Job

    def markets(self, scenarios: range, closes_only: bool) -> Iterator[Market]:
        job = self.source
        for _, block in by_block(scenarios, job.plan.block, job.plan.scenarios):
            tiles = list(job.batches(block))
            close = np.concatenate([t["close"].to_numpy().reshape(len(block), job.plan.symbols, -1) for t in tiles], 2)
            times = job.model.calendar.stamps(job.model.last_time, 0, job.plan.bars)
            for x in close:
                yield Market(job.model.symbols, times, {"close": x.T}, bars_per_year(job.model.calendar))
