"""Granger tests: does a source's past predict a target, beyond the target's own past and the background?"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from synthgen.influence.channels import CHANNELS, RETURN, SHARES, past, predictors_of

CONTROL_PASTS = (1, 2, 0.6, 0.9, 0.98)
FEWEST_BARS = 60
SHORTLIST_Z = 2.0  # a weaker correlation cannot survive the correction for a pair's many tests
CONDITION_P = 0.01  # a source this convincing becomes a control for the weaker ones
STRETCHES, STABLE_Z = 4, 1.645
LARGEST_SKEW = 0.45  # of a score; beyond it the correction is itself unreliable


class Evidence(NamedTuple):
    source: int
    target: int
    p_value: float  # given the target's stronger sources
    p_alone: float  # without them
    channel: str  # of the target, in the strongest test
    stable: bool


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.sqrt(np.einsum("...t,...t->...", rows, rows))[..., None] + 1e-6)


def screen(channels: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    """For each target, the `count` other symbols whose past is most correlated with it on any path."""
    fields = np.nan_to_num(channels)
    responses, memory = fields[:, targets], _unit(past(fields[:, targets], 0.8))
    responses = _unit(responses - memory * np.einsum("cst,cst->cs", responses, memory)[..., None])
    best = np.zeros((len(targets), fields.shape[1]), np.float32)
    for predictor, moved in zip(map(_unit, predictors_of(fields)), SHARES, strict=True):
        for channel in np.flatnonzero(moved):
            correlation = responses[channel] @ predictor.T
            np.maximum(best, np.abs(correlation) if channel == RETURN else correlation, out=best)
    best[np.arange(len(targets)), targets] = -1
    return np.argpartition(-best, count - 1, axis=1)[:, :count]


def weigh_sources(channels: np.ndarray, background: np.ndarray, target: int, sources: np.ndarray) -> list[Evidence]:
    """Test the edges into one target, strongest first. Sources that are left out have a p-value of 1."""
    bars = np.flatnonzero(np.isfinite(channels[RETURN, target]))
    own = np.nan_to_num(channels[:, target])
    known = np.vstack([own, background])
    controls = np.vstack([np.ones_like(own[0]), background, *(past(known, shape) for shape in CONTROL_PASTS)])
    if len(bars) < FEWEST_BARS + len(controls) or not len(sources):
        return []
    basis = _orthonormal(controls.take(bars, axis=1))
    responses = _without(own.take(bars, axis=1), basis)

    predictors = np.stack(list(predictors_of(np.nan_to_num(channels[:, sources]))))
    spread_out = np.zeros_like(own)
    spread_out[:, bars] = _unit(responses) * np.sqrt(len(bars))
    rough = np.abs(predictors @ spread_out.T) / (
        np.sqrt(np.einsum("pst,pst->ps", predictors, predictors))[..., None] + 1e-6
    )
    paths, owners = np.nonzero((rough * (SHARES > 0)[:, None]).max(axis=2) > SHORTLIST_Z)
    predictors, owners = _without(predictors[paths, owners].take(bars, axis=1), basis), sources[owners]

    leverage = np.minimum(np.sum(basis**2, axis=0), 0.9)
    alone = logs = _log_p_values(predictors, responses, leverage, SHARES[paths])
    evidence, waiting = [], np.isin(owners, owners[alone.min(axis=1) < 0])
    while waiting.any():
        row, channel = np.unravel_index(np.where(waiting[:, None], logs, np.inf).argmin(), logs.shape)
        source, rows = int(owners[row]), owners == owners[row]
        p_value, p_alone = np.exp(logs[row, channel]), np.exp(alone[rows].min())
        together = np.isfinite(channels[RETURN, source, bars])
        stable = _is_stable((predictors[row] * responses[channel])[together])
        evidence.append(Evidence(source, target, p_value, p_alone, CHANNELS[channel], stable))
        waiting &= ~rows
        if p_value < CONDITION_P:
            explained = _orthonormal(predictors[rows])
            predictors, responses = _without(predictors, explained), _without(responses, explained)
            logs = _log_p_values(predictors, responses, leverage, SHARES[paths])
    return evidence


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    units = _unit(rows.astype(float))
    values, vectors = np.linalg.eigh(units @ units.T)
    kept = values > 1e-6
    return (vectors[:, kept] / np.sqrt(values[kept])).T.astype(np.float32) @ units.astype(np.float32)


def _without(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return rows - rows @ basis.T @ basis


def _log_p_values(
    predictors: np.ndarray, responses: np.ndarray, leverage: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Score tests that allow for changing variance (HC2), with Hall's correction for skew and Bonferroni's.

    Returns may follow or oppose a source; on the other channels only excitation counts.
    """
    z = predictors @ responses.T / np.sqrt((predictors**2 @ (responses**2 / (1 - leverage)).T).astype(float) + 1e-6)
    skews = (np.einsum("st,st,st->s", units, units, units) for units in map(_unit, (predictors, responses)))
    skew = (np.outer(*skews) * np.sqrt(len(leverage))).clip(-LARGEST_SKEW, LARGEST_SKEW)
    z = z + skew * (z**2 / 3 + 1 / 6) + skew**2 * z**3 / 27
    logs = log_ndtr(-z)
    logs[:, RETURN] = np.log(2) + log_ndtr(-np.abs(z[:, RETURN]))
    return np.where(shares > 0, logs - np.log(shares + 1e-30), 0).clip(max=0)


def _is_stable(products: np.ndarray) -> bool:
    """Whether the effect still shows once the stretch of history that supports it most is left out."""
    stretches = sorted(np.array_split(products * np.sign(products.sum()), STRETCHES), key=np.sum)
    rest = np.concatenate(stretches[:-1])
    return bool(rest.sum() > STABLE_Z * np.linalg.norm(rest))
