"""Granger tests: does a source's past predict a target, beyond the target's own past and the background?

A window's regression gives sums that add up over windows, so a long history is tested without being held at once.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from synthgen.influence.channels import RETURN, SHARES, past, predictors_of
from synthgen.influence.factors import NetMarket

CONTROL_PASTS = (1, 2, 0.6, 0.9, 0.98)
FEWEST_BARS = 60
SHORTLIST_Z = 2.0  # a weaker correlation cannot survive the correction for a pair's many tests
STRETCHES = 4
LARGEST_SKEW = 0.45  # of a score; beyond it the correction is itself unreliable


class Rows(NamedTuple):
    """The predictors under test."""

    paths: np.ndarray  # rows of SHARES
    owners: np.ndarray  # symbols

    @classmethod
    def all_of(cls, sources: np.ndarray) -> "Rows":
        return cls(np.arange(len(SHARES)).repeat(len(sources)), np.tile(sources, len(SHARES)))

    def where(self, chosen: np.ndarray) -> "Rows":
        return Rows(self.paths[chosen], self.owners[chosen])

    def promising(self, z: np.ndarray) -> np.ndarray:
        return (np.abs(z) * (SHARES[self.paths] > 0)).max(axis=1) > SHORTLIST_Z


@dataclass(frozen=True)
class Scores:
    products: np.ndarray  # (rows, channels) of predictor and response
    variances: np.ndarray  # of those, allowing for changing variance (HC2)
    predictor_powers: np.ndarray  # (2, rows): sums of squares and of cubes
    response_powers: np.ndarray  # (2, channels)
    bars: int

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def z(self) -> np.ndarray:
        return self.products / np.sqrt(self.variances + 1e-6)

    def log_p_values(self, rows: Rows) -> np.ndarray:
        """Score tests, with Hall's correction for skew and Bonferroni's.

        Returns may follow or oppose a source; on the other channels only excitation counts.
        """
        z, shares = self.z, SHARES[rows.paths]
        powers = self.predictor_powers, self.response_powers
        skews = (cubes / (np.sqrt(squares) + 1e-6) ** 3 for squares, cubes in powers)
        skew = (np.outer(*skews) * np.sqrt(self.bars)).clip(-LARGEST_SKEW, LARGEST_SKEW)
        z = z + skew * (z**2 / 3 + 1 / 6) + skew**2 * z**3 / 27
        logs = log_ndtr(-z)
        logs[:, RETURN] = np.log(2) + log_ndtr(-np.abs(z[:, RETURN]))
        return np.where(shares > 0, logs - np.log(shares + 1e-30), 0).clip(max=0)


@dataclass(frozen=True)
class Regression:
    """One target's responses and their predictors in one window, both net of the controls."""

    rows: Rows
    predictors: np.ndarray  # (rows, bars)
    responses: np.ndarray  # (channels, bars)
    leverage: np.ndarray
    traded: np.ndarray  # (symbols, all bars): NaN where a symbol has no bar
    bars: np.ndarray  # those that the target has

    @classmethod
    def of(cls, market: NetMarket, target: int, rows: Rows, shortlist: bool = False) -> "Regression | None":
        """None where there is too little to test. A `shortlist` drops the rows that this window makes hopeless."""
        channels = market.channels
        bars = np.flatnonzero(np.isfinite(channels[RETURN, target]))
        own, background = np.nan_to_num(channels[:, target]), market.background(target)
        known = np.vstack([own, background])
        controls = np.vstack([np.ones_like(own[0]), background, *(past(known, shape) for shape in CONTROL_PASTS)])
        if len(bars) < FEWEST_BARS + len(controls) or not len(rows.owners):
            return None
        basis = _orthonormal(controls.take(bars, axis=1))
        responses = _without(own.take(bars, axis=1), basis)

        sources, places = np.unique(rows.owners, return_inverse=True)
        predictors = np.stack(list(predictors_of(np.nan_to_num(channels[:, sources]))))
        if shortlist:
            spread_out = np.zeros_like(own)
            spread_out[:, bars] = unit(responses) * np.sqrt(len(bars))
            rough = predictors @ spread_out.T / _lengths(predictors)
            chosen = rows.promising(rough[rows.paths, places])
            rows, places = rows.where(chosen), places[chosen]
        predictors = _without(predictors[rows.paths, places].take(bars, axis=1), basis)
        return cls(rows, predictors, responses, np.minimum(np.sum(basis**2, axis=0), 0.9), channels[RETURN], bars)

    def given(self, source: int) -> "Regression":
        explained = _orthonormal(self.predictors[self.rows.owners == source])
        predictors, responses = _without(self.predictors, explained), _without(self.responses, explained)
        return replace(self, predictors=predictors, responses=responses)

    def scores(self) -> Scores:
        predictors, responses = self.predictors, self.responses
        sums = predictors @ responses.T, predictors**2 @ (responses**2 / (1 - self.leverage)).T
        powers = ([np.einsum("st,st->s", x, x), np.einsum("st,st,st->s", x, x, x)] for x in (predictors, responses))
        products, variances, of_predictors, of_responses = (np.array(part, float) for part in (*sums, *powers))
        return Scores(products, variances, of_predictors, of_responses, len(self.bars))

    def stretches(self, row: int, channel: int) -> np.ndarray:
        """(STRETCHES, 3): in time order, the count, sum and sum of squares of one test's products."""
        together = np.isfinite(self.traded[self.rows.owners[row], self.bars])
        parts = np.array_split((self.predictors[row] * self.responses[channel])[together], STRETCHES)
        return np.array([(len(part), part.sum(), part @ part) for part in parts], float)


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / _lengths(rows)


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...t,...t->...", rows, rows))[..., None] + 1e-6


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    units = unit(rows.astype(float))
    values, vectors = np.linalg.eigh(units @ units.T)
    kept = values > 1e-6
    return (vectors[:, kept] / np.sqrt(values[kept])).T.astype(np.float32) @ units.astype(np.float32)


def _without(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return rows - rows @ basis.T @ basis
