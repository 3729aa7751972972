"""Who leads and who follows, communities, and paths of contagion."""

import networkx as nx
import numpy as np
import pandas as pd

from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph


def to_networkx(graph: InfluenceGraph) -> nx.DiGraph:
    """Nodes are symbols; edges carry `weight` and `p_value`."""
    network = nx.DiGraph()
    network.add_nodes_from(graph.symbols)
    network.add_edges_from(
        (source, target, {"weight": weight, "p_value": p_value})
        for source, target, weight, p_value in graph.to_frame().itertuples(index=False)
    )
    return network


def communities(graph: InfluenceGraph) -> np.ndarray:
    """Each symbol's community by Louvain's method, ignoring direction. The largest is 0; a lone symbol has its own."""
    network = nx.empty_graph(len(graph.symbols), nx.MultiGraph)  # so that the weights of both directions add up
    network.add_weighted_edges_from(zip(graph.source.tolist(), graph.target.tolist(), graph.weight, strict=True))
    labels = np.zeros(len(graph.symbols), int)
    for label, members in enumerate(sorted(nx.community.louvain_communities(network, seed=0), key=len, reverse=True)):
        labels[list(members)] = label
    return labels


def roles(graph: InfluenceGraph) -> pd.DataFrame:
    """Leaders first: each symbol with the weight that it `sends` and `receives`, their `net`, and its `community`."""
    sends, receives = (np.bincount(end, graph.weight, len(graph.symbols)) for end in (graph.source, graph.target))
    columns = {"sends": sends, "receives": receives, "net": sends - receives, "community": communities(graph)}
    return pd.DataFrame({"symbol": graph.symbols, **columns}).sort_values(
        "net", ascending=False, kind="stable", ignore_index=True
    )


def contagion_paths(graph: InfluenceGraph, source: str) -> pd.DataFrame:
    """The strongest `path` to each `target` that an event of `source` can reach, strongest first.

    A path's `strength` is the product of its weights, each taken as at most 1.
    """
    if source not in graph.symbols:
        raise SynthgenError(f"The graph has no symbol {source!r}. Name one of its own, such as {graph.symbols[0]}.")
    costs, paths = nx.single_source_dijkstra(
        to_networkx(graph), source, weight=lambda _source, _target, edge: -np.log(min(edge["weight"], 1))
    )
    rows = [(target, np.exp(-cost), paths[target]) for target, cost in costs.items() if target != source]
    return pd.DataFrame(rows, columns=["target", "strength", "path"])
