"""The arrays that define the neural market, shared by its torch form and its compiled twin.

Shapes use N symbols, F fields (gap, body, upper, lower, then each channel), C channels and K factors.
"""

from typing import Any, NamedTuple

import numpy as np

Array = Any  # float32 unless noted: numpy for the kernel, torch for training

# Fields of a bar. Channels (volume, open interest) follow from CHANNEL on.
GAP, BODY, UPPER, LOWER, CHANNEL = range(5)
WICKS, SPLIT = UPPER, LOWER  # their shocks: sqrt(range ** 2 - body ** 2), and (upper - lower) / (upper + lower)

# Signals that a finished bar feeds back. Each channel's level follows from LEVEL on.
SIZE, RANGE, OWN_SIZE, GAP_SIZE, RETURN, NIGHT, LEVEL = range(7)
SIZES = 4  # the first signals are positive, and the network sees the logs of their averages
DECAYS = (0.998, 0.99, 0.95, 0.75, 0.0)  # of each signal's moving averages
USUAL = 2  # the average of a symbol's size by which its return is judged when the market's part is taken out
SIZE_FLOOR, SIZE_CEILING, RETURN_CEILING = 0.05, 25.0, 10.0

# Outputs of the network. Each channel's expected level and log spread follow from EXPECTED on.
MEAN, VOLATILITY, GAP_SCALE, NIGHT_SCALE, WICK_SCALE, MARKET_SHARE, EXPECTED = range(7)

MESSAGES, EMBEDDING, HIDDEN = 4, 2, 8
ATTENDED_DECAYS = 2  # neighbours pass on their fastest features
LEAK = 0.2  # slope of the attention's leaky ReLU

KNOTS, KNOT_SOFTNESS = 128, 3.0  # a quantile map's knots are even in x / (|x| + KNOT_SOFTNESS)
GAP_IN_SUM = 0.6  # a daily gap's size beside the body's
CASES = 7  # maps a field, chosen by the fields before it
SCORE_RANGE = 5.0  # a channel is modelled as a standard score, and mapped back from knots even within this of 0


class Network(NamedTuple):
    """Graph attention, an LSTM and a linear head. A symbol's inputs are [features, messages, embedding, hidden]."""

    project: Array  # (attended features, MESSAGES)
    attention: Array  # (2, MESSAGES): scores the source and the target
    edge_source: Array  # (edges,) int64
    edge_target: Array  # (edges,) int64, ascending
    edge_logit: Array  # (edges,)
    reach: Array  # (N, MESSAGES): how strongly each symbol hears its neighbours
    embedding: Array  # (N, EMBEDDING)
    gates: Array  # (fastest features + MESSAGES + EMBEDDING + HIDDEN, 4 HIDDEN), in torch's gate order
    market_gates: Array  # (fastest features, 4 HIDDEN)
    gate_bias: Array  # (4 HIDDEN,)
    head: Array  # (N, inputs, outputs)
    market_head: Array  # (N, features, outputs)
    bias: Array  # (N, outputs)
    bounds: Array  # (N, outputs, 2): the range seen in training


class Shocks(NamedTuple):
    """The joint law of one kind of bar's surprises: market factors, a sparse edge and each symbol's own shock."""

    common: Array  # (rows, F, K + 1): each field's factors, then the dispersion between symbols
    like: Array  # (N,) int64: whose own shocks and maps a symbol uses; invented symbols share their template's
    own: Array  # (real symbols, rows, F)
    loadings: Array  # (N, F, K)
    partner: Array  # (N, F) int64: an earlier symbol whose own shock is partly shared
    kinship: Array  # (N, F): the correlation with that shock
    links: Array  # (N, F, F + 3): on the earlier fields, then on the log sizes of gap, body and their sum
    unlinked: Array  # (N, F, 2): the intercept, and the weight of the field's own surprise
    quantiles: Array  # (real symbols, F, CASES, KNOTS + 1): from the combined shock to the symbol's distribution
    stillness: Array  # (real symbols, 2): a gap or body within this of zero is zero


class Scales(NamedTuple):
    """From standard units to log moves and relative volumes. The three tables multiply."""

    by_kind: Array  # (2, N, F): ordinary bars, and intraday bars that open a session
    by_slot: Array  # (slots, N, F)
    by_weekday: Array  # (7, N, F)
    beta: Array  # (N,): of a return over its usual size, on the market's mean of that
    limits: Array  # (N, 2): the farthest that a bar may fall and rise from the previous close
    swing: Array  # (N, C): stretches a channel's standard level
    amounts: Array  # (N, C, KNOTS + 1): from a channel's score to its amount, relative to the usual

    def units(self, clock: "Clock") -> Array:
        """(bars, N, F): one standard unit."""
        return self.by_kind[clock.kind] * self.by_slot[clock.slot] * self.by_weekday[clock.weekday]


class State(NamedTuple):
    """What a market remembers. The kernel and torch each add an axis for scenarios in front."""

    averages: Array  # (N, decays, signals)
    hidden: Array  # (N, HIDDEN)
    cell: Array  # (N, HIDDEN)


class Process(NamedTuple):
    network: Network
    ordinary: Shocks
    opening: Shocks
    scales: Scales


class Clock(NamedTuple):
    """Where each bar stands in the calendar, as int64 indices into the tables of `Scales`."""

    kind: Array
    slot: Array
    weekday: Array


class Stress(NamedTuple):
    """What the user lays over a stretch of bars."""

    multiple: np.float32  # of volatility
    drift: Array  # (N,): added to the body of every bar that moves
    jolts: Array  # (bars, N): added to the body


COMMON_ROW, FACTOR_SIGNS, OWN_ROW = range(3)  # a bar's uniform noise: two for the market, then one a symbol
