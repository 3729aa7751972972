"""A fitted market, and the three ways to draw from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from synthgen.api.frames import to_frame
from synthgen.api.inputs import Bars, as_history
from synthgen.dataset.estimate import Estimate, estimate
from synthgen.dataset.job import Job
from synthgen.dataset.plan import SHARD_ROWS
from synthgen.dataset.reader import Dataset
from synthgen.dataset.resample import Interval, resample
from synthgen.dataset.writer import write_dataset
from synthgen.engines import open_engine
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.options import ReadOptions
from synthgen.models.fitted import FittedModel
from synthgen.progress import Progress
from synthgen.sampling.controls import Controls
from synthgen.security.audit import audited
from synthgen.security.keys import DataKey, Signer

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Model:
    """`generate`, `write` and `stream` give the same bars for the same arguments."""

    fitted: FittedModel

    def __repr__(self) -> str:
        return f"<Model {self.kind}: {len(self.symbols):,} symbols, digest {self.fitted.digest[:12]}>"

    @property
    def kind(self) -> str:
        return self.fitted.kind

    @property
    def symbols(self) -> tuple[str, ...]:
        return self.fitted.symbols

    @property
    def graph(self) -> InfluenceGraph:
        return self.fitted.graph

    @property
    def notes(self) -> tuple[str, ...]:
        """What was repaired, assumed or left out of the history."""
        return self.fitted.notes

    @property
    def fit_energy(self) -> Mapping[str, Any]:
        return self.fitted.energy

    def save(self, folder: str | Path, encrypt: DataKey | str | Path | None = None) -> None:
        self.fitted.save(folder, encrypt)

    def started_from(
        self, history: Bars, start: str | date | None = None, options: ReadOptions | None = None
    ) -> "Model":
        """The same model, whose scenarios continue this history from `start`, or from its end."""
        return replace(self, fitted=self.fitted.started_from(as_history(history, options), start))

    def grown(self, symbols: int, seed: int = 0) -> "Model":
        """A market of that many invented symbols, on a new graph like the real one."""
        return replace(self, fitted=self.fitted.grown(symbols, seed))

    def generate(self, scenarios: int, bars: int, seed: int = 0, controls: Controls | None = None) -> "pd.DataFrame":
        """Long-form bars in memory, ordered by scenario, symbol and time."""
        with audited("draw", self, scenarios=scenarios, bars=bars, seed=seed):
            job = Job.of(self.fitted, scenarios, bars, seed, controls)
            return to_frame(job.batches(), job.plan.rows)

    def stream(
        self, scenarios: int, bars: int, seed: int = 0, controls: Controls | None = None, *, interval: str | None = None
    ) -> pa.RecordBatchReader:
        """Arrow batches of up to about a million rows, drawn as they are read. Each series arrives in time order."""
        with audited("stream", self, scenarios=scenarios, bars=bars, seed=seed):
            tiles = Job.of(self.fitted, scenarios, bars, seed, controls).batches()
        if interval:
            tiles = resample(tiles, Interval.parse(interval, self.fitted.calendar))
        return pa.RecordBatchReader.from_batches(self.fitted.schema, tiles)

    def write(
        self,
        folder: str | Path,
        scenarios: int,
        bars: int,
        seed: int = 0,
        controls: Controls | None = None,
        *,
        workers: int | None = None,
        engine: str = "local",
        device: str = "cpu",
        layout: str = "plain",
        indicators: Sequence[str] = (),
        sign: str | Path | None = None,
        encrypt: str | Path | None = None,
        shard_rows: int = SHARD_ROWS,
        progress: Progress | None = None,
    ) -> Dataset:
        """Write sharded Parquet on all cores. Called again, it resumes or repairs the dataset."""
        with audited("generate", folder):
            runner, signer = open_engine(engine, workers), Signer.optional(sign)
            job = Job.of(
                *(self.fitted, scenarios, bars, seed, controls, shard_rows),
                device=device,
                indicators=indicators,
                layout=layout,
                key=encrypt,
            )
            return write_dataset(job, folder, runner, progress, signer).dataset

    def estimate(
        self,
        scenarios: int,
        bars: int,
        *,
        workers: int | None = None,
        engine: str = "local",
        device: str = "cpu",
        layout: str = "plain",
        indicators: Sequence[str] = (),
    ) -> Estimate:
        """The rows, bytes, seconds and kWh that `write` would take, from a sample of a few seconds."""
        job = Job.of(self.fitted, scenarios, bars, device=device, indicators=indicators, layout=layout)
        return estimate(job, open_engine(engine, workers))
