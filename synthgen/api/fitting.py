"""Learn a market."""

from dataclasses import replace
from pathlib import Path

from synthgen.api.inputs import Bars, as_history, describe
from synthgen.api.model import Model
from synthgen.dataset.verify import Progress
from synthgen.energy.ledger import Ledger
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.options import ReadOptions
from synthgen.security.audit import audited


def fit(
    history: Bars,
    model: str = "gnn-lstm",
    *,
    seed: int = 0,
    graph: InfluenceGraph | str | Path | None = None,
    options: ReadOptions | None = None,
    effort: float = 1.0,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Model:
    """Learn a market from a DataFrame of bars, or from files, folders or globs.

    `model` is "gnn-lstm", "gan" or "hawkes". `graph`, or a CSV file of edges, replaces the influence graph that
    would be learned. `effort` scales the time spent on training and calibration.
    """
    with audited("fit", describe(history)), Ledger(None, "fit", device) as ledger:
        market = as_history(history, options)
        if isinstance(graph, str | Path):
            graph = InfluenceGraph.read(graph, market.symbols)
        from synthgen.models.training import fit_model  # after the input is known to be good: torch is slow to load

        fitted = fit_model(market, model, graph=graph, seed=seed, effort=effort, progress=progress)
    return Model(replace(fitted, energy=ledger.summary()))
