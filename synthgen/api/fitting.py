"""Learn a market."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from synthgen.api.inputs import Bars, as_history, describe
from synthgen.api.model import Model
from synthgen.api.training import Training
from synthgen.energy.ledger import Ledger
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.options import ReadOptions
from synthgen.progress import Progress
from synthgen.security.audit import audited

if TYPE_CHECKING:
    from synthgen.knowledge.columns import Source


def fit(
    history: Bars,
    model: str = "gnn-lstm",
    *,
    seed: int = 0,
    graph: InfluenceGraph | str | Path | None = None,
    companies: "Source | None" = None,
    fundamentals: "Source | None" = None,
    esg: "Source | None" = None,
    news: "Source | None" = None,
    select: str | None = None,
    strategies: Sequence[str | Callable] = (),
    options: ReadOptions | None = None,
    effort: float = 1.0,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Model:
    """Learn a market from a DataFrame of bars, or from files, folders or globs.

    `model` is "gnn-lstm", "gan" or "hawkes". `graph`, or a CSV file of edges, replaces the influence graph that
    would be learned. `effort` scales the time spent on training and calibration, which also matches how any
    `strategies` fare.

    `companies`, `fundamentals`, `esg` and `news` are each a file or a DataFrame. Peers and companies named together
    are favoured as edges, and the last three add a table to every dataset. `select` is a SPARQL query over the first
    three that chooses the symbols to fit.
    """
    with audited("fit", describe(history)), Ledger(None, "fit", device) as ledger:
        training = Training(model, seed, graph, companies, fundamentals, esg, news, select, strategies, effort, device)
        if training.knowledge:
            from synthgen.api.informing import inform

            market, attachments, prior = inform(history, **training.knowledge, options=options, progress=progress)
        else:
            market, attachments, prior = as_history(history, options), {}, None
        edges = training.given_graph(market.symbols)
        if edges is None and prior is not None:
            from synthgen.influence import GraphOptions, learn_graph

            edges = learn_graph(market, GraphOptions(prior=prior))
        fitted = training.fit(market, edges, progress)
    return Model(replace(fitted, attachments=attachments, energy=ledger.summary()))
