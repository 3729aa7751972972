"""Tables that are drawn beside the bars, from the bars."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Tile:
    """One run of bars for every symbol in a block of scenarios."""

    batch: pa.RecordBatch
    scenarios: range
    first_bar: int
    bars: int
    last: bool  # the block ends here

    @property
    def stamps(self) -> np.ndarray:
        """In UTC where the bars have a zone."""
        return self.batch["timestamp"][: self.bars].view(pa.int64()).to_tensor().to_numpy().view("M8[us]")

    def column(self, name: str) -> np.ndarray:
        """Read-only, as (scenarios, symbols, bars). An Arrow array's own `to_numpy` would import pandas."""
        return self.batch[name].to_tensor().to_numpy().reshape(len(self.scenarios), -1, self.bars)


class Table(Protocol):
    @property
    def schema(self) -> pa.Schema: ...

    def start(self, block: range, seed: int) -> Callable[[Tile], pa.RecordBatch]:
        """What it returns takes the block's tiles in time order, and gives the rows known so far, each once.

        A scenario's rows depend on the seed and its own number and bars, never on its neighbours in the block.
        """
