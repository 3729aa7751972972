import numpy as np
import pytest

from synthgen.influence.graph import InfluenceGraph
from synthgen.market import read_history
from synthgen.models.fitted import KINDS
from synthgen.models.training import fit_model
from tests.markets import simulated_bars


@pytest.fixture(scope="session")
def history():
    return read_history(simulated_bars(symbols=4, bars=1500))


@pytest.fixture(scope="session", params=KINDS)
def model(request, history):
    """Every kind of model, on a graph that runs from the first symbol to the second and on to the third."""
    graph = InfluenceGraph(history.symbols, [0, 1], [1, 2], [0.5, 0.4], np.ones(2))
    return fit_model(history, request.param, graph=graph, effort=0.1)
