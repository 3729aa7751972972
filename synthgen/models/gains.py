"""The few dozen market-wide adjustments that calibration may make. Each is nil at 0 and noticeable at 1."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from synthgen.models.neural import bounded
from synthgen.sampling import parameters as at
from synthgen.sampling.parameters import BODY, CHANNEL, DECAYS, GAP, KNOT_SOFTNESS, KNOTS, SPLIT, WICKS, Process, Shocks

Gain = Callable[[Process, float], None]  # changes a copy of the process in place
SLOWEST, SLOW, MIDDLE, FAST, LAST = range(len(DECAYS))
SIGNED = slice(GAP, BODY + 1)


def _bias(output: int, size: float, process: Process, gain: float) -> None:
    process.network.bias[:, output] += size * gain
    process.network.bounds[:, output] += size * gain * (output != at.VOLATILITY)


def _ceiling(process: Process, gain: float) -> None:
    process.network.bounds[:, at.VOLATILITY, 1] += 0.3 * gain


def _feedback(output: int, head: str, signal: int, decays: slice, size: float, process: Process, gain: float) -> None:
    signals = len(process.network.market_gates)
    rows = np.arange(len(DECAYS))[decays] * signals + signal
    getattr(process.network, head)[:, rows, output] += size * gain


def band(output: int, head: str, signal: int, decay: int, size: float) -> Gain:
    """Weight on one average less the next slower, which leaves the long run as it is."""
    return partial(_feedback, output, head, signal, slice(decay, decay + 1), size)


def average(output: int, head: str, signal: int, decay: int, size: float) -> Gain:
    """Weight on one average itself."""
    return partial(_feedback, output, head, signal, slice(decay + 1), size)


def _bend(x: np.ndarray, tail: Any, skew: Any) -> np.ndarray:
    """Stretch large values against small ones, and rises against falls."""
    return x * np.exp((tail + skew * np.sign(x)) * np.log((1 + np.abs(x)) / 2.5))


def _shape(field: int, tail: float, skew: float, shocks: Shocks, gain: Any) -> None:
    """Bend a field's maps. A gap or body keeps its mean, or the drift would feed back into volatility."""
    maps = shocks.quantiles[:, field]
    if field > BODY:
        maps[:] = _bend(maps, tail * gain, 0)
        return
    still = maps.clip(-(stillness := shocks.stillness[:, field, None, None]), stillness)
    bent = _bend(maps - still, tail * gain, skew * gain)
    shares = _shares(shocks.own[..., field])
    before, after, size = (x @ shares for x in (maps - still, bent, np.abs(bent)))
    maps[:] = still + bent - (after - before) / (size + 1e-9) * np.abs(bent)


def _shares(draws: np.ndarray) -> np.ndarray:
    """(symbols, knots, 1): roughly how often each knot is met, where combined shocks are like these draws."""
    knots = np.rint((draws / (np.abs(draws) + KNOT_SOFTNESS) + 1) * (KNOTS / 2)).astype(int)
    return np.array([np.bincount(row, minlength=KNOTS + 1) / len(row) for row in knots], np.float32)[..., None]


def _market_shape(tail: float, skew: float, shocks: Shocks, gain: float) -> None:
    bent = _bend(shocks.common[:, SIGNED, 0], tail * gain, skew * gain)
    shocks.common[:, SIGNED, 0] = (bent - bent.mean(0)) / (bent.std(0) + 1e-12)


def _dispersion(shocks: Shocks, gain: float) -> None:
    spread = shocks.common[:, SIGNED, -1] ** (1 + 0.5 * gain)
    shocks.common[:, SIGNED, -1] = spread / np.sqrt(np.square(spread).mean(0))


def _dispersion_link(shocks: Shocks, gain: float) -> None:
    """More dispersion on the bars when the market moves most."""
    spread = shocks.common[:, SIGNED, -1] * (0.5 + np.abs(shocks.common[:, SIGNED, 0])) ** (0.08 * gain)
    shocks.common[:, SIGNED, -1] = spread / np.sqrt(np.square(spread).mean(0))


def _loading(fields: slice | int, shocks: Shocks, gain: float) -> None:
    shocks.loadings[:, fields, 0] *= 1 + 0.15 * gain
    shocks.loadings[:] = bounded(shocks.loadings)


def _link(fields: slice | int, cause: slice | int, shocks: Shocks, gain: float) -> None:
    shocks.links[:, fields, cause] += 0.15 * gain


def on_shocks(change: Callable, *arguments: object) -> Gain:
    def apply(process: Process, gain: float) -> None:
        for shocks in process.ordinary, process.opening:
            change(*arguments, shocks, gain)

    return apply


OWN, MARKET = "head", "market_head"
GAINS: list[Gain] = [
    partial(_bias, at.VOLATILITY, 0.02),
    _ceiling,
    *(band(at.VOLATILITY, head, at.RANGE, d, 0.08) for head in (OWN, MARKET) for d in range(len(DECAYS))),
    band(at.VOLATILITY, OWN, at.SIZE, FAST, 0.05),
    average(at.VOLATILITY, OWN, at.RETURN, FAST, 0.03),
    *(average(at.VOLATILITY, MARKET, at.RETURN, d, size) for d, size in ((LAST, 0.02), (FAST, 0.05), (MIDDLE, 0.1))),
    *(average(at.MEAN, OWN, at.RETURN, d, size) for d, size in ((LAST, 0.02), (FAST, 0.04), (MIDDLE, 0.06))),
    *(average(at.MEAN, MARKET, at.RETURN, d, size) for d, size in ((LAST, 0.03), (FAST, 0.05))),
    partial(_bias, at.MARKET_SHARE, 0.1),
    *(average(at.MARKET_SHARE, MARKET, at.RANGE, d, 0.2) for d in (SLOW, FAST)),
    average(at.MARKET_SHARE, MARKET, at.RETURN, MIDDLE, 0.5),
    *(band(at.MARKET_SHARE, MARKET, at.OWN_SIZE, d, 0.2) for d in (SLOWEST, SLOW, MIDDLE, FAST)),
    partial(_bias, at.WICK_SCALE, 0.03),
    average(at.WICK_SCALE, OWN, at.RANGE, MIDDLE, 0.08),
    partial(_bias, at.GAP_SCALE, 0.08),
    partial(_bias, at.NIGHT_SCALE, 0.1),
    *(band(at.EXPECTED, OWN, at.LEVEL, d, 0.07) for d in range(len(DECAYS))),
    *(band(at.EXPECTED, MARKET, at.LEVEL, d, 0.07) for d in (SLOW, FAST)),
    *(band(at.EXPECTED, OWN, at.RANGE, d, 0.05) for d in (SLOW, FAST)),
    *(band(at.EXPECTED, MARKET, at.RANGE, d, 0.1) for d in (SLOWEST, MIDDLE)),
    partial(_bias, at.EXPECTED + 1, 0.08),
    on_shocks(_shape, BODY, 0.08, 0),
    on_shocks(_shape, BODY, 0, 0.08),
    on_shocks(_shape, GAP, 0.15, 0),
    on_shocks(_shape, WICKS, 0.1, 0),
    on_shocks(_market_shape, 0.15, 0),
    on_shocks(_market_shape, 0, 0.15),
    on_shocks(_dispersion),
    on_shocks(_dispersion_link),
    *(on_shocks(_loading, fields) for fields in (GAP, WICKS, SPLIT, CHANNEL)),
    on_shocks(_link, WICKS, -2),
    on_shocks(_link, CHANNEL, -1),
    on_shocks(_link, CHANNEL, WICKS),
]


def _copy(process: Process) -> Process:
    """Of all but the own shocks, which are large and which no gain changes."""
    parts: Any = (part._replace(**{k: x.copy() for k, x in part._asdict().items() if k != "own"}) for part in process)
    return Process(*parts)


def adjusted(process: Process, gains: np.ndarray) -> Process:
    process = _copy(process)
    for change, gain in zip(GAINS, gains, strict=True):
        if gain:
            change(process, float(gain))
    return process


def with_tails(process: Process, stretch: np.ndarray) -> Process:
    """Each symbol's gaps and bodies with heavier tails, or lighter."""
    process = _copy(process)
    for field in GAP, BODY:
        _shape(field, 1, 0, process.ordinary, stretch[:, None, None])
    return process
