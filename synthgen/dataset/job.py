"""What a dataset is made from."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import pyarrow as pa

from synthgen.dataset.compact import LAYOUTS, with_prices
from synthgen.dataset.manifest import FORMAT_VERSION
from synthgen.dataset.plan import BARS, SHARD_ROWS, Plan
from synthgen.dataset.tiles import by_block, select
from synthgen.errors import SynthgenError
from synthgen.models.fitted import FittedModel
from synthgen.sampling import layout as tiling
from synthgen.sampling.controls import Controls
from synthgen.sampling.devices import check_device
from synthgen.sampling.tables import Table, Tile
from synthgen.security.keys import DataKey

Draw = tuple[pa.RecordBatch, dict[str, pa.RecordBatch]]  # a tile of bars, and the rows that other tables add to it


@dataclass(frozen=True)
class Job:
    """Each shard is a pure function of a job and the shard's number."""

    model: FittedModel
    plan: Plan
    seed: int
    controls: Controls
    device: str = "cpu"
    indicators: tuple[str, ...] = ()
    layout: str = "plain"
    key: DataKey | None = None

    @classmethod
    def of(
        cls,
        model: FittedModel,
        scenarios: int,
        bars: int,
        seed: int = 0,
        controls: Controls | None = None,
        shard_rows: int = SHARD_ROWS,
        *,
        device: str = "cpu",
        indicators: Sequence[str] = (),
        layout: str = "plain",
        key: DataKey | str | Path | None = None,
    ) -> "Job":
        """Refuses what cannot be made, before anything is written."""
        for name, number in {"scenarios": scenarios, "bars": bars, "seed": seed}.items():
            if not isinstance(number, Real) or number % 1:
                raise SynthgenError(f"Cannot use {name}={number!r}. Give a whole number.")
        symbols, controls = len(model.symbols), controls or Controls()
        plan = Plan(int(scenarios), int(bars), symbols, tiling.BLOCK, tiling.chunk_bars(symbols), int(shard_rows))
        plan = replace(plan, block=model.block(plan.bars, controls, plan.shard_rows))
        if not 0 <= seed < 2**63:
            raise SynthgenError(f"Cannot use {seed} as a seed. Give a whole number from 0 to 2**63 - 1.")
        if layout not in LAYOUTS:
            raise SynthgenError(f"There is no layout named {layout!r}. Choose one of {', '.join(LAYOUTS)}.")
        check_device(device, neural=model.kind != "hawkes")
        model.check(plan.bars, controls)
        job = cls(model, plan, int(seed), controls, device, tuple(indicators), layout, DataKey.optional(key))
        job.schemas  # noqa: B018 (it refuses an unknown indicator)
        return job

    def resized(self, scenarios: int) -> "Job":
        return replace(self, plan=replace(self.plan, scenarios=scenarios))

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Those beside the bars."""
        if not (self.model.attachments or self.indicators):
            return {}
        from synthgen.knowledge import tables as knowledge
        from synthgen.news import tables as news

        return knowledge.tables_of(self.model, self.indicators, self.controls) | news.tables_of(self.model)

    @cached_property
    def schemas(self) -> dict[str, pa.Schema]:
        """Of every table, as it is stored."""
        bars = self.model.tick_schema if self.layout == "compact" else self.model.schema
        return {BARS: bars} | {name: table.schema for name, table in self.tables.items()}

    def identity(self, discreet: bool = True) -> dict[str, Any]:
        """The manifest's fields that decide the data and its files, as they read back from JSON."""
        controls: Any = self.controls.to_dict()
        if self.key and discreet:  # shocks name symbols
            controls = self.key.tag(json.dumps(controls, sort_keys=True).encode())
        fields = {
            "format_version": FORMAT_VERSION,
            "model_digest": self.model.digest,
            "sampler_version": tiling.SAMPLER_VERSION,
            "device": self.device,
            "seed": self.seed,
            "encrypted_for": self.key.fingerprint if self.key else None,
            "controls": controls,
            "layout": self.layout,
            "indicators": self.indicators,
            "tables": list(self.schemas),
            "plan": asdict(self.plan),
        }
        return json.loads(json.dumps(fields))

    def draws(self, scenarios: range) -> Iterator[Draw]:
        """For each block in turn, its tiles in time order. The bars are in the job's layout."""
        tiles, plan = self._tiles(scenarios, self.layout == "compact"), self.plan
        for first in range(0, len(scenarios), plan.block):
            block = scenarios[first : first + plan.block]
            runs = {name: table.start(block, self.seed) for name, table in self.tables.items()}
            for bar in range(0, plan.bars, plan.chunk_bars):
                batch, left = next(tiles), plan.bars - bar
                priced = with_prices(batch) if runs else batch
                tile = Tile(priced, block, bar, min(plan.chunk_bars, left), left <= plan.chunk_bars)
                yield batch, {name: run(tile) for name, run in runs.items()}

    def warm_up(self) -> None:
        """Draw a little, which compiles the kernels if numba's cache lacks them."""
        alone = tiling.lanes_for(self.plan.scenarios, self.plan.bars * self.plan.symbols) == 1
        plan = replace(self.plan, scenarios=1, bars=self.plan.bars if alone else 1)
        next(replace(self, plan=plan, controls=Controls()).draws(range(1)))

    def batches(self, scenarios: Sequence[int] | None = None) -> Iterator[pa.RecordBatch]:
        """The tiles of bars that the dataset would hold, without the disk."""
        if scenarios is None or scenarios == range(self.plan.scenarios):
            return self._tiles(range(self.plan.scenarios))
        return (
            select(tile, chosen, self.plan.bars)
            for block, chosen in by_block(scenarios, self.plan.block, self.plan.scenarios)
            for tile in self._tiles(range(block * self.plan.block, chosen[-1] + 1))
        )

    def _tiles(self, scenarios: range, in_ticks: bool = False) -> Iterator[pa.RecordBatch]:
        plan, run = self.plan, (self.seed, self.controls, in_ticks, self.device)
        return self.model.batches(scenarios, plan.bars, *run, out_of=plan.scenarios, block=plan.block)
