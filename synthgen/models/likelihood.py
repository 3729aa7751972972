"""Trains the network on history, one bar ahead."""

from collections.abc import Callable

import torch
from torch import Tensor

from synthgen.influence.graph import InfluenceGraph
from synthgen.models.network import describe, predict
from synthgen.models.replay import STRIDE, Replay
from synthgen.models.step import log_scales
from synthgen.models.weights import Weights
from synthgen.sampling import parameters as at
from synthgen.sampling.parameters import BODY, CHANNEL, SPLIT, Network

STEPS, ROWS_A_STEP, WINDOW, LEARNING_RATE = 400, 10_000, 48, 0.02
# One bar ahead, the slowest averages look all but permanent; running free, that would magnify every small bias.
LONGEST_MEMORY = 0.9
JOINT_WEIGHT = 2  # the other terms count the market's news once for every symbol
FIELD_WEIGHTS = (0.5, 0.5, 3.0)  # gap, return and wicks: the less noisy a size, the more it says


def loss(replay: Replay, times: Tensor, outputs: Tensor, loading: Tensor) -> Tensor:
    """Minus the log quasi-likelihood of each bar at `times`, summed over symbols.

    Sizes are taken as exponential, which learns their mean however heavy their tails, and channels as hyperbolic.
    A one-factor Gaussian copula on returns teaches the market's share. The true shapes come later, from the shocks.
    """
    present, logs = replay.present[times], log_scales(outputs, replay.opening[times])
    sizes = replay.sizes[times][..., :SPLIT].nan_to_num() + 0.02
    ratios = sizes * (-logs[..., :SPLIT]).exp()
    prices = (logs[..., :SPLIT] + ratios.clamp(max=6) + 6 * (ratios / 6).clamp(min=1).log()) @ torch.tensor(
        FIELD_WEIGHTS
    )

    levels = replay.standard[times][..., CHANNEL:]
    errors = (levels.nan_to_num() - outputs[..., at.EXPECTED :: 2]) * (-logs[..., CHANNEL:]).exp()
    channels = ((logs[..., CHANNEL:] + (0.25 + 4 * errors**2).sqrt()) * levels.isfinite()).sum(-1)

    # Returns together: squashed to near-normal scores, which share one factor.
    surprise = (replay.move[times].nan_to_num() - outputs[..., at.MEAN]) * (-logs[..., BODY]).exp() / 2.5
    score, squashing = 2.3 * surprise.asinh() * present, logs[..., BODY] + surprise.square().log1p() / 2
    market = loading * outputs[..., at.MARKET_SHARE].exp() * present  # over the deviation of the rest
    spread, crowd = (1 + market**2).sqrt(), market.square().sum(-1)
    explained = (market * score * spread).sum(-1) ** 2 / (1 + crowd)
    each = prices + channels + JOINT_WEIGHT * ((score * spread) ** 2 / 2 - spread.log() + squashing)
    return (each * present).sum(-1) + JOINT_WEIGHT * (crowd.log1p() - explained) / 2


def train(
    replay: Replay,
    graph: InfluenceGraph,
    effort: float,
    report: Callable[[int, int], None],
    stop: int | None = None,
    **parts: bool,
) -> tuple[Weights, Tensor]:
    """The weights that fit the bars before `stop`, and each symbol's loading on the market."""
    bars, symbols = stop or len(replay), len(graph.symbols)
    spread = describe(replay.stored).flatten(0, 1).std(0).nan_to_num().clamp(min=0.05)
    weights = Weights(graph, spread, **parts)
    loading = torch.nn.Parameter(torch.full((symbols,), 0.7))
    steps, window = max(int(STEPS * effort), 20), min(WINDOW, bars)
    windows = max(min(ROWS_A_STEP // (window * symbols), bars // STRIDE), 1)
    optimiser = torch.optim.Adam([*weights.parameters(), loading], LEARNING_RATE, betas=(0.9, 0.99), foreach=True)
    rows = replay.present[:bars].sum()
    for done in range(steps):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((done + 1) / 10, 2 * (1 - done / steps), 1)
        times = replay.windows(window, windows, bars)
        blank = torch.zeros(windows, symbols, at.HIDDEN)
        outputs, _, _ = predict(weights.network(), describe(replay.averages(times)), blank, blank)
        fit = loss(replay, times, outputs, loading).sum() / (times.numel() * rows / bars)
        optimiser.zero_grad()
        (fit + weights.penalty() / rows).backward()
        torch.nn.utils.clip_grad_norm_(weights.parameters(), 1.0, foreach=True)
        optimiser.step()
        report(done + 1, steps)
    return weights, loading.detach()


@torch.no_grad()
def settle(network: Network, replay: Replay) -> Network:
    """Ready the network to run free: shorten its longest memory, centre the market's share, and hold every output
    to the range that it kept in history."""
    slowest, kept = len(network.market_gates), torch.full((network.bias.shape[1],), LONGEST_MEMORY)
    kept[at.MEAN] = 1
    head, market_head = (
        torch.cat([x[:, :slowest] * kept, x[:, slowest:]], 1) for x in (network.head, network.market_head)
    )
    network = network._replace(head=head, market_head=market_head)
    outputs = torch.where(replay.present[..., None], replay.run(network)[0], torch.nan)
    centre = torch.zeros_like(network.bias)
    centre[:, at.MARKET_SHARE] = outputs[..., at.MARKET_SHARE].nanmean(0)
    low, high = outputs.nan_to_num(torch.inf).amin(0) - centre, outputs.nan_to_num(-torch.inf).amax(0) - centre
    # A symbol with a short or quiet past may still meet what the typical symbol met.
    middle = outputs.nanmean(0) - centre
    low = torch.minimum(low, middle + (low - middle).quantile(0.5, 0, interpolation="lower"))
    high = torch.maximum(high, middle + (high - middle).quantile(0.5, 0, interpolation="lower"))
    low[:, at.MEAN], high[:, at.MEAN] = -6, 6
    return network._replace(bias=network.bias - centre, bounds=torch.stack([low, high], -1))
