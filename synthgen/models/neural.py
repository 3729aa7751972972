"""The dynamics that the `gnn-lstm` and `gan` models share."""

from typing import Any, NamedTuple

import numpy as np

from synthgen.sampling.course import Run
from synthgen.sampling.kernel import NeuralRun
from synthgen.sampling.parameters import BODY, OWN_ROW, Process, Scales, Shocks, State

MOST_EXPLAINED = 0.99  # of a shock's variance, by the factors


def bounded(loadings: np.ndarray, most: float = MOST_EXPLAINED) -> np.ndarray:
    explained = np.square(loadings).sum(-1, keepdims=True)
    return (loadings * np.sqrt(most / np.maximum(explained, most))).astype(np.float32)


class NeuralDynamics(NamedTuple):
    process: Process
    state: State

    @property
    def noise_width(self) -> int:
        return OWN_ROW + len(self.state.hidden)

    def correlated(self, multiple: float) -> "NeuralDynamics":
        def scale(shocks: Shocks) -> Shocks:
            loadings = shocks.loadings.copy()
            loadings[:, : BODY + 1] *= multiple**0.5
            return shocks._replace(loadings=bounded(loadings), kinship=shocks.kinship * np.float32(min(multiple, 1)))

        ordinary, opening = scale(self.process.ordinary), scale(self.process.opening)
        return self._replace(process=self.process._replace(ordinary=ordinary, opening=opening))

    def take(self, symbols: np.ndarray) -> "NeuralDynamics":
        """The market of these symbols alone. Where they ascend, it keeps the edges that stay inside it."""
        place = np.full(len(self.state.hidden), -1)
        place[symbols] = np.arange(len(symbols))

        def rows(part: Any, *names: str, taken: np.ndarray = symbols) -> Any:
            return part._replace(**{name: getattr(part, name)[taken] for name in names})

        def shocks_of(shocks: Shocks) -> Shocks:
            used, like = np.unique(shocks.like[symbols], return_inverse=True)
            shocks = rows(shocks, "loadings", "partner", "kinship", "links", "unlinked")
            partner = place[shocks.partner]
            shocks = shocks._replace(like=like, partner=partner.clip(0), kinship=shocks.kinship * (partner >= 0))
            return rows(shocks, "own", "quantiles", "stillness", taken=used)

        network, ordinary, opening, scales = self.process
        source, target = place[network.edge_source], place[network.edge_target]
        kept = (source >= 0) & (target >= 0)
        network = rows(network, "reach", "embedding", "head", "market_head", "bias", "bounds")
        network = network._replace(
            edge_source=source[kept], edge_target=target[kept], edge_logit=network.edge_logit[kept]
        )
        scales = Scales(*(x.take(symbols, int(name.startswith("by_"))) for name, x in scales._asdict().items()))
        return NeuralDynamics(
            Process(network, shocks_of(ordinary), shocks_of(opening), scales), rows(self.state, *State._fields)
        )

    def start(self, scenarios: int, lanes: int) -> NeuralRun:
        return NeuralRun(self.process, self.state, scenarios, lanes)

    def start_on(self, device: str) -> Run:
        from synthgen.models.running import TorchRun  # torch takes seconds to import

        return TorchRun(self.process, self.state, device)
