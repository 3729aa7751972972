"""A graph of any size that takes after a real one."""

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph


def grow_graph(graph: InfluenceGraph, size: int, seed: int) -> tuple[InfluenceGraph, np.ndarray]:
    """A graph of `size` invented symbols, and for each the index of the real symbol that it takes after.

    Real symbols serve as templates equally often. Each real edge becomes a random matching from the copies of its
    source to the copies of its target. So a new symbol receives its template's very weights, sends as many on average,
    and is tied to the same communities; yet copies of one template have different neighbours.

    In a graph smaller than the real one, a missing source is replaced by a member of its community if there is one.
    """
    if size < 1:
        raise SynthgenError(f"A market cannot have {size} symbols. Ask for 1 or more.")
    rng, real = np.random.default_rng(seed), len(graph.symbols)
    order = rng.permutation(real)
    templates = np.resize(order, size)
    copies = [np.arange(first, size, real) for first in np.argsort(order)]
    stand_ins = _community_members(graph, templates) if size < real else copies

    edges = {}  # by pair, since a stand-in may repeat one
    for source, target, weight in zip(graph.source, graph.target, graph.weight, strict=True):
        leaders = rng.permutation(copies[source] if len(copies[source]) else stand_ins[source])
        if len(leaders):
            for leader, follower in zip(np.resize(leaders, len(copies[target])), copies[target], strict=True):
                if leader != follower:
                    edges[leader, follower] = weight
    sources, targets = np.array(list(edges), int).reshape(-1, 2).T
    names = _invent_names(size, set(graph.symbols))
    return InfluenceGraph(names, sources, targets, np.array(list(edges.values())), np.ones(len(edges))), templates


def _community_members(graph: InfluenceGraph, templates: np.ndarray) -> list[np.ndarray]:
    """For each real symbol, the new symbols of its community."""
    from synthgen.influence.analysis import communities

    labels = communities(graph)
    members = [np.flatnonzero(labels[templates] == label) for label in range(labels.max() + 1)]
    return [members[label] for label in labels]


def _invent_names(size: int, taken: set[str]) -> tuple[str, ...]:
    prefix = "SYN"
    while taken.intersection(names := tuple(f"{prefix}{number:0{len(str(size))}}" for number in range(1, size + 1))):
        prefix += "X"
    return names
