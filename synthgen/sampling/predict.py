"""The compiled twin of `models.network`: from a market's state to the law of its next bar."""

from typing import NamedTuple

import numpy as np

from synthgen.sampling.functions import PANEL, add_product, clip, exp, inlined, log, sigmoid, tanh
from synthgen.sampling.lanes import Width, as_lanes, fill, fma
from synthgen.sampling.parameters import DECAYS, EMBEDDING, HIDDEN, LEAK, MESSAGES, SIZE_FLOOR, SIZES, Network, State

SOURCE_SCORE, TARGET_SCORE = MESSAGES, MESSAGES + 1


class Workspace(NamedTuple):
    lanes: Width  # scenarios that run together
    across: Width  # a scenario that runs alone fills the CPU's lanes with the neighbouring units of a layer instead
    inputs: np.ndarray
    market: np.ndarray
    projected: np.ndarray
    gates: np.ndarray
    market_gates: np.ndarray
    outputs: np.ndarray


def prepare(network: Network, lanes: int) -> tuple[Network, Workspace]:
    """Fold the attention scores into the projection, widen the products to whole panels, and make room to work."""
    across = HIDDEN if lanes == 1 else 1

    def pad(weights: np.ndarray) -> np.ndarray:
        more = -weights.shape[-1] % max(PANEL, across)
        return np.ascontiguousarray(np.pad(weights, [(0, 0)] * (weights.ndim - 1) + [(0, more)]) if more else weights)

    project = np.hstack([network.project, (network.project[:, None] * network.attention).sum(-1)])
    network = network._replace(project=pad(project), head=pad(network.head), market_head=pad(network.market_head))
    symbols, inputs, outputs = network.head.shape
    features, gates = network.market_head.shape[1], 4 * HIDDEN
    shapes = (symbols, inputs), (features,), (symbols, network.project.shape[1]), (gates,), (gates,), (symbols, outputs)
    return network, Workspace((0,) * lanes, (0,) * across, *(blank(shape, lanes) for shape in shapes))


def blank(shape: tuple[int, ...], lanes: int) -> np.ndarray:
    return np.zeros((*shape[:-1], shape[-1] * lanes), np.float32)


@inlined
def _differences(averages: np.ndarray, inputs: np.ndarray, market: np.ndarray, first: int, across: Width) -> None:
    """A signal's features are each of its averages less the next slower one. The market's gather their means."""
    slower, signals = fill(0.0), averages.shape[1]
    for d in range(len(DECAYS)):
        value = as_lanes(averages[d, first:], across)[0]
        if first < SIZES:
            value = log(value + SIZE_FLOOR)
        own, shared = as_lanes(inputs[d * signals + first :], across), as_lanes(market[d * signals + first :], across)
        own[0], shared[0], slower = value - slower, shared[0] + (value - slower), value


@inlined
def _describe(averages: np.ndarray, inputs: np.ndarray, market: np.ndarray, across: Width) -> None:
    for j in range(len(market)):
        market[j] = fill(0.0)
    for i in range(len(averages)):
        for s in range(0, SIZES, len(across[:SIZES])):
            _differences(averages[i], inputs[i], market, s, across[:SIZES])
        for s in range(SIZES, averages.shape[2]):
            _differences(averages[i], inputs[i], market, s, across[:1])
    for j in range(len(market)):
        market[j] *= 1.0 / len(averages)


@inlined
def _attend(network: Network, inputs: np.ndarray, features: int, projected: np.ndarray, across: Width) -> None:
    for i in range(len(inputs)):
        for j in range(projected.shape[1]):
            projected[i, j] = fill(0.0)
        add_product(projected[i], inputs[i, features - len(network.project) : features], network.project, across)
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
    """Advance the LSTM by one bar and fill `work.outputs`. The state is in lanes."""
    lanes, across = work.lanes, work.across
    inputs, market, outputs = as_lanes(work.inputs, lanes), as_lanes(work.market, lanes), as_lanes(work.outputs, lanes)
    gates, market_gates = as_lanes(work.gates, lanes), as_lanes(work.market_gates, lanes)
    features, fastest = len(market), len(market) - len(network.market_gates)
    _describe(state.averages, inputs, market, across)
    if len(network.edge_source):
        _attend(network, inputs, features, as_lanes(work.projected, lanes), across)

    for j in range(4 * HIDDEN):
        market_gates[j] = fill(network.gate_bias[j])
    add_product(market_gates, market[fastest:], network.market_gates, across)
    for i in range(len(inputs)):
        memory = as_lanes(inputs[i, features + MESSAGES + EMBEDDING :], across)
        hidden, cell, gate = as_lanes(state.hidden[i], across), as_lanes(state.cell[i], across), as_lanes(gates, across)
        units = HIDDEN // len(across)
        for j in range(EMBEDDING):
            inputs[i, features + MESSAGES + j] = fill(network.embedding[i, j])
        for j in range(units):
            memory[j] = hidden[j]
        for j in range(4 * units):
            gate[j] = as_lanes(market_gates, across)[j]
        add_product(gates, inputs[i, fastest:], network.gates, across)
        for j in range(units):
            cell[j] = fma(sigmoid(gate[units + j]), cell[j], sigmoid(gate[j]) * tanh(gate[2 * units + j]))
        for j in range(units):
            memory[j] = hidden[j] = sigmoid(gate[3 * units + j]) * tanh(cell[j])

        out = outputs[i]
        for j in range(network.bias.shape[1]):
            out[j] = fill(network.bias[i, j])
        add_product(out, market, network.market_head[i], across)
        add_product(out, inputs[i], network.head[i], across)
        for j in range(network.bias.shape[1]):
            out[j] = clip(out[j], network.bounds[i, j, 0], network.bounds[i, j, 1])
