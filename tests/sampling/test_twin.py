"""The compiled kernel and the torch model are one model."""

import numpy as np
import pytest
import torch

from synthgen.influence.graph import InfluenceGraph
from synthgen.market import read_history
from synthgen.models.step import step, to_torch
from synthgen.models.training import fit_model
from synthgen.sampling import layout
from synthgen.sampling.layout import BLOCK
from synthgen.sampling.noise import Noise
from synthgen.sampling.parameters import CHANNEL, State, Stress
from synthgen.sampling.sampler import read_clock

BARS = 60


@pytest.fixture(scope="module")
def linked_model(daily_bars):
    """With edges, uneven attention and a shared own shock, so that every part of the kernel matters."""
    history = read_history(daily_bars)
    graph = InfluenceGraph(history.symbols, [0, 2, 3, 1], [1, 1, 1, 2], [0.3, 0.1, 0.2, 0.2], np.ones(4))
    model = fit_model(history, graph=graph, effort=0.05)
    process, rng = model.dynamics.process, np.random.default_rng(0)
    process.network.attention[:] = rng.normal(0, 1, process.network.attention.shape)
    process.network.head[:, -14:, 1:] += rng.normal(0, 0.05, process.network.head[:, -14:, 1:].shape)
    process.ordinary.kinship[2:], process.ordinary.partner[2:] = 0.6, [[1], [2]]
    return model


@pytest.fixture(scope="module")
def session_model(intraday_bars):
    """With opening bars and two channels."""
    return fit_model(read_history(intraday_bars), effort=0.05)


@pytest.mark.parametrize("name", ["linked_model", "session_model"])
def test_kernel_and_torch_draw_the_same_bars_from_the_same_noise(name, request):
    model = request.getfixturevalue(name)
    dynamics, symbols = model.dynamics, len(model.symbols)
    clock = read_clock(model.calendar, model.calendar.stamps(model.last_time, 0, BARS))
    noise = Noise(3, range(BLOCK), dynamics.noise_width, BLOCK).draw(BARS)
    drift = np.linspace(0, 1e-3, symbols, dtype=np.float32)
    compiled = np.empty((1, symbols, BARS, CHANNEL + len(model.channels), BLOCK), np.float32)
    calm = Stress(np.float32(1), drift, np.zeros((BARS, symbols), "f4"))
    dynamics.start(BLOCK, BLOCK).advance(clock, noise, calm, compiled)

    process, drawn = to_torch(dynamics.process), []
    state = State(*(x.expand(BLOCK, *x.shape) for x in to_torch(dynamics.state)))
    units = torch.from_numpy(dynamics.process.scales.units(clock))
    for unit, kind, uniform in zip(units, clock.kind, torch.from_numpy(noise[0]), strict=True):
        opening = torch.full((BLOCK, 1), bool(kind))
        moves, _, state = step(process, state, unit, opening, uniform.T, torch.from_numpy(drift))
        drawn.append(moves.numpy())

    plain = np.array(drawn).transpose(2, 0, 3, 1)
    errors = np.abs(plain - compiled[0]) / np.abs(plain).mean((1, 3), keepdims=True)
    # Rounding can tip a shock into the next case's map, and the two runs of that scenario then part a little.
    assert np.quantile(errors, 0.9) < 1e-3
    assert np.mean(errors.max((0, 1, 2)) < 0.02) > 0.6


@pytest.mark.parametrize("name", ["linked_model", "session_model"])
def test_a_scenario_drawn_alone_is_the_one_drawn_in_lanes(name, request, monkeypatch):
    model = request.getfixturevalue(name)
    (together,) = model.batches(range(2), 3000, 1)
    monkeypatch.setattr(layout, "LONG_SCENARIO_ROWS", 3000)
    assert layout.lanes_for(2, len(together) // 2) == 1
    assert [*model.batches(range(2), 3000, 1)] == [together]
