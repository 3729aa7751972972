"""The dynamics that the `gnn-lstm` and `gan` models share."""

from typing import NamedTuple

import numpy as np

from synthgen.sampling.kernel import NeuralRun
from synthgen.sampling.parameters import BODY, OWN_ROW, Process, Shocks, State

MOST_EXPLAINED = 0.99  # of a shock's variance, by the factors


def scale_loadings(shocks: Shocks, fields: slice, multiple: float) -> Shocks:
    loadings = shocks.loadings.copy()
    loadings[:, fields] *= multiple
    return shocks._replace(loadings=bounded(loadings))


def bounded(loadings: np.ndarray) -> np.ndarray:
    explained = np.square(loadings).sum(-1, keepdims=True)
    return (loadings * np.sqrt(MOST_EXPLAINED / np.maximum(explained, MOST_EXPLAINED))).astype(np.float32)


class NeuralDynamics(NamedTuple):
    process: Process
    state: State

    @property
    def noise_width(self) -> int:
        return OWN_ROW + len(self.state.hidden)

    def correlated(self, multiple: float) -> "NeuralDynamics":
        def scale(shocks: Shocks) -> Shocks:
            shocks = shocks._replace(kinship=shocks.kinship * np.float32(min(multiple, 1)))
            return scale_loadings(shocks, slice(BODY + 1), multiple**0.5)

        ordinary, opening = scale(self.process.ordinary), scale(self.process.opening)
        return self._replace(process=self.process._replace(ordinary=ordinary, opening=opening))

    def start(self) -> NeuralRun:
        return NeuralRun(self.process, self.state)
