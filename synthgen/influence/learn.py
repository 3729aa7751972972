"""From a history to its influence graph."""

import numpy as np
from scipy import stats

from synthgen.influence.events import detect_events
from synthgen.influence.graph import InfluenceGraph
from synthgen.influence.process import fit_bar_process, remember
from synthgen.influence.signals import measure_signals
from synthgen.market.history import History

CANDIDATES = 16


def learn_graph(history: History) -> InfluenceGraph:
    events = detect_events(measure_signals(history))
    fired, count = events.fired.any(axis=1), len(history.symbols)
    own = fired - fired.mean(axis=0)
    own -= own.mean(axis=1, keepdims=True)
    past = remember(own, 0.5)
    z = own @ past.T / np.sqrt(own**2 @ past.T**2 + 1e-12)
    np.fill_diagonal(z, np.inf)
    process = fit_bar_process(fired, events.watched, list(np.argsort(-z, axis=1)[:, : CANDIDATES + 1]))
    edges = process.adjacency.tocoo()
    p_value = stats.norm.sf(z[edges.row, edges.col])
    kept = (edges.row != edges.col) & (edges.data > 1e-3) & (p_value < 0.05 / count)
    return InfluenceGraph(history.symbols, edges.col[kept], edges.row[kept], edges.data[kept], p_value[kept])
