"""The adversarial stage: the market runs free from real states, against critics of each symbol and of the whole."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, softplus

from synthgen.models.likelihood import loss
from synthgen.models.network import describe, predict
from synthgen.models.replay import STRIDE, Replay
from synthgen.models.step import step, to_torch
from synthgen.models.weights import Weights
from synthgen.sampling import parameters as at
from synthgen.sampling.parameters import Network, Process, State

ROUNDS, SERIES_A_ROUND, WIDTH = 150, 1024, 16
LEAD, RUN = STRIDE, 24  # real bars that set the scene, and free bars after them
CRITIC_RATE, GENERATOR_RATE = 3e-3, 3e-4
SETTLED = "head", "market_head", "bias", "bounds"  # what `settle` changed stays changed
ANCHOR = 1.0  # the weight of the likelihood, which keeps the generator from collapsing


def _view(signals: Tensor, before: Tensor) -> Tensor:
    """Each bar, the bar before it, and the averages with which the run began: (bars, runs, symbols, inputs)."""
    bars = torch.cat([torch.log(signals[..., : at.SIZES] + 0.2), signals[..., at.SIZES :].asinh()], -1)
    scene = torch.cat([torch.log(before[..., : at.SIZES] + 0.2), before[..., at.SIZES :]], -1)
    return torch.cat([bars[1:], bars[:-1], scene.expand_as(bars[1:])], -1)


class Critics(nn.Module):
    """One critic a symbol (a shared layer, then its own), and a central one over all symbols together."""

    def __init__(self, symbols: int, signals: int) -> None:
        super().__init__()
        self.bar = nn.Linear(3 * signals, WIDTH)
        self.own_layer = nn.Parameter(torch.randn(symbols, 2 * WIDTH, WIDTH) / WIDTH**0.5)
        self.own_verdict = nn.Parameter(torch.zeros(symbols, WIDTH))
        self.portfolios = nn.Parameter(torch.randn(symbols, WIDTH // 2) / symbols**0.5)
        self.market = nn.Sequential(nn.Linear(6 * signals + WIDTH // 2, 2 * WIDTH), nn.LeakyReLU())
        self.central = nn.Sequential(nn.Linear(4 * WIDTH, 2 * WIDTH), nn.LeakyReLU(), nn.Linear(2 * WIDTH, 1))

    def forward(self, view: Tensor) -> list[Tensor]:
        """The log odds that each symbol's run is real, and that each market's is."""
        own = leaky_relu(torch.einsum("bnp,npq->bnq", _pooled(leaky_relu(self.bar(view)), 0), self.own_layer))
        portfolios = (view[..., at.RETURN] @ self.portfolios).abs()
        market = self.market(torch.cat([_pooled(view, 2), portfolios], -1))
        return [(own * self.own_verdict).sum(-1), self.central(_pooled(market, 0))]


def _pooled(x: Tensor, axis: int) -> Tensor:
    centre = x.mean(axis, keepdim=True)
    return torch.cat([centre.squeeze(axis), (x - centre).abs().mean(axis)], -1)


def _misjudged(odds: list[Tensor], real: bool) -> Tensor:
    return torch.stack([softplus(-x if real else x).mean() for x in odds]).sum()


def sharpen(
    weights: Weights, loading: Tensor, process: Process, replay: Replay, effort: float, report: Callable
) -> Network:
    """Train `weights` further. The process's shocks stay as they are: they are the generator's noise."""
    twin, (_, symbols, signals) = to_torch(process), replay.signals.shape
    with torch.no_grad():
        settled = {name: getattr(twin.network, name) - getattr(weights.network(), name) for name in SETTLED}
    rounds = max(int(ROUNDS * effort), 2)
    critics, runs = Critics(symbols, signals), min(max(SERIES_A_ROUND // symbols, 2), 64)
    optimisers = [
        torch.optim.Adam(part.parameters(), rate, betas=(0.5, 0.99), foreach=True)
        for part, rate in ((critics, CRITIC_RATE), (weights, GENERATOR_RATE))
    ]

    def generator() -> Network:
        network = weights.network()
        return network._replace(**{name: getattr(network, name) + change for name, change in settled.items()})

    def descend(optimiser: torch.optim.Optimizer, objective: Tensor) -> None:
        parameters = [x for x in optimiser.param_groups[0]["params"] if x.requires_grad]
        optimiser.zero_grad()
        objective.backward(inputs=parameters)
        nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimiser.step()

    for done in range(rounds):
        times, network = replay.windows(LEAD + RUN, runs, len(replay)), generator()
        averages, blank = replay.averages(times), torch.zeros(runs, symbols, at.HIDDEN)
        outputs, hidden, cell = predict(network, describe(averages[:LEAD]), blank, blank)
        state, drawn = State(averages[LEAD], hidden, cell), []
        for t in times[LEAD:]:
            noise = torch.rand(runs, at.OWN_ROW + symbols)
            _, bar, state = step(twin._replace(network=network), state, replay.unit[t], replay.opening[t], noise, 0)
            drawn.append(torch.where(replay.present[t][..., None], bar, replay.signals[t]))
        scene = averages[LEAD, :, :, len(at.DECAYS) // 2]
        real, fake = _view(replay.signals[times[LEAD:]], scene), _view(torch.stack(drawn), scene)

        for _ in range(2):
            descend(optimisers[0], _misjudged(critics(real), True) + _misjudged(critics(fake.detach()), False))
        unlikely = loss(replay, times[:LEAD], outputs, loading).mean() / symbols + weights.penalty() / replay.rows
        optimisers[1].param_groups[0]["lr"] = GENERATOR_RATE * min(4 * done / rounds, 2 * (1 - done / rounds), 1)
        descend(optimisers[1], _misjudged(critics(fake), True) + ANCHOR * unlikely)
        report(done + 1, rounds)
    return generator()
