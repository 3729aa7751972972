"""The stages that fit the neural market: likelihood, shocks, an adversary if asked for, and calibration."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from synthgen.influence.graph import InfluenceGraph
from synthgen.market.history import History
from synthgen.models import likelihood
from synthgen.models.neural import NeuralDynamics
from synthgen.models.replay import Replay
from synthgen.models.seasons import mean_of
from synthgen.models.shocks import fit_shocks
from synthgen.models.standard import Bars, fit_scales
from synthgen.models.step import to_numpy
from synthgen.sampling.parameters import BODY, GAP, MARKET_SHARE, Network, Process, Scales
from synthgen.sampling.pricing import Quotes
from synthgen.sampling.sampler import Growth

FEWEST_OPENINGS = 5


def learn(
    history: History,
    bars: Bars,
    graph: InfluenceGraph,
    quotes: Quotes,
    seed: int,
    effort: float,
    progress: Callable[[str, int, int], None],
    adversarial: bool,
) -> tuple[NeuralDynamics, Growth]:
    rng, scales = np.random.default_rng(seed), fit_scales(bars, history)
    replay = Replay(bars, scales)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        weights, _ = likelihood.train(replay, graph, effort, partial(progress, "training"))
        dynamics, share = complete(likelihood.settle(weights.network(), replay), scales, replay, rng)
    whole = bars.moves[..., GAP] + bars.moves[..., BODY]
    return dynamics, Growth(mean_of(whole), mean_of(whole**2), np.ones(whole.shape[1]))


def complete(
    network: Network, scales: Scales, replay: Replay, rng: np.random.Generator
) -> tuple[NeuralDynamics, np.ndarray]:
    """Add the shocks that the network leaves in history. Also gives its log market shares there."""
    outputs, state = replay.run(network)
    values, share = replay.shocks(outputs).numpy(), outputs[..., MARKET_SHARE].numpy()
    attended, opens = replay.present.any(1).numpy(), replay.opening[:, 0].numpy()
    kinds = [rows for rows in (attended & ~opens, attended & opens) if rows.sum() >= FEWEST_OPENINGS]
    shocks = [fit_shocks(values[rows], share[rows], rng) for rows in kinds]
    return NeuralDynamics(Process(to_numpy(network), shocks[0], shocks[-1], scales), to_numpy(state)), share
