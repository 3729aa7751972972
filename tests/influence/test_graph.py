import json

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.errors import SynthgenError
from synthgen.influence import InfluenceGraph, grow_graph
from synthgen.influence.analysis import communities, contagion_paths, roles, to_networkx
from synthgen.influence.export import to_pyg, write_graphml, write_table
from tests.influence.planted import edge_set

# Two triangles, joined by one weak edge, and a lone symbol.
GRAPH = InfluenceGraph(
    ("A", "NA", "007", "=1+1", "<E&>", "F,G", "LONE"),
    source=[0, 0, 1, 3, 4, 5, 2],
    target=[1, 2, 2, 4, 5, 3, 3],
    weight=[0.5, 0.1, 0.4, 0.3, 0.3, 0.3, 0.01],
    p_value=[1e-300, 0.1 / 3, 0, 0, 0, 0, 1],
)


@pytest.mark.parametrize("graph", [GRAPH, InfluenceGraph.empty(GRAPH.symbols)], ids=["edges", "empty"])
def test_a_graph_survives_json_csv_and_graphml(graph, tmp_path):
    assert InfluenceGraph.from_dict(json.loads(json.dumps(graph.to_dict()))) == graph
    write_table(graph.to_frame(), tmp_path / "edges.csv")
    assert InfluenceGraph.read(tmp_path / "edges.csv", graph.symbols) == graph
    write_graphml(graph, tmp_path / "graph.xml")
    back = nx.read_graphml(tmp_path / "graph.xml")
    assert list(back.edges(data=True)) == list(to_networkx(graph).edges(data=True))
    assert [back.nodes[name]["community"] for name in graph.symbols] == communities(graph).tolist()


def test_edges_saved_again_by_a_european_spreadsheet(tmp_path):
    (tmp_path / "edges.csv").write_text("\ufeffSource;Target;Weight\n007; NA;0,5\n;;\n", "utf-8")
    assert InfluenceGraph.read(tmp_path / "edges.csv", GRAPH.symbols) == InfluenceGraph(
        GRAPH.symbols, [2], [1], [0.5], [1]
    )


def test_a_symbol_is_never_written_as_a_formula(tmp_path):
    write_table(GRAPH.to_frame(), tmp_path / "edges.csv")
    cells = (tmp_path / "edges.csv").read_text().replace("\n", ",").split(",")
    assert "'=1+1" in cells and "=1+1" not in cells


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Cannot read"),
        ("from,to\nA,NA", "columns source and target"),
        ("source,target,weight\nA,NA,heavy", "finite weight"),
        ("source,target\nA,Z", "A -> Z names a symbol that the market lacks"),
        ("source,target\nA,A", "itself"),
        ("source,target\nA,NA\nA,NA", "twice"),
        ("source,target,weight\nA,NA,-1", "above 0"),
    ],
)
def test_a_bad_edges_file_is_refused(text, message, tmp_path):
    (tmp_path / "edges.csv").write_text(text)
    with pytest.raises(SynthgenError, match=message):
        InfluenceGraph.read(tmp_path / "edges.csv", GRAPH.symbols)


def test_pyg_data_holds_the_edges():
    data = to_pyg(GRAPH)
    assert data.validate() and data.num_nodes == 7
    assert data.edge_index.tolist() == [GRAPH.source.tolist(), GRAPH.target.tolist()]


def test_leaders_followers_and_communities():
    table = roles(GRAPH)
    assert (table.symbol.iloc[0], table.symbol.iloc[-1]) == ("A", "007")
    groups = {frozenset(members) for _, members in table.groupby("community").symbol}
    assert groups == {frozenset(GRAPH.symbols[first : first + 3]) for first in (0, 3, 6)}


def test_contagion_takes_the_strongest_path_not_the_shortest():
    paths = contagion_paths(GRAPH, "A").set_index("target")
    assert paths.path["007"] == ["A", "NA", "007"] and paths.strength["007"] == pytest.approx(0.2)
    assert "LONE" not in paths.index and paths.strength.is_monotonic_decreasing


def test_a_grown_graph_keeps_degrees_weights_and_communities():
    grown, templates = grow_graph(GRAPH, 700, seed=0)
    for end in ("source", "target"):
        real, new = (np.bincount(getattr(graph, end), graph.weight, len(graph.symbols)) for graph in (GRAPH, grown))
        np.testing.assert_allclose(new, real[templates])
    labels = communities(GRAPH)
    assert np.mean(labels[templates[grown.source]] == labels[templates[grown.target]]) == pytest.approx(6 / 7)
    assert len(max(nx.weakly_connected_components(to_networkx(grown)), key=len)) > 300  # not a hundred replicas
    assert grown == grow_graph(GRAPH, 700, seed=0)[0] != grow_graph(GRAPH, 700, seed=1)[0]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.integers(0, 100))
def test_a_graph_of_any_size_is_sound(size, seed):
    first, _ = grow_graph(GRAPH, 12, seed)
    grown, templates = grow_graph(first, size, seed)
    assert len(set(grown.symbols) - set(first.symbols)) == len(templates) == size
    assert len(edge_set(grown)) == len(grown.source) and (grown.source != grown.target).all()
    assert np.ptp(np.bincount(templates, minlength=12)) <= 1
