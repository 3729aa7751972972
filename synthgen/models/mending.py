"""Direct corrections of what is each symbol's own: its sizes, tails and correlations."""

from typing import NamedTuple

import numpy as np

from synthgen.models import factors
from synthgen.models.gains import with_tails
from synthgen.models.neural import NeuralDynamics
from synthgen.models.sample import Sample
from synthgen.models.statistics import character, kurtosis
from synthgen.sampling.parameters import BODY, CHANNEL, GAP

ABSURD = 3  # a log error this large means that history never showed the field, as with a symbol that opens late
CORRELATION_STEP = 1.4  # quantile maps and unequal volatilities let through only part of a change in loadings
TAIL_STEP = 0.2  # of stretch, for each unit of log kurtosis that is missing


class Portrait(NamedTuple):
    sizes: np.ndarray
    tails: np.ndarray
    correlations: np.ndarray

    @classmethod
    def of(cls, sample: Sample) -> "Portrait":
        present = sample.frame.present.astype(np.float32)
        correlations = sample.returns @ sample.returns.T / (present @ present.T + 20)
        return cls(character(sample), kurtosis(sample), correlations)


def balanced(dynamics: NeuralDynamics, errors: Portrait) -> NeuralDynamics:
    """Mend how symbols differ from each other. What is wrong with all alike is left to the gains."""
    sizes, tails, correlations = (
        x - np.median(x, axis, keepdims=True) for x, axis in zip(errors, (1, 0, None), strict=True)
    )
    process = with_tails(dynamics.process, TAIL_STEP * tails.clip(-0.7, 0.7))
    return _recorrelated(_rescaled(dynamics._replace(process=process), sizes), CORRELATION_STEP * correlations)


def levelled(dynamics: NeuralDynamics, sizes: np.ndarray, relative: bool) -> NeuralDynamics:
    """Set each symbol's volatility exactly. One factor for all its price fields leaves its feedback as it is."""
    sizes = np.vstack([sizes[[BODY] * CHANNEL], sizes[CHANNEL:-1], sizes[BODY]])
    return _rescaled(dynamics, sizes - relative * np.median(sizes, 1, keepdims=True))


def _rescaled(dynamics: NeuralDynamics, sizes: np.ndarray) -> NeuralDynamics:
    ratios, scales = (
        np.exp(np.where(np.abs(sizes) < ABSURD, sizes, 0).clip(-0.7, 0.7)).T.astype(np.float32),
        dynamics.process.scales,
    )
    by_kind = scales.by_kind.copy()
    by_kind[..., BODY:CHANNEL] *= ratios[:, BODY:CHANNEL]
    by_kind[..., GAP] *= ratios[:, [GAP, -1]].T
    scales = scales._replace(by_kind=by_kind, swing=scales.swing * ratios[:, CHANNEL:-1])
    return dynamics._replace(process=dynamics.process._replace(scales=scales))


def _recorrelated(dynamics: NeuralDynamics, errors: np.ndarray) -> NeuralDynamics:
    """Gaps take part only as far as they move together at all."""
    shocks = dynamics.process.ordinary
    loadings = shocks.loadings.copy()
    for f in GAP, BODY:
        shared = min(np.square(loadings[:, f]).sum() / (np.square(loadings[:, BODY]).sum() + 1e-9), 1)
        loadings[:, f] = factors.refine(loadings[:, f], loadings[:, f] @ loadings[:, f].T + shared * errors)
    return dynamics._replace(process=dynamics.process._replace(ordinary=shocks._replace(loadings=loadings)))
