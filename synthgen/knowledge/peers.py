"""Peers as a prior for the influence graph."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from synthgen.influence.graph import InfluenceGraph
from synthgen.knowledge.reasoning import Knowledge
from synthgen.market.history import History

MOST_PEERS = 16  # sources for each symbol, since every one is tested


def peer_prior(knowledge: Knowledge, history: History) -> InfluenceGraph:
    """An edge to each symbol from its peers: in a large group, from those that trade the most."""
    numbers, groups = {symbol: number for number, symbol in enumerate(history.symbols)}, defaultdict(list)
    for symbol, group in knowledge.rows("SELECT ?t ?g WHERE { ?s sg:peerGroup ?g ; sg:ticker ?t } ORDER BY ?t"):
        groups[group].append(numbers[symbol])
    traded = np.nansum(history.close[-250:] * history.channels["volume"][-250:], axis=0)
    pairs = set()
    for members in groups.values():
        leaders = sorted(members, key=lambda member: -traded[member])[:MOST_PEERS]
        pairs |= {(source, target) for source in leaders for target in members if source != target}
    return _graph(history.symbols, pairs)


def combined(priors: Sequence[InfluenceGraph]) -> InfluenceGraph | None:
    """Every edge that any of them favours."""
    pairs = {pair for prior in priors for pair in zip(prior.source.tolist(), prior.target.tolist(), strict=True)}
    return _graph(priors[0].symbols, pairs) if pairs else None


def _graph(symbols: tuple[str, ...], pairs: set[tuple[int, int]]) -> InfluenceGraph:
    source, target = np.array(sorted(pairs), int).reshape(-1, 2).T
    return InfluenceGraph(symbols, source, target, np.ones(len(pairs)), np.ones(len(pairs)))
