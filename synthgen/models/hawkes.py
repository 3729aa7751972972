"""Fits the `hawkes` model: the event process itself, and each symbol's past bars sorted by their events."""

import numpy as np

from synthgen.influence import fit_event_process
from synthgen.influence.events import Events
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.history import History
from synthgen.models import factors
from synthgen.models.seasons import mean_of
from synthgen.models.standard import Bars, fit_scales, normal_scores
from synthgen.sampling.events import BURST, DOWN, FALL, FLAGS, KINDS, QUIET, RISE, SPELL, UP, EventDynamics, Excitation
from synthgen.sampling.parameters import BODY, CHANNEL, GAP
from synthgen.sampling.sampler import Growth

MOST_BARS = 20_000  # the latest of each symbol are kept
FEWEST_OF_A_PATTERN = 5


def fit_hawkes_model(history: History, bars: Bars, graph: InfluenceGraph) -> tuple[EventDynamics, Growth]:
    events, process = fit_event_process(history, graph)
    adjacency, rate = process.adjacency, 1 - np.exp(-process.decay)
    usual = process.baseline
    for _ in range(200):
        usual = process.baseline + adjacency @ usual
    usual = usual.reshape(-1, KINDS)

    scales = fit_scales(bars, history)
    channels = np.exp(np.nan_to_num(bars.moves[..., CHANNEL:]))
    unit = scales.units(bars.clock)
    standard = np.concatenate([bars.moves[..., :CHANNEL], channels], -1) / unit
    direction = np.where(events.fired[:, RISE], UP, np.where(events.fired[:, FALL], DOWN, QUIET))
    patterns = direction * FLAGS + 2 * events.fired[:, SPELL] + events.fired[:, BURST]

    pools, spans = list[np.ndarray](), np.zeros((len(usual), 2, 3 * FLAGS, 2), np.int64)
    first = 0
    for i, (present, rates) in enumerate(zip(bars.present.T, usual, strict=True)):
        chances = np.array([rates[FALL], 1 - rates[FALL] - rates[RISE], rates[RISE]])
        for kind in 0, 1:
            rows = np.flatnonzero(present & (bars.clock.kind == kind))[-MOST_BARS:]
            if not len(rows) and kind:
                spans[i, kind] = spans[i, 0]
                continue
            rows = rows if len(rows) else np.flatnonzero(present)
            for pattern, pool in enumerate(_by_pattern(standard[rows, i], unit[rows, i], patterns[i, rows], chances)):
                spans[i, kind, pattern] = first, len(pool)
                pools.append(pool)
                first += len(pool)

    rank = min(max(len(usual) // 2, 1), factors.MOST_FACTORS)
    loadings = factors.find_loadings(factors.correlation(normal_scores(bars.returns / unit[..., BODY])), rank)
    starts, sources = (np.asarray(x, np.int64) for x in (adjacency.indptr, adjacency.indices))
    excitation = Excitation(process.baseline, starts, sources, adjacency.data, np.array([rate]))
    dynamics = EventDynamics(
        excitation, memory_after(events, rate), loadings, np.concatenate(pools, dtype=np.float32), spans, scales
    )
    gap, body = bars.moves[..., GAP], bars.moves[..., BODY]
    moving = np.maximum(mean_of(np.sign(np.abs(gap) + np.abs(body))), 0.01)
    return dynamics, Growth(bars.mean_return, mean_of(np.square(gap + body)), moving)


def memory_after(events: Events, rate: float) -> np.ndarray:
    fired = events.fired[..., -1000:]
    return (fired @ (rate * (1 - rate) ** np.arange(fired.shape[2])[::-1])).ravel()


def _by_pattern(bars: np.ndarray, unit: np.ndarray, patterns: np.ndarray, chances: np.ndarray) -> list[np.ndarray]:
    """One symbol's bars for each pattern, by return. A rare pattern takes all bars of its direction.

    Bars that move are shifted so that a pool's mean depends on its direction alone, and the long-run mean is zero.
    """
    gap_in_body, field = unit[:, GAP].mean() / unit[:, BODY].mean(), BODY if bars[:, BODY].any() else GAP
    returns = bars[:, BODY] + bars[:, GAP] * gap_in_body
    directions = [patterns // FLAGS == way for way in (DOWN, QUIET, UP)]
    directions = [rows if rows.any() else np.ones_like(rows) for rows in directions]
    means = np.array([returns[rows].mean() for rows in directions])
    pools = []
    for pattern in range(3 * FLAGS):
        rows = (
            patterns == pattern if np.sum(patterns == pattern) >= FEWEST_OF_A_PATTERN else directions[pattern // FLAGS]
        )
        pool = bars[rows][np.argsort(returns[rows])]
        shift, moving = means[pattern // FLAGS] - chances @ means - returns[rows].mean(), pool[:, field] != 0
        pool[moving, field] += shift / max(moving.mean(), 0.01) / (gap_in_body if field == GAP else 1)
        pools.append(pool)
    return pools
