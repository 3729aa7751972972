"""The compiled twin of `models.surprise`: one bar's standard shocks for every symbol and field."""

import math

import numpy as np

from synthgen.sampling.functions import clip, exp, inlined, interpolate, log
from synthgen.sampling.lanes import Lanes, fill, fma, gather
from synthgen.sampling.parameters import (
    BODY,
    CASES,
    CHANNEL,
    COMMON_ROW,
    FACTOR_SIGNS,
    GAP,
    GAP_IN_SUM,
    KNOT_SOFTNESS,
    MARKET_SHARE,
    OWN_ROW,
    SPLIT,
    WICKS,
    Shocks,
)


@inlined
def _draw_factors(shocks: Shocks, noise: np.ndarray, factors: np.ndarray) -> None:
    """One past bar's factors. Past the market's own, those of gap and body get random signs."""
    rows, fields, width = shocks.common.shape
    row, bits = np.floor(noise[COMMON_ROW] * rows) * (fields * width), noise[FACTOR_SIGNS]
    for f in range(fields):
        for k in range(width):
            factors[f, k] = gather(shocks.common, row, f * width + k)
    for k in range(1, width - 1):
        bit = np.floor(bits * 2.0)
        bits = bits * 2.0 - bit
        for f in range(BODY + 1):
            factors[f, k] *= bit * 2.0 - 1.0


@inlined
def _case(earlier: np.ndarray, field: int) -> Lanes:
    """Which of the field's quantile maps applies."""
    if field == GAP:
        return fill(0.0)
    if field == SPLIT:
        part = 0.5 + 0.5 * earlier[BODY] / (abs(earlier[BODY]) + 0.5 * earlier[WICKS] + 1e-6)
        return np.floor(clip(part * CASES, 0.0, CASES - 1.0))
    size = abs(earlier[field - 1]) if field <= WICKS else 0.5 * (abs(earlier[BODY]) + earlier[WICKS])
    return np.floor(clip(size / (size + 1.0) * (CASES - 1) + 0.9999, 0.0, CASES - 1.0))


@inlined
def surprise(shocks: Shocks, outputs: np.ndarray, noise: np.ndarray, scratch: tuple, drawn: np.ndarray) -> None:
    """Fill `drawn`, (symbols, fields), from uniform `noise`. Each loop's turns are independent, so they overlap."""
    factors, own, sizes, share = scratch
    (symbols, fields, rank), rows = shocks.loadings.shape, shocks.own.shape[1]
    _draw_factors(shocks, noise, factors)
    for i in range(symbols):
        row, share[i] = np.floor(noise[OWN_ROW + i] * rows) * fields, exp(outputs[i, MARKET_SHARE])
        for f in range(fields):
            own[i, f] = gather(shocks.own[shocks.like[i]], row, f)

    for f in range(fields):
        for i in range(symbols):
            kinship, loadings, links = shocks.kinship[i, f], shocks.loadings[i, f], shocks.links[i, f]
            if kinship != 0:
                own[i, f] = kinship * own[shocks.partner[i, f], f] + math.sqrt(1 - kinship * kinship) * own[i, f]
            rest, explained = fill(0.0), loadings[0] * loadings[0]
            for k in range(1, rank):
                rest = fma(loadings[k], factors[f, k], rest)
                explained += loadings[k] * loadings[k]
            rest += math.sqrt(1 - explained) * factors[f, rank] * own[i, f]
            market = loadings[0] * (share[i] if f < CHANNEL else fill(1.0))
            shock = (market * factors[f, 0] + rest) / math.sqrt(market * market + (1 - loadings[0] * loadings[0]))
            value = shocks.unlinked[i, f, 0] + shocks.unlinked[i, f, 1] * shock
            if f > BODY:
                value += links[fields] * sizes[i, 0] + links[fields + 1] * sizes[i, 1] + links[fields + 2] * sizes[i, 2]
            for earlier in range(f):
                value = fma(links[earlier], drawn[i, earlier], value)
            drawn[i, f] = value
            if f == BODY:
                gap = drawn[i, GAP]
                sizes[i, 0], sizes[i, 1] = log(abs(gap) + 0.5), log(abs(value) + 0.5)
                sizes[i, 2] = log(abs(value + GAP_IN_SUM * gap) + 0.5)

    for f in range(fields):
        for i in range(symbols):
            value, like = drawn[i, f], shocks.like[i]
            value = interpolate(shocks.quantiles[like, f], value / (abs(value) + KNOT_SOFTNESS), _case(drawn[i], f))
            if f <= BODY:
                value -= clip(value, -shocks.stillness[like, f], shocks.stillness[like, f])
            drawn[i, f] = max(value, 0.0) if f == WICKS else clip(value, -1.0, 1.0) if f == SPLIT else value
