"""Granger tests: does a source's past predict a target, beyond the target's own past and the background?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from synthgen.influence.signals import Signals, remember

CHANNELS = ("return", "volatility", "jump", "range", "volume")
RETURN, VOLATILITY, JUMP, RANGE, VOLUME = range(len(CHANNELS))
JUMP_SIZE = 2.5  # standard deviations

# For each channel of a source: the target's channels that it may move, and its pasts. A whole number is that lag;
# a fraction is the persistence of an exponential average.
PATHS: dict[int, tuple[tuple[int, ...], tuple[float, ...]]] = {
    RETURN: ((RETURN,), (1, 2, 3, 4, 5, 0.6, 0.9)),
    VOLATILITY: ((VOLATILITY, RANGE), (1, 2, 3, 4, 5, 0.6, 0.9)),
    JUMP: ((VOLATILITY, JUMP), (1, 2, 3, 0.6, 0.9)),
    VOLUME: ((VOLUME,), (1, 2, 0.6)),
}
CONTROL_PASTS = (1, 2, 0.6, 0.9, 0.98)
MOVES = np.array([[k in moved for k in range(len(CHANNELS))] for moved, pasts in PATHS.values() for _ in pasts])
TESTS = int(MOVES.sum())  # of each pair
FEWEST_BARS = 60
SHORTLIST_Z = 2.0  # a weaker correlation cannot survive the correction for TESTS
CONDITION_P = 0.01  # a source this convincing becomes a control for the weaker ones
STRETCHES, STABLE_Z = 4, 1.645


class Evidence(NamedTuple):
    source: int
    target: int
    p_value: float  # given the target's stronger sources
    p_alone: float  # without them
    channel: str  # of the target, in the strongest test
    stable: bool


def channels(signals: Signals, symbols: np.ndarray | slice) -> np.ndarray:
    """(channels, symbols, bars), centred, and zero where nothing was seen."""
    move = signals.move[symbols]
    size = np.abs(move)
    jump = np.clip(size - JUMP_SIZE + 0.5, 0, 1)
    fields = np.stack([move.clip(-5, 5), size.clip(0, 5), jump, signals.spread[symbols], signals.volume[symbols]])
    seen = np.isfinite(fields)
    fields[~seen] = 0
    fields -= seen * (fields.sum(axis=2, keepdims=True) / np.maximum(seen.sum(axis=2, keepdims=True), 1)).astype("f4")
    return fields


def past(series: np.ndarray, shape: float) -> np.ndarray:
    if shape < 1:
        return remember(series, shape).astype(np.float32)
    lagged = np.zeros_like(series)
    lagged[..., int(shape) :] = series[..., : -int(shape)]
    return lagged


def _predictors(fields: np.ndarray) -> Iterator[np.ndarray]:
    """One (symbols, bars) array for each row of MOVES."""
    return (past(fields[channel], shape) for channel, (_, pasts) in PATHS.items() for shape in pasts)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.sqrt(np.einsum("...t,...t->...", rows, rows))[..., None] + 1e-6)


def screen(signals: Signals, targets: np.ndarray, count: int) -> np.ndarray:
    """For each target, the `count` other symbols whose past is most correlated with it on any path."""
    fields = channels(signals, slice(None))
    responses, memory = fields[:, targets], _unit(past(fields[:, targets], 0.8))
    responses = _unit(responses - memory * np.einsum("cst,cst->cs", responses, memory)[..., None])
    best = np.zeros((len(targets), fields.shape[1]), np.float32)
    for predictor, moved in zip(map(_unit, _predictors(fields)), MOVES, strict=True):
        for channel in np.flatnonzero(moved):
            correlation = responses[channel] @ predictor.T
            np.maximum(best, np.abs(correlation) if channel == RETURN else correlation, out=best)
    best[np.arange(len(targets)), targets] = -1
    return np.argpartition(-best, count - 1, axis=1)[:, :count]


def weigh_sources(signals: Signals, background: np.ndarray, target: int, sources: np.ndarray) -> list[Evidence]:
    """Test the edges into one target, strongest first. Sources that are left out have a p-value of 1."""
    bars = np.flatnonzero(np.isfinite(signals.move[target]))
    own = channels(signals, np.array([target]))[:, 0]
    known = np.vstack([own, background])
    controls = np.vstack([np.ones_like(own[0]), background, *(past(known, shape) for shape in CONTROL_PASTS)])
    if len(bars) < FEWEST_BARS + len(controls) or not len(sources):
        return []
    basis = _orthonormal(controls.take(bars, axis=1))
    responses = _without(own.take(bars, axis=1), basis)

    predictors = np.stack(list(_predictors(channels(signals, sources))))
    spread_out = np.zeros_like(own)
    spread_out[:, bars] = _unit(responses) * np.sqrt(len(bars))
    rough = np.abs(predictors @ spread_out.T) / (
        np.sqrt(np.einsum("pst,pst->ps", predictors, predictors))[..., None] + 1e-6
    )
    paths, owners = np.nonzero((rough * MOVES[:, None]).max(axis=2) > SHORTLIST_Z)
    predictors, owners = _without(predictors[paths, owners].take(bars, axis=1), basis), sources[owners]

    freedom = np.sqrt(1 - len(basis) / len(bars))
    z = alone = freedom * _z_scores(predictors, responses) * MOVES[paths]
    evidence, waiting = [], np.ones(len(paths), bool)
    while waiting.any():
        row, channel = np.unravel_index(np.where(waiting[:, None], z, -1).argmax(), z.shape)
        source, rows = int(owners[row]), owners == owners[row]
        p_value, p_alone = _p_value(z[row, channel]), _p_value(alone[rows].max())
        together = np.isfinite(signals.move[source, bars])
        stable = _is_stable((predictors[row] * responses[channel])[together])
        evidence.append(Evidence(source, target, p_value, p_alone, CHANNELS[channel], stable))
        waiting &= ~rows
        if p_value < CONDITION_P:
            explained = _orthonormal(predictors[rows])
            predictors, responses = _without(predictors, explained), _without(responses, explained)
            z = freedom * _z_scores(predictors, responses) * MOVES[paths]
    return evidence


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    units = _unit(rows.astype(float))
    values, vectors = np.linalg.eigh(units @ units.T)
    kept = values > 1e-6
    return (vectors[:, kept] / np.sqrt(values[kept])).T.astype(np.float32) @ units.astype(np.float32)


def _without(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return rows - rows @ basis.T @ basis


def _z_scores(predictors: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Score tests that allow for changing variance, with Hall's correction for skew.

    Returns may follow or oppose a source; on the other channels only excitation counts.
    """
    squares = predictors * predictors
    spread = np.sqrt((squares @ (responses * responses).T).astype(float) + 1e-6)
    z, skew = (
        predictors @ responses.T / spread,
        (squares * predictors) @ (responses * responses * responses).T / spread**3,
    )
    z = z + skew * (z**2 / 3 + 1 / 6) + skew**2 * z**3 / 27
    z[:, RETURN] = np.abs(z[:, RETURN])
    return z.clip(0)


def _p_value(z: float) -> float:
    """Bonferroni over a pair's tests, counting both tails of those on returns."""
    return min(1.0, float((TESTS + MOVES[:, RETURN].sum()) * ndtr(-z)))


def _is_stable(products: np.ndarray) -> bool:
    """Whether the effect still shows once the stretch of history that supports it most is left out."""
    stretches = sorted(np.array_split(products * np.sign(products.sum()), STRETCHES), key=np.sum)
    rest = np.concatenate(stretches[:-1])
    return bool(rest.sum() > STABLE_Z * np.linalg.norm(rest))
