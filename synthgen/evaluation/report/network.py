"""Lay the influence graph out on a circle, for the page to draw."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from synthgen.influence.graph import InfluenceGraph

MOST_NODES, MOST_EDGES = 60, 400
RADIUS = 230


@dataclass(frozen=True)
class Node:
    symbol: str
    angle: float  # degrees, clockwise from the right
    size: float


@dataclass(frozen=True)
class Edge:
    source: int  # a position among the nodes
    target: int
    weight: float
    p_value: float
    width: float
    path: str


def lay_out(graph: InfluenceGraph) -> tuple[list[Node], list[Edge]]:
    """The best-connected symbols, neighbours side by side, and their strongest edges, strongest first."""
    count = len(graph.symbols)
    sent, received = (np.bincount(end, graph.weight, count) for end in (graph.source, graph.target))
    kept = np.sort(np.argsort(-(sent + received), kind="stable")[:MOST_NODES])
    links = csr_array((graph.weight, (graph.source, graph.target)), (count, count))[kept][:, kept]
    kept = kept[reverse_cuthill_mckee(links)]
    place = np.full(count, -1)
    place[kept] = np.arange(len(kept))
    angles = 360 * np.arange(len(kept)) / len(kept) - 90
    sizes = 4 + min(200 / len(kept), 10) * np.sqrt(sent[kept] / (sent.max() or 1))
    nodes = [Node(graph.symbols[k], angle, size) for k, angle, size in zip(kept, angles, sizes, strict=True)]

    inside = np.flatnonzero((place[graph.source] >= 0) & (place[graph.target] >= 0))
    edges = []
    for k in inside[np.argsort(-graph.weight[inside], kind="stable")[:MOST_EDGES]]:
        source, target, weight = place[graph.source[k]], place[graph.target[k]], graph.weight[k]
        width = 0.6 + 2.4 * weight / graph.weight.max()
        edges.append(Edge(source, target, weight, graph.p_value[k], width, _curve(nodes[source], nodes[target])))
    return nodes, edges


def _curve(source: Node, target: Node) -> str:
    """Bent towards the centre, and to one side so that the opposite edge stays apart. Points are complex numbers."""
    start, end = (RADIUS * np.exp(1j * np.radians(node.angle)) for node in (source, target))
    bend = 0.22 * (start + end) + 0.06j * (end - start)
    end += (bend - end) / abs(bend - end) * (target.size + 8)
    return "M{} Q{} {}".format(*(f"{point.real:.1f},{point.imag:.1f}" for point in (start, bend, end)))
