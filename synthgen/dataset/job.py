"""What a dataset is made from."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

import pyarrow as pa

from synthgen.dataset.manifest import FORMAT_VERSION
from synthgen.dataset.plan import SHARD_ROWS, Plan
from synthgen.dataset.tiles import by_block, select
from synthgen.errors import SynthgenError
from synthgen.models.fitted import FittedModel
from synthgen.sampling import layout
from synthgen.sampling.controls import Controls


@dataclass(frozen=True)
class Job:
    """Each shard is a pure function of a job and the shard's number."""

    model: FittedModel
    plan: Plan
    seed: int
    controls: Controls

    @classmethod
    def of(
        cls,
        model: FittedModel,
        scenarios: int,
        bars: int,
        seed: int = 0,
        controls: Controls | None = None,
        shard_rows: int = SHARD_ROWS,
    ) -> "Job":
        """Refuses what cannot be made, before anything is written."""
        for name, number in {"scenarios": scenarios, "bars": bars, "seed": seed}.items():
            if not isinstance(number, Real) or number % 1:
                raise SynthgenError(f"Cannot use {name}={number!r}. Give a whole number.")
        symbols, controls = len(model.symbols), controls or Controls()
        plan = Plan(int(scenarios), int(bars), symbols, layout.BLOCK, layout.chunk_bars(symbols), int(shard_rows))
        if not 0 <= seed < 2**63:
            raise SynthgenError(f"Cannot use {seed} as a seed. Give a whole number from 0 to 2**63 - 1.")
        model.check(plan.bars, controls)
        return cls(model, plan, int(seed), controls)

    def identity(self) -> dict[str, Any]:
        """The manifest's fields that decide the bars and their files, as they read back from JSON."""
        fields = {
            "format_version": FORMAT_VERSION,
            "model_digest": self.model.digest,
            "sampler_version": layout.SAMPLER_VERSION,
            "device": "cpu",
            "seed": self.seed,
            "controls": self.controls.to_dict(),
            "plan": asdict(self.plan),
        }
        return json.loads(json.dumps(fields))

    def task_tiles(self, task: int) -> Iterator[pa.RecordBatch]:
        return self.model.batches(self.plan.scenarios_of(task), self.plan.bars, self.seed, self.controls)

    def warm_up(self) -> None:
        """Draw one bar, which compiles the kernel if numba's cache lacks it."""
        next(self.model.batches(range(1), 1, self.seed))

    def batches(self, scenarios: Sequence[int] | None = None) -> Iterator[pa.RecordBatch]:
        """The tiles that the dataset would hold, without the disk."""
        if scenarios is None or scenarios == range(self.plan.scenarios):
            return self.model.batches(range(self.plan.scenarios), self.plan.bars, self.seed, self.controls)
        return (
            select(tile, chosen, self.plan.bars)
            for block, chosen in by_block(scenarios, self.plan.block, self.plan.scenarios)
            for tile in self.model.batches(
                range(block * self.plan.block, chosen[-1] + 1), self.plan.bars, self.seed, self.controls
            )
        )
