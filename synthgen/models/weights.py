"""The network's free parameters, and the prior that keeps a short history from misleading them."""

import numpy as np
import torch
from torch import Tensor, nn

from synthgen.influence.graph import InfluenceGraph
from synthgen.sampling import parameters as at
from synthgen.sampling.parameters import DECAYS, EMBEDDING, HIDDEN, MESSAGES, Network

MOST_NEIGHBOURS = 8
# Where training starts, from the slowest feature to the fastest: sizes and channels echo their own past.
VOLATILITY_ECHO, LEVEL_ECHO = (0.6, 0.75, 0.7, 0.5, 0.15), (0.6, 0.85, 0.85, 0.7, 0.35)
# Prior deviations of weights on features of unit spread.
SHARED_PRIOR, MARKET_PRIOR, OWN_PRIOR, OWN_LEVEL_PRIOR, INNER_PRIOR = 0.05, 0.01, 0.01, 0.04, 0.3


def strongest_edges(graph: InfluenceGraph) -> np.ndarray:
    """The indices of each symbol's heaviest incoming edges, by target."""
    order = np.lexsort((-graph.weight, graph.target))
    targets = graph.target[order]
    return order[np.arange(len(order)) - np.searchsorted(targets, targets) < MOST_NEIGHBOURS]


class Weights(nn.Module):
    """Heads are shared between symbols, plus a small part that is each symbol's own."""

    def __init__(self, graph: InfluenceGraph, spread: Tensor, memory: bool = True, attention: bool = True) -> None:
        """`spread` is each feature's standard deviation. `memory` and `attention` exist to measure what they add."""
        super().__init__()
        symbols, features = len(graph.symbols), len(spread)
        signals = features // len(DECAYS)
        inputs, outputs = features + MESSAGES + EMBEDDING + HIDDEN, at.EXPECTED + 2 * (signals - at.LEVEL)
        attended, edges = at.ATTENDED_DECAYS * signals, strongest_edges(graph)
        self.edges = torch.as_tensor(graph.source[edges]), torch.as_tensor(graph.target[edges])
        self.scale = torch.cat([1 / spread, torch.ones(inputs - features)])[:, None]

        # Attention starts at the Hawkes weights: above zero, where the leaky ReLU leaves logits as they are.
        weight = torch.as_tensor(graph.weight[edges]).float()
        self.hawkes_logit = 5 + (weight / weight.max()).log().clamp(min=-4) if len(edges) else weight
        heard = torch.zeros(symbols).index_add(0, self.edges[1], weight)
        self.hawkes_reach = (heard / heard[heard > 0].mean()).nan_to_num().sqrt()[:, None]

        # The mean hears recent returns alone: nothing slow, so that no price is drawn toward a level.
        returns = torch.zeros(len(DECAYS), signals)
        returns[:, at.RETURN] = 1
        self.recent = torch.stack(
            [returns * (torch.arange(len(DECAYS)) >= d)[:, None] for d in (len(DECAYS) - 2, len(DECAYS) - 1)]
        )
        self.project_mask = torch.ones(attended, MESSAGES)
        self.project_mask[:, 0] = returns.flatten()[-attended:]
        self.head_mask = torch.ones(inputs, outputs)
        self.head_mask[:, at.MEAN] = 0
        self.head_mask[features, at.MEAN] = 1
        self.head_mask[-HIDDEN:] *= memory

        self.echo = torch.zeros(inputs, outputs)
        self.echo[at.RANGE : features : signals, at.VOLATILITY] = torch.tensor(VOLATILITY_ECHO)
        for c in range(signals - at.LEVEL):
            self.echo[at.LEVEL + c : features : signals, at.EXPECTED + 2 * c] = torch.tensor(LEVEL_ECHO)

        project = 0.1 * torch.randn(attended, MESSAGES)
        for message, signal in enumerate((at.RETURN, at.SIZE, at.RANGE, at.LEVEL)):
            project[signal::signals, message] = 0.7
        self.project = nn.Parameter(project)
        self.attention = nn.Parameter(torch.zeros(2, MESSAGES), attention)
        self.edge_logit = nn.Parameter(torch.zeros(len(edges)), attention)
        self.reach = nn.Parameter(torch.zeros(symbols, MESSAGES))
        self.embedding = nn.Parameter(0.1 * torch.randn(symbols, EMBEDDING))
        self.gates = nn.Parameter(0.2 * torch.randn(inputs - features + signals, 4 * HIDDEN))
        self.market_gates = nn.Parameter(0.1 * torch.randn(signals, 4 * HIDDEN))
        self.gate_bias = nn.Parameter(torch.zeros(4 * HIDDEN))
        self.shared, self.market = (nn.Parameter(torch.zeros(rows, outputs)) for rows in (inputs, features))
        self.own, self.own_market = (nn.Parameter(torch.zeros(symbols, *x.shape)) for x in (self.shared, self.market))
        self.reversal, self.own_reversal = nn.Parameter(torch.zeros(2, 2)), nn.Parameter(torch.zeros(symbols, 2, 2))
        self.bias, self.own_bias = nn.Parameter(torch.zeros(outputs)), nn.Parameter(torch.zeros(symbols, outputs))

        self.own_prior = torch.full((inputs, outputs), OWN_PRIOR)
        self.own_prior[:, at.EXPECTED :: 2] = OWN_LEVEL_PRIOR
        self.own_prior[features : features + MESSAGES] = OWN_LEVEL_PRIOR

    def network(self) -> Network:
        features, signals = len(self.market), len(self.market_gates)
        scale, mask, mean = self.scale, self.head_mask, torch.eye(len(self.bias))[at.MEAN]
        reversal = (0.3 * (self.reversal + 0.5 * self.own_reversal) @ self.recent.flatten(1))[..., None] * mean
        head = self.echo + (0.3 * self.shared + 3 * self.own_prior * self.own) * scale * mask
        head = head + nn.functional.pad(reversal[:, 0], (0, 0, 0, len(mask) - features))
        market_head = (0.1 * self.market + 2 * OWN_PRIOR * self.own_market) * (scale * mask)[:features] + reversal[:, 1]
        bias = (self.bias + self.own_bias) * (1 - mean)
        bounds = torch.tensor([-6.0, 6.0]).repeat(*bias.shape, 1)
        bounds[:, at.MARKET_SHARE] = bounds[:, at.EXPECTED + 1 :: 2] = torch.tensor([-1.5, 1.5])
        return Network(
            self.project * self.project_mask * scale[features - len(self.project) : features],
            self.attention,
            *self.edges,
            self.hawkes_logit + self.edge_logit,
            self.hawkes_reach * self.reach.exp(),
            self.embedding,
            self.gates * scale[features - signals :],
            self.market_gates * scale[features - signals : features],
            self.gate_bias + (torch.arange(4 * HIDDEN) // HIDDEN == 1),  # the forget gate starts open
            head,
            market_head,
            bias,
            bounds,
        )

    def penalty(self) -> Tensor:
        """Minus the log prior. The market's features repeat for every symbol, so their prior counts as often."""
        symbols, features = len(self.own), len(self.market)
        deviations = [
            0.3 * self.shared[:features] / SHARED_PRIOR,
            0.3 * self.shared[features:] / (2 * SHARED_PRIOR),
            0.1 * self.market / MARKET_PRIOR * (symbols / 10) ** 0.5,
            3 * self.own,
            4 * self.own_market,
            0.3 * self.reversal / 0.03 * torch.tensor([[1], [symbols**0.5]]),
            0.15 * self.own_reversal / torch.tensor([[0.01, 0.02], [0.005, 0.01]]),
            self.own_bias / 0.3,
            *(x / INNER_PRIOR for x in (self.gates, self.market_gates, self.attention, self.embedding, self.reach)),
            self.edge_logit,
            self.project,
        ]
        return torch.cat([x.flatten() for x in deviations]).square().sum() / 2
