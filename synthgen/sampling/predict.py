"""The compiled twin of `models.network`: from a market's state to the law of its next bar."""

from typing import NamedTuple

import numpy as np

from synthgen.sampling.functions import PANEL, add_product, clip, exp, inlined, log, sigmoid, tanh
from synthgen.sampling.lanes import as_lanes, fill
from synthgen.sampling.layout import BLOCK
from synthgen.sampling.parameters import EMBEDDING, HIDDEN, LEAK, MESSAGES, SIZE_FLOOR, SIZES, Network, State

SOURCE_SCORE, TARGET_SCORE = MESSAGES, MESSAGES + 1


class Workspace(NamedTuple):
    inputs: np.ndarray
    market: np.ndarray
    projected: np.ndarray
    gates: np.ndarray
    market_gates: np.ndarray
    outputs: np.ndarray


def _pad(weights: np.ndarray) -> np.ndarray:
    padding = [(0, 0)] * (weights.ndim - 1) + [(0, -weights.shape[-1] % PANEL)]
    return np.ascontiguousarray(np.pad(weights, padding))


def pack(network: Network) -> Network:
    """Fold the attention scores into the projection, and widen the products to whole panels."""
    project = np.hstack([network.project, (network.project[:, None] * network.attention).sum(-1)])
    return network._replace(project=_pad(project), head=_pad(network.head), market_head=_pad(network.market_head))


def make_workspace(packed: Network) -> Workspace:
    symbols, inputs, outputs = packed.head.shape
    features, gates = packed.market_head.shape[1], 4 * HIDDEN
    shapes = (symbols, inputs), (features,), (symbols, packed.project.shape[1]), (gates,), (gates,), (symbols, outputs)
    return Workspace(*(np.zeros((*shape, BLOCK), np.float32) for shape in shapes))


@inlined
def _describe(averages: np.ndarray, inputs: np.ndarray, market: np.ndarray) -> None:
    """Each feature is an average less the next slower one; the market's are the means over symbols."""
    symbols, decays, signals = averages.shape
    for j in range(len(market)):
        market[j] = fill(0.0)
    for i in range(symbols):
        for s in range(signals):
            slower = fill(0.0)
            for d in range(decays):
                value = log(averages[i, d, s] + SIZE_FLOOR) if s < SIZES else averages[i, d, s]
                inputs[i, d * signals + s] = value - slower
                market[d * signals + s] += (value - slower) * (1.0 / symbols)
                slower = value


@inlined
def _attend(network: Network, inputs: np.ndarray, features: int, projected: np.ndarray) -> None:
    for i in range(len(inputs)):
        for j in range(projected.shape[1]):
            projected[i, j] = fill(0.0)
        add_product(projected[i], inputs[i, features - len(network.project) : features], network.project)
    edge = 0
    for i in range(len(inputs)):
        message, total = inputs[i, features:], fill(1e-16)
        for j in range(MESSAGES):
            message[j] = fill(0.0)
        while edge < len(network.edge_target) and network.edge_target[edge] == i:
            source = projected[network.edge_source[edge]]
            score = source[SOURCE_SCORE] + projected[i, TARGET_SCORE] + network.edge_logit[edge]
            weight = exp(clip(max(score, score * LEAK), -12.0, 12.0))
            total += weight
            for j in range(MESSAGES):
                message[j] += weight * source[j]
            edge += 1
        for j in range(MESSAGES):
            message[j] *= network.reach[i, j] / total


@inlined
def predict(network: Network, state: State, work: Workspace) -> None:
    """Advance the LSTM by one bar and fill `work.outputs`."""
    inputs, market, outputs = as_lanes(work.inputs), as_lanes(work.market), as_lanes(work.outputs)
    gates, market_gates = as_lanes(work.gates), as_lanes(work.market_gates)
    hidden, cell = as_lanes(state.hidden), as_lanes(state.cell)
    features, fastest = len(market), len(market) - len(network.market_gates)
    _describe(as_lanes(state.averages), inputs, market)
    if len(network.edge_source):
        _attend(network, inputs, features, as_lanes(work.projected))

    for j in range(4 * HIDDEN):
        market_gates[j] = fill(network.gate_bias[j])
    add_product(market_gates, market[fastest:], network.market_gates)
    for i in range(len(inputs)):
        memory = inputs[i, features + MESSAGES + EMBEDDING :]
        for j in range(EMBEDDING):
            inputs[i, features + MESSAGES + j] = fill(network.embedding[i, j])
        for j in range(HIDDEN):
            memory[j] = hidden[i, j]
        for j in range(4 * HIDDEN):
            gates[j] = market_gates[j]
        add_product(gates, inputs[i, fastest:], network.gates)
        for j in range(HIDDEN):
            cell[i, j] = sigmoid(gates[HIDDEN + j]) * cell[i, j] + sigmoid(gates[j]) * tanh(gates[2 * HIDDEN + j])
        for j in range(HIDDEN):
            memory[j] = hidden[i, j] = sigmoid(gates[3 * HIDDEN + j]) * tanh(cell[i, j])

        out = outputs[i]
        for j in range(network.bias.shape[1]):
            out[j] = fill(network.bias[i, j])
        add_product(out, market, network.market_head[i])
        add_product(out, inputs[i], network.head[i])
        for j in range(network.bias.shape[1]):
            out[j] = clip(out[j], network.bounds[i, j, 0], network.bounds[i, j, 1])
