"""The compiled twin of `models.step`: runs scenarios of the neural market, bar by bar."""

import math

import numpy as np

from synthgen.market.memory import pooled
from synthgen.sampling.functions import clip, compiled, exp, inlined, interpolate, log
from synthgen.sampling.lanes import as_lanes, fill, fma
from synthgen.sampling.parameters import (
    BODY,
    CHANNEL,
    DECAYS,
    EXPECTED,
    GAP,
    GAP_SCALE,
    GAP_SIZE,
    LEVEL,
    LOWER,
    MEAN,
    NIGHT,
    NIGHT_SCALE,
    OWN_SIZE,
    RANGE,
    RETURN,
    RETURN_CEILING,
    SCORE_RANGE,
    SIZE,
    SIZE_CEILING,
    SIZE_FLOOR,
    SPLIT,
    UPPER,
    USUAL,
    VOLATILITY,
    WICK_SCALE,
    WICKS,
    Clock,
    Process,
    Scales,
    State,
    Stress,
)
from synthgen.sampling.predict import Workspace, blank, predict, prepare
from synthgen.sampling.surprise import surprise


@inlined
def _build(
    scales: Scales,
    i: int,
    opening: bool,
    unit: np.ndarray,
    out: np.ndarray,
    shock: np.ndarray,
    stress: tuple[np.float32, float, float],
    bar: np.ndarray,
    signal: np.ndarray,
) -> None:
    """One symbol's bar, and the signals that it feeds back."""
    (multiple, drift, jolt), fall, rise = stress, scales.limits[i, 0], scales.limits[i, 1]
    gap = unit[GAP] * exp(out[VOLATILITY] + out[NIGHT_SCALE if opening else GAP_SCALE]) * shock[GAP]
    body = unit[BODY] * exp(out[VOLATILITY]) * shock[BODY]
    # The mean goes to the body or else to the gap, and a bar that does not move stays still.
    mean, in_body = unit[BODY] * out[MEAN] + drift / multiple, min(abs(shock[BODY]) * 1e4, 1.0)
    gap = clip(gap + mean * (1.0 - in_body) * min(abs(shock[GAP]) * 1e4, 1.0), fall, rise)
    body = clip(body + mean * in_body, fall - gap, rise - gap)
    excursion = unit[WICKS] * exp(out[VOLATILITY] + out[WICK_SCALE]) * shock[WICKS]
    half = 0.5 * (math.sqrt(body * body + excursion * excursion) - abs(body))
    upper = max(min(half * (1.0 + shock[SPLIT]), rise - gap - max(body, 0.0)), 0.0)
    lower = max(min(half * (1.0 - shock[SPLIT]), gap + min(body, 0.0) - fall), 0.0)
    body += jolt / multiple
    bar[GAP], bar[BODY], bar[UPPER], bar[LOWER] = gap * multiple, body * multiple, upper * multiple, lower * multiple

    move, gap_size = (body if opening else body + gap) / unit[BODY], abs(gap) / unit[GAP]
    signal[SIZE], signal[GAP_SIZE] = min(abs(move), SIZE_CEILING), min(gap_size, SIZE_CEILING)
    signal[RANGE] = min(0.5 * abs(body) / unit[BODY] + (upper + lower) / unit[WICKS], SIZE_CEILING)
    signal[RETURN] = clip(move, -RETURN_CEILING, RETURN_CEILING)
    signal[NIGHT] = log(gap_size + 0.3) if opening else fill(1e-12)  # not zero: decay must not reach denormals
    for c in range(len(bar) - CHANNEL):
        level = out[EXPECTED + 2 * c] + exp(out[EXPECTED + 2 * c + 1]) * shock[CHANNEL + c]
        signal[LEVEL + c] = level = clip(level, -SCORE_RANGE, SCORE_RANGE)
        score = level * scales.swing[i, c] + math.log(unit[CHANNEL + c])
        bar[CHANNEL + c] = interpolate(scales.amounts[i, c], score * (1 / SCORE_RANGE), fill(0.0))


@inlined
def _observe(beta: np.ndarray, signals: np.ndarray, averages: np.ndarray) -> None:
    market = fill(0.0)
    for i in range(len(signals)):
        signals[i, OWN_SIZE] = signals[i, RETURN] / (averages[i, USUAL, SIZE] + SIZE_FLOOR)
        market += signals[i, OWN_SIZE]
    market /= len(signals)
    for i in range(len(signals)):
        signals[i, OWN_SIZE] = min(abs(signals[i, OWN_SIZE] - beta[i] * market), RETURN_CEILING)
        for s in range(signals.shape[1]):
            for d in range(len(DECAYS)):
                averages[i, d, s] = fma(1 - DECAYS[d], signals[i, s] - averages[i, d, s], averages[i, d, s])


@compiled
def _run(
    process: Process,
    states: State,
    work: Workspace,
    scratch: tuple,
    clock: Clock,
    noise: np.ndarray,
    stress: Stress,
    moves: np.ndarray,
) -> None:
    (factors, own, sizes, share, drawn, signals, unit), lanes, scales = scratch, work.lanes, process.scales
    draws, outputs, signal = as_lanes(drawn, lanes), as_lanes(work.outputs, lanes), as_lanes(signals, lanes)
    spare = as_lanes(factors, lanes), as_lanes(own, lanes), as_lanes(sizes, lanes), as_lanes(share, lanes)
    for group in range(len(noise)):
        averages, hidden, cell = states.averages[group], states.hidden[group], states.cell[group]
        state = State(as_lanes(averages, lanes), as_lanes(hidden, lanes), as_lanes(cell, lanes))
        uniform, bars = as_lanes(noise[group], lanes), as_lanes(moves[group], lanes)
        for t in range(len(uniform)):
            kind, slot, weekday = clock.kind[t], clock.slot[t], clock.weekday[t]
            predict(process.network, state, work)
            surprise(process.opening if kind else process.ordinary, outputs, uniform[t], spare, draws)
            for i in range(len(draws)):
                for f in range(len(unit)):
                    unit[f] = scales.by_kind[kind, i, f] * scales.by_slot[slot, i, f] * scales.by_weekday[weekday, i, f]
                laid = stress.multiple, stress.drift[i], stress.jolts[t, i]
                _build(scales, i, kind == 1, unit, outputs[i], draws[i], laid, bars[i, t], signal[i])
            _observe(scales.beta, signal, state.averages)


class NeuralRun:
    """Scenarios that all start from the same state."""

    def __init__(self, process: Process, start: State, scenarios: int, lanes: int) -> None:
        network, self.work = prepare(process.network, lanes)
        self.process, self.lanes, groups = process._replace(network=network), lanes, -(-scenarios // lanes)
        self.states = State(*(pooled((groups, *x.shape[:-1], x.shape[-1] * lanes), np.float32) for x in start))
        for state, first in zip(self.states, start, strict=True):
            state.reshape(groups, -1, lanes)[:] = first.reshape(-1, 1)
        symbols, fields, _ = process.ordinary.loadings.shape
        factors = fields, max(shocks.common.shape[2] for shocks in (process.ordinary, process.opening))
        shapes = factors, (symbols, fields), (symbols, 3), (symbols,), (symbols, fields), start.averages[:, 0].shape
        self.scratch = (*(blank(shape, lanes) for shape in shapes), blank((fields,), 1))

    def advance(self, clock: Clock, noise: np.ndarray, stress: Stress, moves: np.ndarray) -> None:
        noise, moves = (x.reshape(*x.shape[:-2], -1) for x in (noise, moves))
        _run(self.process, self.states, self.work, self.scratch, clock, noise, stress, moves)
