"""The stages that fit the neural market: likelihood, shocks, an adversary if asked for, and calibration."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from synthgen.influence.graph import InfluenceGraph
from synthgen.market.history import History
from synthgen.models import likelihood
from synthgen.models.adversary import sharpen
from synthgen.models.calibration import calibrate, level
from synthgen.models.neural import NeuralDynamics
from synthgen.models.quantiles import centred
from synthgen.models.replay import Replay
from synthgen.models.shocks import fit_shocks, sample
from synthgen.models.standard import Bars, fit_scales
from synthgen.models.statistics import Statistic
from synthgen.models.step import computing_on, one_thread, to_numpy
from synthgen.progress import Progress
from synthgen.sampling.parameters import MARKET_SHARE, Network, Process, Scales
from synthgen.sampling.sampler import Growth

FEWEST_OPENINGS, MOST_THREADS = 5, 8


def learn(
    history: History,
    bars: Bars,
    graph: InfluenceGraph,
    seed: int,
    effort: float,
    progress: Progress,
    adversarial: bool,
    device: str = "cpu",
    further: Sequence[Statistic] = (),
) -> tuple[NeuralDynamics, Growth]:
    with (
        ThreadPoolExecutor(min(torch.get_num_threads(), MOST_THREADS)) as pool,
        one_thread(),
        torch.random.fork_rng([]),
    ):
        torch.manual_seed(seed)
        rng, scales = np.random.default_rng(seed), fit_scales(bars, history)
        with computing_on(device):
            replay = Replay(bars, scales)
            weights, loading = likelihood.train(replay, graph, effort, partial(progress, "training"))
            network = likelihood.settle(weights.network(), replay)
        dynamics, share = complete(network, scales, replay, rng)
        if adversarial:
            with computing_on(device):
                network = sharpen(weights, loading, dynamics.process, replay, effort, partial(progress, "adversary"))
            dynamics = NeuralDynamics(
                dynamics.process._replace(network=to_numpy(network)), to_numpy(replay.run(network)[1])
            )
        dynamics = calibrate(dynamics, history, bars, pool, effort, partial(progress, "calibration"), further)
        ordinary, moving = centred(dynamics.process.ordinary, sample(dynamics.process.ordinary, share, rng))
        opening, _ = centred(dynamics.process.opening, sample(dynamics.process.opening, share, rng))
        dynamics = dynamics._replace(process=dynamics.process._replace(ordinary=ordinary, opening=opening))
        dynamics, variance = level(dynamics, history, bars, pool, effort)
    return dynamics, Growth(bars.mean_return, variance, moving)


def complete(
    network: Network, scales: Scales, replay: Replay, rng: np.random.Generator
) -> tuple[NeuralDynamics, np.ndarray]:
    """Add the shocks that the network leaves in history. Also gives its log market shares there."""
    outputs, state = replay.run(network)
    values, share = to_numpy(replay.shocks(outputs)), to_numpy(outputs[..., MARKET_SHARE])
    attended, opens = to_numpy(replay.present.any(1)), to_numpy(replay.opening[:, 0])
    kinds = [rows for rows in (attended & ~opens, attended & opens) if rows.sum() >= FEWEST_OPENINGS]
    shocks = [fit_shocks(values[rows], share[rows], rng) for rows in kinds]
    return NeuralDynamics(Process(to_numpy(network), shocks[0], shocks[-1], scales), to_numpy(state)), share
