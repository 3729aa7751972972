"""Hawkes processes on a grid of bars, where each node listens to a few others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from synthgen.influence.events import KINDS, Events, detect_events
from synthgen.influence.graph import InfluenceGraph
from synthgen.influence.signals import measure_signals, remember
from synthgen.influence.solvers import Likelihood, solve, stabilise
from synthgen.market.history import History

DECAYS = (2.0, 1.0, 0.5, 0.25, 0.12, 0.06, 0.03)  # a bar
NODES_TO_CHOOSE_DECAY = 32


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
    return fit_bar_process(fired, watched, [sources for sources in heard for _ in KINDS], sparsity=sparsity)


def fit_bar_process(
    fired: np.ndarray,
    watched: np.ndarray,
    sources: Sequence[np.ndarray],
    solver: str = "em",
    credit: float = 0,
    sparsity: float = 0,
) -> BarProcess:
    """Fit (nodes, bars) events, each node excited by its `sources`, which are granted `credit` events beforehand."""
    nodes = len(sources)
    rates = (fired.sum(axis=1) + 1) / (watched.sum(axis=1) + 1)

    def fit(node: int, decay: float) -> tuple[np.ndarray, float]:
        return solve(bar_likelihood(fired[node], watched[node], fired[sources[node]], decay, credit), solver, sparsity)

    sample = np.unique(np.linspace(0, nodes - 1, NODES_TO_CHOOSE_DECAY).astype(int))
    decay = max(DECAYS, key=lambda decay: sum(fit(node, decay)[1] for node in sample))
    rows = [stabilise(fit(node, decay)[0], rates[sources[node]], rates[node]) for node in range(nodes)]
    starts = np.cumsum([0, *map(len, sources)])
    entries = np.concatenate([row[1:] for row in rows]), np.concatenate(sources), starts
    return BarProcess(np.array([row[0] for row in rows]), sparse.csr_array(entries, shape=(nodes, nodes)), decay)


def bar_likelihood(
    fired: np.ndarray, watched: np.ndarray, sources: np.ndarray, decay: float, credit: float
) -> Likelihood:
    """One node's problem, from its own events and those of its (sources, bars) alone."""
    columns = np.vstack([np.ones(len(fired)), remember(sources, np.exp(-decay))])
    granted = np.r_[0, np.full(len(sources), credit)]  # with as much exposure, so that it never implies a weight over 1
    return Likelihood(np.ascontiguousarray(columns[:, fired].T, np.float32), columns @ watched + granted, granted)
