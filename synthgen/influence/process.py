"""Hawkes processes on a grid of bars, where each node listens to a few others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from synthgen.influence.events import KINDS, Events, detect_events
from synthgen.influence.graph import InfluenceGraph
from synthgen.influence.pieces import Spread, cut, here, target_blocks
from synthgen.influence.signals import measure_signals, remember
from synthgen.influence.solvers import Likelihood, solve, stabilise
from synthgen.market.history import History

DECAYS = (2.0, 1.0, 0.5, 0.25, 0.12, 0.06, 0.03)  # a bar
NODES_TO_CHOOSE_DECAY = 32
SPAN_WINDOWS = 16  # enough that a span's weights are all but unbiased


class Firings(NamedTuple):
    fired: np.ndarray  # (nodes, bars) bool
    watched: np.ndarray


class _Fit(NamedTuple):
    """Of one node. Every field adds up over spans."""

    caused: np.ndarray  # events, by the baseline and then by each source
    exposure: np.ndarray
    objective: float
    events: int
    bars: int


@dataclass(frozen=True)
class BarProcess:
    """A stable Hawkes process in discrete time. To simulate it, repeat for each bar:

    fired = uniform(nodes) < baseline + adjacency @ memory
    memory += (1 - exp(-decay)) * (fired - memory)
    """

    baseline: np.ndarray  # (nodes,) events a bar
    adjacency: sparse.csr_array  # [target, source]: the target's events that one event of the source brings about
    decay: float  # a bar

    def intensity(self, fired: np.ndarray) -> np.ndarray:
        """The events expected of each node in each bar, given the earlier of these (nodes, bars) events."""
        return self.baseline[:, None] + self.adjacency @ remember(fired, np.exp(-self.decay))


def fit_event_process(history: History, graph: InfluenceGraph) -> tuple[Events, BarProcess]:
    """A history's events, and their process. Node `symbol * len(KINDS) + kind` is one kind of event of one symbol.

    A node is excited by every kind of event of its own symbol and of that symbol's parents in the graph.
    """
    events = detect_events(measure_signals(history))
    return events, fit_by_kind(events, graph.parents())


def fit_by_kind(events: Events, parents: Sequence[np.ndarray], sparsity: float = 0) -> BarProcess:
    """The process of `fit_event_process`, from events and each symbol's parents."""
    kinds = len(KINDS)
    heard = [np.add.outer(np.r_[own, others] * kinds, range(kinds)).ravel() for own, others in enumerate(parents)]
    fired, watched = events.fired.reshape(len(parents) * kinds, -1), events.watched.repeat(kinds, axis=0)
    sources = [sources for sources in heard for _ in KINDS]
    return fit_bar_process([Firings(fired, watched)], sources, sparsity=sparsity)


def fit_bar_process(
    windows: Sequence[Firings],
    sources: Sequence[np.ndarray],
    solver: str = "em",
    credit: float = 0,
    sparsity: float = 0,
    spread: Spread = here,
) -> BarProcess:
    """Fit consecutive windows, each node excited by its `sources`, which are granted `credit` events beforehand.

    A long history is fitted in spans of windows, and each weight is their mean by the source's exposure.
    """
    nodes, spans = len(sources), cut(len(windows), SPAN_WINDOWS)
    fit = partial(_fit_piece, windows, sources, solver, credit, sparsity)

    def pooled(chosen: np.ndarray, decays: Sequence[float]) -> list[_Fit]:
        blocks = target_blocks(len(chosen))
        pieces = iter(spread(fit, [(chosen[block], decays, span) for block in blocks for span in spans]))
        fits = (own for _ in blocks for own in zip(*islice(pieces, len(spans)), strict=True))
        return [_Fit._make(map(sum, zip(*own, strict=True))) for own in fits]

    sample = np.unique(np.linspace(0, nodes - 1, NODES_TO_CHOOSE_DECAY).astype(int))
    objectives = np.reshape([own.objective for own in pooled(sample, DECAYS)], (len(sample), len(DECAYS)))
    decay = DECAYS[objectives.sum(axis=0).argmax()]
    fits = pooled(np.arange(nodes), [decay])
    rates = np.array([(own.events + 1) / (own.bars + 1) for own in fits])
    weights = (own.caused / np.maximum(own.exposure, 1e-300) for own in fits)
    rows = [stabilise(row, rates[sources[node]], rates[node]) for node, row in enumerate(weights)]
    starts = np.cumsum([0, *map(len, sources)])
    entries = np.concatenate([row[1:] for row in rows]), np.concatenate(sources), starts
    return BarProcess(np.array([row[0] for row in rows]), sparse.csr_array(entries, shape=(nodes, nodes)), decay)


def _fit_piece(
    windows: Sequence[Firings],
    sources: Sequence[np.ndarray],
    solver: str,
    credit: float,
    sparsity: float,
    piece: tuple[np.ndarray, Sequence[float], slice],
) -> list[_Fit]:
    """Each of some nodes under each of some decays, over one span."""
    nodes, decays, span = piece
    needed = np.unique(np.concatenate([nodes, *(sources[node] for node in nodes)]))
    parts = ((part.fired[needed], part.watched[nodes]) for part in windows[span])
    fired, watched = map(np.hstack, zip(*parts, strict=True))
    fits = []
    for node, seen in zip(nodes, watched, strict=True):
        own, heard = fired[needed.searchsorted(node)], fired[needed.searchsorted(sources[node])]
        for decay in decays:
            likelihood = bar_likelihood(own, seen, heard, decay, credit)
            weights, objective = solve(likelihood, solver, sparsity)
            fits.append(_Fit(weights * likelihood.exposure, likelihood.exposure, objective, own.sum(), seen.sum()))
    return fits


def bar_likelihood(
    fired: np.ndarray, watched: np.ndarray, sources: np.ndarray, decay: float, credit: float
) -> Likelihood:
    """One node's problem, from its own events and those of its (sources, bars) alone."""
    columns = np.vstack([np.ones(len(fired)), remember(sources, np.exp(-decay))])
    granted = np.r_[0, np.full(len(sources), credit)]  # with as much exposure, so that it never implies a weight over 1
    return Likelihood(np.ascontiguousarray(columns[:, fired].T, np.float32), columns @ watched + granted, granted)
