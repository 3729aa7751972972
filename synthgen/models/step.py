"""One free-running bar of the neural market, in torch. `sampling.kernel` is its compiled twin."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from synthgen.errors import SynthgenError
from synthgen.models.network import describe, observe, predict
from synthgen.models.surprise import combine, interpolate, reshape
from synthgen.sampling import parameters as at
from synthgen.sampling.devices import DEVICES
from synthgen.sampling.parameters import BODY, CHANNEL, GAP, SPLIT, Process, Scales, State


@contextmanager
def one_thread() -> Iterator[None]:
    """The products here are small: more threads gain little, crawl on a busy machine and change the sums."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def computing_on(device: str) -> Iterator[None]:
    """This thread's new tensors go to the device, where sums keep their order so that a seed repeats its result."""
    if device == "cpu":
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    before = torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with torch.device(DEVICES[device]), torch.backends.cudnn.flags(enabled=False):  # cuDNN would round to TF32
            yield
    except torch.OutOfMemoryError as error:
        raise SynthgenError("The GPU ran out of memory. Free it, or use fewer workers or --device cpu.") from error
    finally:
        torch.use_deterministic_algorithms(before[0], warn_only=before[1])


def to_torch(nest: Any) -> Any:
    return torch.as_tensor(nest) if isinstance(nest, np.ndarray) else type(nest)(*map(to_torch, nest))


def to_numpy(nest: Any) -> Any:
    return nest.contiguous().numpy(force=True) if isinstance(nest, Tensor) else type(nest)(*map(to_numpy, nest))


def log_scales(outputs: Tensor, opening: Tensor) -> Tensor:
    """(..., fields): the log scale of each field's shock."""
    gap = torch.where(opening, outputs[..., at.NIGHT_SCALE], outputs[..., at.GAP_SCALE])
    wick = outputs[..., at.WICK_SCALE]
    prices = outputs[..., at.VOLATILITY, None] + torch.stack([gap, torch.zeros_like(gap), wick, wick], -1)
    return torch.cat([prices, outputs[..., at.EXPECTED + 1 :: 2]], -1)


def signals_of(standard: Tensor, move: Tensor, opening: Tensor) -> Tensor:
    """What a bar feeds back, from its fields and its return in standard units; `hedged` adds the own size."""
    gap, body, upper, lower = standard[..., :CHANNEL].abs().unbind(-1)
    bounded = move.clamp(-at.RETURN_CEILING, at.RETURN_CEILING)
    sizes = torch.stack([move.abs(), body / 2 + upper + lower, 0 * move, gap], -1).clamp(max=at.SIZE_CEILING)
    night = torch.log(gap + 0.3) * opening + 1e-12
    return torch.cat([sizes, bounded[..., None], night[..., None], standard[..., CHANNEL:]], -1)


def hedged(signals: Tensor, usual_size: Tensor, beta: Tensor) -> Tensor:
    """Fill in the size of each return less the market's part. It tells of correlation, whatever the volatility."""
    relative = signals[..., at.RETURN] / (usual_size + at.SIZE_FLOOR)
    own = (relative - beta * relative.nanmean(-1, keepdim=True)).abs().clamp(max=at.RETURN_CEILING)
    return signals.select_scatter(own, -1, at.OWN_SIZE)


def build(
    scales: Scales,
    unit: Tensor,
    outputs: Tensor,
    shocks: Tensor,
    opening: Tensor,
    drift: Tensor | float,
    jolt: Tensor | float,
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
    prices = torch.stack([gap, body + jolt, upper, lower], -1)
    levels = (outputs[..., at.EXPECTED :: 2] + scaled[..., CHANNEL:]).clamp(-at.SCORE_RANGE, at.SCORE_RANGE)
    rows = torch.arange(scales.swing.numel(), device=levels.device).view_as(scales.swing)
    channels = interpolate(scales.amounts, (levels * scales.swing + unit[..., CHANNEL:].log()) / at.SCORE_RANGE, rows)
    return torch.cat([prices, channels], -1), torch.cat([prices / unit[..., :CHANNEL], levels], -1)


def step(
    process: Process,
    state: State,
    unit: Tensor,
    opening: Tensor,
    noise: Tensor,
    drift: Tensor | float,
    jolt: Tensor | float = 0,
) -> tuple[Tensor, Tensor, State]:
    """Moves, signals and the next state. `unit` is (scenarios, symbols, fields), and `opening` (scenarios, 1)."""
    outputs, hidden, cell = predict(process.network, describe(state.averages)[None], state.hidden, state.cell)
    share = outputs[0, ..., at.MARKET_SHARE]
    shocks = reshape(process.ordinary, combine(process.ordinary, share, noise))
    if opening.any():
        first = reshape(process.opening, combine(process.opening, share, noise))
        shocks = torch.where(opening[..., None], first, shocks)
    moves, standard = build(process.scales, unit, outputs[0], shocks, opening, drift, jolt)
    move = (moves[..., BODY] + moves[..., GAP] * ~opening) / unit[..., BODY]
    signals = hedged(signals_of(standard, move, opening), state.averages[..., at.USUAL, at.SIZE], process.scales.beta)
    return moves, signals, State(observe(state.averages, signals), hidden, cell)
