"""One free-running bar of the neural market, in torch. `sampling.kernel` is its compiled twin."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from synthgen.models.network import describe, observe, predict
from synthgen.models.surprise import combine, reshape
from synthgen.sampling import parameters as at
from synthgen.sampling.parameters import BODY, CHANNEL, GAP, SPLIT, Process, Scales, State


def to_torch(nest: Any) -> Any:
    return torch.from_numpy(nest) if isinstance(nest, np.ndarray) else type(nest)(*map(to_torch, nest))


def to_numpy(nest: Any) -> Any:
    return nest.detach().contiguous().numpy() if isinstance(nest, Tensor) else type(nest)(*map(to_numpy, nest))


def log_scales(outputs: Tensor, opening: Tensor) -> Tensor:
    """(..., fields): the log scale of each field's shock."""
    gap = torch.where(opening, outputs[..., at.NIGHT_SCALE], outputs[..., at.GAP_SCALE])
    wick = outputs[..., at.WICK_SCALE]
    prices = outputs[..., at.VOLATILITY, None] + torch.stack([gap, torch.zeros_like(gap), wick, wick], -1)
    return torch.cat([prices, outputs[..., at.EXPECTED + 1 :: 2]], -1)


def signals_of(beta: Tensor, standard: Tensor, move: Tensor, opening: Tensor) -> Tensor:
    """What a bar feeds back, from its fields and its return in standard units. NaN stays NaN."""
    gap, body, upper, lower = standard[..., :CHANNEL].abs().unbind(-1)
    bounded = move.clamp(-at.RETURN_CEILING, at.RETURN_CEILING)
    own = (bounded - beta * bounded.nanmean(-1, keepdim=True)).abs()
    sizes = torch.stack([move.abs(), body / 2 + upper + lower, own, gap], -1).clamp(max=at.SIZE_CEILING)
    night = torch.log(gap + 0.3) * opening + 1e-12
    return torch.cat([sizes, bounded[..., None], night[..., None], standard[..., CHANNEL:]], -1)


def build(
    scales: Scales, unit: Tensor, outputs: Tensor, shocks: Tensor, opening: Tensor, drift: Tensor
) -> tuple[Tensor, Tensor]:
    """A bar's moves, and its fields in standard units."""
    scaled = log_scales(outputs, opening).exp() * shocks
    gap, body, excursion = (unit * scaled)[..., :SPLIT].unbind(-1)
    fall, rise = scales.limits.unbind(-1)
    mean = unit[..., BODY] * outputs[..., at.MEAN] + drift
    in_gap, in_body = (shocks[..., : BODY + 1].abs() * 1e4).clamp(max=1).detach().unbind(-1)
    gap = (gap + mean * (1 - in_body) * in_gap).clamp(fall, rise)
    body = (body + mean * in_body).clamp(fall - gap, rise - gap)
    half = ((body**2 + excursion**2 + 1e-30).sqrt() - body.abs()) / 2
    upper = torch.minimum(half * (1 + shocks[..., SPLIT]), rise - gap - body.clamp(min=0)).clamp(min=0)
    lower = torch.minimum(half * (1 - shocks[..., SPLIT]), gap + body.clamp(max=0) - fall).clamp(min=0)
    prices = torch.stack([gap, body, upper, lower], -1)
    levels = (outputs[..., at.EXPECTED :: 2] + scaled[..., CHANNEL:]).clamp(*scales.extent.unbind(-1))
    channels = (unit[..., CHANNEL:] * (levels * scales.swing).exp() - at.IDLE).clamp(min=0)
    return torch.cat([prices, channels], -1), torch.cat([prices / unit[..., :CHANNEL], levels], -1)


def step(
    process: Process, state: State, unit: Tensor, opening: Tensor, noise: Tensor, drift: Tensor
) -> tuple[Tensor, Tensor, State]:
    """Moves, signals and the next state. `unit` is (scenarios, symbols, fields), and `opening` (scenarios, 1)."""
    outputs, hidden, cell = predict(process.network, describe(state.averages)[None], state.hidden, state.cell)
    share = outputs[0, ..., at.MARKET_SHARE]
    shocks = reshape(process.ordinary, combine(process.ordinary, share, noise))
    if opening.any():
        first = reshape(process.opening, combine(process.opening, share, noise))
        shocks = torch.where(opening[..., None], first, shocks)
    moves, standard = build(process.scales, unit, outputs[0], shocks, opening, drift)
    move = (moves[..., BODY] + moves[..., GAP] * ~opening) / unit[..., BODY]
    signals = signals_of(process.scales.beta, standard, move, opening)
    return moves, signals, State(observe(state.averages, signals), hidden, cell)
