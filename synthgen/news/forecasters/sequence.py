"""Forecasters whose network reads a vector for each of the last bars."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from synthgen.news.forecasters.direction import DirectionForecaster
from synthgen.news.forecasters.evidence import Evidence
from synthgen.news.training import batches, seeded, train

EPOCHS = 30


class SequenceForecaster(DirectionForecaster):
    bars: int  # that the network sees

    @abstractmethod
    def _vectors(self, evidence: Evidence) -> np.ndarray:
        """(bars, series, features)"""

    @abstractmethod
    def _prepare(self, past: Evidence) -> nn.Module:
        """Learns what `_vectors` needs, and makes a network from (cells, bars, features) to log odds."""

    def _learn(self, past: Evidence, cells: np.ndarray, rose: np.ndarray) -> None:
        with seeded(self.seed):
            self.network = self._prepare(past)
            vectors, labels = self._vectors(past), torch.from_numpy(rose).float()
            self.scale = vectors.reshape(-1, vectors.shape[-1])[cells].std(0) + 1e-6

            def loss(batch: np.ndarray) -> Tensor:
                return nn.functional.binary_cross_entropy_with_logits(self._odds(vectors, cells[batch]), labels[batch])

            train(self.network, loss, len(cells), EPOCHS)

    def _lean(self, evidence: Evidence, cells: np.ndarray) -> np.ndarray:
        vectors = self._vectors(evidence)
        with torch.no_grad():
            return np.tanh(torch.cat([self._odds(vectors, batch) for batch in batches(cells)]).numpy() / 2)

    def _odds(self, vectors: np.ndarray, cells: np.ndarray) -> Tensor:
        """Bars before the first count as zeros."""
        bar, series = np.divmod(cells, vectors.shape[1])
        rows = bar[:, None] + np.arange(1 - self.bars, 1)
        recent = vectors[rows.clip(0), series[:, None]] * (rows >= 0)[..., None] / self.scale
        return self.network(torch.from_numpy(recent).float())[:, 0]
