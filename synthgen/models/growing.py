"""A market of any size, whose invented symbols each take after a real one."""

from dataclasses import replace

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.influence import grow_graph
from synthgen.influence.graph import InfluenceGraph
from synthgen.models.fitted import FittedModel
from synthgen.models.neural import NeuralDynamics, bounded
from synthgen.sampling.parameters import CHANNEL, Network, Shocks
from synthgen.sampling.pricing import Quotes
from synthgen.sampling.sampler import Growth

MOST_SYMBOLS = 20_000
# How far a new symbol strays from its template: the deviation of each parameter's log.
VOLATILITY_SPREAD, LOADING_SPREAD, RESPONSE_SPREAD, LEVEL_SPREAD = 0.1, 0.15, 0.02, 0.3
MOST_ALIKE = 0.8  # the correlation of two symbols' shocks, even where their template is all market


def grow(model: FittedModel, size: int, seed: int) -> FittedModel:
    dynamics = model.dynamics
    if not isinstance(dynamics, NeuralDynamics):
        raise SynthgenError(f"A {model.kind} model cannot invent symbols. Fit a gnn-lstm or a gan.")
    if size > MOST_SYMBOLS:
        raise SynthgenError(f"{size:,} symbols are too many. Ask for at most {MOST_SYMBOLS:,}.")
    graph, templates = grow_graph(model.graph, size, seed)
    rng, (network, ordinary, opening, scales) = (
        np.random.default_rng(seed),
        (copies := dynamics.take(templates)).process,
    )

    def factors(spread: float, *shape: int) -> np.ndarray:
        return rng.lognormal(0, spread, (size, *shape)).astype(np.float32)

    def varied(shocks: Shocks) -> Shocks:
        """The market's loading varies less than the others, which tell the copies of one template apart."""
        change = factors(LOADING_SPREAD, 1, shocks.loadings.shape[2])
        change[..., 0] **= 0.3
        return shocks._replace(loadings=bounded(shocks.loadings * change, MOST_ALIKE), kinship=0 * shocks.kinship)

    volatility, price = factors(VOLATILITY_SPREAD, 1), factors(LEVEL_SPREAD)
    scales.by_kind[..., :CHANNEL] *= volatility
    network = _rewired(network, dynamics.process.network, graph, templates)
    network = network._replace(head=network.head * factors(RESPONSE_SPREAD, 1, network.head.shape[2]))
    process = copies.process._replace(network=network, ordinary=varied(ordinary), opening=varied(opening))

    quotes, growth = Quotes(*(x[templates] for x in model.quotes)), Growth(*(x[templates] for x in model.growth))
    quotes = quotes._replace(close=quotes.close * price, level=quotes.level * factors(LEVEL_SPREAD, 1))
    growth = growth._replace(variance=growth.variance * volatility[:, 0] ** 2)
    return replace(model, graph=graph, quotes=quotes, growth=growth, dynamics=copies._replace(process=process))


def _rewired(network: Network, real: Network, graph: InfluenceGraph, templates: np.ndarray) -> Network:
    """Each new edge takes the attention that the network learned between its templates, if any."""
    logits = dict(zip(zip(real.edge_source, real.edge_target, strict=True), real.edge_logit, strict=True))
    pairs = [*zip(templates[graph.source], templates[graph.target], strict=True)]
    kept = [edge for edge in np.argsort(graph.target, kind="stable") if pairs[edge] in logits]
    logit = np.array([logits[pairs[edge]] for edge in kept], np.float32)
    return network._replace(edge_source=graph.source[kept], edge_target=graph.target[kept], edge_logit=logit)
