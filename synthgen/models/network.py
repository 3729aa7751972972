"""The network, in torch: graph attention feeds an LSTM, whose head gives the law of each symbol's next bar."""

from functools import cache

import torch
from torch import Tensor
from torch.func import functional_call
from torch_geometric.nn import GATConv

from synthgen.sampling.parameters import DECAYS, HIDDEN, LEAK, MESSAGES, SIZE_FLOOR, SIZES, Network


def describe(averages: Tensor) -> Tensor:
    """(..., decays, signals) to (..., features): each average less the next slower one."""
    values = torch.cat([torch.log(averages[..., :SIZES] + SIZE_FLOOR), averages[..., SIZES:]], -1)
    return torch.diff(values, dim=-2, prepend=torch.zeros_like(values[..., :1, :])).flatten(-2)


def observe(averages: Tensor, signals: Tensor) -> Tensor:
    return torch.lerp(averages, signals[..., None, :], _rates(averages.device))


@cache
def _rates(device: torch.device) -> Tensor:
    return 1 - torch.tensor(DECAYS, device=device)[:, None]


# These two only lend their arithmetic to our weights. Making them must not use up the seed's random numbers.


@cache
@torch.random.fork_rng([])
def _attention(features: int) -> GATConv:
    with torch.device("cpu"):
        return GATConv(features, MESSAGES, negative_slope=LEAK, add_self_loops=False, edge_dim=1, bias=False)


@cache
@torch.random.fork_rng([])
def _lstm(inputs: int) -> torch.nn.LSTM:
    with torch.device("cpu"):
        return torch.nn.LSTM(inputs, HIDDEN)


def attend(network: Network, features: Tensor) -> Tensor:
    """What each symbol hears from its neighbours, with every bar of every scenario as a copy of the graph."""
    *batch, symbols, _ = features.shape
    if not len(network.edge_source):
        return features.new_zeros(*batch, symbols, MESSAGES)
    nodes = features[..., -len(network.project) :].flatten(0, -2)
    offsets = torch.arange(0, len(nodes), symbols, device=nodes.device)[:, None]
    edges = torch.stack([(offsets + end).flatten() for end in (network.edge_source, network.edge_target)])
    weights = {
        "lin.weight": network.project.T,
        "att_src": network.attention[None, :1],
        "att_dst": network.attention[None, 1:],
        "lin_edge.weight": nodes.new_ones(MESSAGES, 1),
        "att_edge": nodes.new_full((1, 1, MESSAGES), 1 / MESSAGES),  # so that an edge's logit counts as it is
    }
    logits = network.edge_logit.repeat(len(offsets))
    heard = functional_call(_attention(nodes.shape[1]), weights, (nodes, edges, logits))
    return heard.view(*batch, symbols, MESSAGES) * network.reach


def predict(network: Network, features: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Outputs for features of shape (bars, scenarios, symbols, features), and the LSTM's last state."""
    bars, scenarios, symbols, _ = features.shape
    fastest = len(network.market_gates)
    market = features.mean(2)
    context = torch.cat([attend(network, features), network.embedding.expand(bars, scenarios, -1, -1)], -1)
    recent = [market[:, :, None, -fastest:].expand(-1, -1, symbols, -1), features[..., -fastest:], context]
    inputs = torch.cat(recent, -1).flatten(1, 2)
    weights = {
        "weight_ih_l0": torch.cat([network.market_gates, network.gates[:-HIDDEN]]).T.contiguous(),
        "weight_hh_l0": network.gates[-HIDDEN:].T.contiguous(),
        "bias_ih_l0": network.gate_bias,
        "bias_hh_l0": torch.zeros_like(network.gate_bias),
    }
    before = hidden.reshape(1, -1, HIDDEN), cell.reshape(1, -1, HIDDEN)
    memory, after = functional_call(_lstm(inputs.shape[2]), weights, (inputs, before))
    learned = torch.cat([context, memory.view(bars, scenarios, symbols, HIDDEN)], -1)
    count = features.shape[-1]
    outputs = (
        network.bias
        + torch.einsum("tbnp,npo->tbno", features, network.head[:, :count])
        + torch.einsum("tbnp,npo->tbno", learned, network.head[:, count:])
        + torch.einsum("tbp,npo->tbno", market, network.market_head)
    )
    return outputs.clamp(*network.bounds.unbind(-1)), after[0].view_as(hidden), after[1].view_as(cell)
