"""The graph for other programs: CSV, GraphML and PyTorch Geometric."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import networkx as nx
import numpy as np
import pandas as pd

from synthgen.influence.analysis import roles, to_networkx
from synthgen.influence.graph import InfluenceGraph, as_text
from synthgen.storage import Folder

if TYPE_CHECKING:
    from torch_geometric.data import Data


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write edges, verdicts, roles or changes as CSV."""
    with _creating(path) as file:
        file.write(csv_bytes(table))


def csv_bytes(table: pd.DataFrame) -> bytes:
    names = {column: table[column].map(as_text) for column in ("symbol", "source", "target") if column in table}
    return table.assign(**names).to_csv(index=False).encode()


def write_graphml(graph: InfluenceGraph, path: str | Path) -> None:
    """Nodes carry the columns of `roles`."""
    network = to_networkx(graph)
    nx.set_node_attributes(network, roles(graph).set_index("symbol").to_dict("index"))
    with _creating(path) as file:
        nx.write_graphml(network, file)


def to_pyg(graph: InfluenceGraph) -> "Data":
    """With `edge_index`, `edge_weight`, `p_value` and `symbols`."""
    import torch
    from torch_geometric.data import Data

    return Data(
        edge_index=torch.tensor(np.stack([graph.source, graph.target])),
        edge_weight=torch.tensor(graph.weight, dtype=torch.float32),
        p_value=torch.tensor(graph.p_value),
        symbols=list(graph.symbols),
        num_nodes=len(graph.symbols),
    )


def _creating(path: str | Path) -> AbstractContextManager[BinaryIO]:
    return Folder.at(Path(path).parent).creating(Path(path).name)
