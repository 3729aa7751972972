"""The stages that fit the neural market: likelihood, shocks, an adversary if asked for, and calibration."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from synthgen.influence.graph import InfluenceGraph
from synthgen.market.history import History
from synthgen.models import likelihood
from synthgen.models.calibration import calibrate
from synthgen.models.neural import NeuralDynamics
from synthgen.models.quantiles import centred
from synthgen.models.replay import Replay
from synthgen.models.seasons import mean_of
from synthgen.models.shocks import fit_shocks, sample
from synthgen.models.standard import Bars, fit_scales
from synthgen.models.step import to_numpy
from synthgen.sampling.parameters import BODY, GAP, MARKET_SHARE, Network, Process, Scales
from synthgen.sampling.sampler import Growth

FEWEST_OPENINGS, MOST_THREADS = 5, 8


def learn(
    history: History,
    bars: Bars,
    graph: InfluenceGraph,
    seed: int,
    effort: float,
    progress: Callable[[str, int, int], None],
    adversarial: bool,
) -> tuple[NeuralDynamics, Growth]:
    with _seeded_threads(seed) as pool:
        rng, scales = np.random.default_rng(seed), fit_scales(bars, history)
        replay = Replay(bars, scales)
        weights, _ = likelihood.train(replay, graph, effort, partial(progress, "training"))
        dynamics, share = complete(likelihood.settle(weights.network(), replay), scales, replay, rng)
        dynamics = calibrate(dynamics, history, bars, pool, effort, partial(progress, "calibration"))
        ordinary, moving = centred(dynamics.process.ordinary, sample(dynamics.process.ordinary, share, rng))
        opening, _ = centred(dynamics.process.opening, sample(dynamics.process.opening, share, rng))
    dynamics = dynamics._replace(process=dynamics.process._replace(ordinary=ordinary, opening=opening))
    whole = bars.moves[..., GAP] + bars.moves[..., BODY]
    return dynamics, Growth(mean_of(whole), mean_of(whole**2), moving)


@contextmanager
def _seeded_threads(seed: int) -> Iterator[Executor]:
    """Trials share the cores. torch and BLAS keep to one each: their products are small, and their sums then
    do not depend on the number of cores."""
    threads = torch.get_num_threads()
    with torch.random.fork_rng([]), ThreadPoolExecutor(min(threads, MOST_THREADS)) as pool, threadpool_limits(1):
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        try:
            yield pool
        finally:
            torch.set_num_threads(threads)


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
