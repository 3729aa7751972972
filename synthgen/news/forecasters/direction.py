"""What the forecasters that classify up and down have in common."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.news.forecasters.evidence import Evidence

FEWEST = 50  # examples


class DirectionForecaster(ABC):
    """Forecasts after each bar that has news. Cells are flat indices into the evidence's arrays, in time order."""

    reads_text = True

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, past: Evidence) -> Self:
        cells = np.flatnonzero((past.count > 0) & (np.abs(past.outcomes) > 0))
        rose = past.outcomes.flat[cells] > 0
        if len(cells) < FEWEST or not 0.1 < rose.mean() < 0.9:
            raise SynthgenError(
                f"A forecaster needs {FEWEST} bars with news, with both rises and falls after them, and the training "
                f"part has {len(cells):,}. Give a longer history, or more news."
            )
        self._learn(past, cells, rose)
        return self

    def predict(self, evidence: Evidence) -> np.ndarray:
        lean, cells = np.full(evidence.close.shape, np.nan), np.flatnonzero(evidence.count > 0)
        if len(cells):
            lean.flat[cells] = self._lean(evidence, cells)
        return lean * evidence.usual_size

    @abstractmethod
    def _learn(self, past: Evidence, cells: np.ndarray, rose: np.ndarray) -> None: ...

    @abstractmethod
    def _lean(self, evidence: Evidence, cells: np.ndarray) -> np.ndarray:
        """The chance of a rise, less that of a fall."""
