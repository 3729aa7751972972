"""Learn a market."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from synthgen.api.inputs import Bars, as_history, describe
from synthgen.api.model import Model
from synthgen.energy.ledger import Ledger
from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.options import ReadOptions
from synthgen.progress import Progress
from synthgen.security.audit import audited

if TYPE_CHECKING:
    from synthgen.knowledge.columns import Source
    from synthgen.models.statistics import Statistic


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
        if not (0.01 <= effort <= 100 and 0 <= seed < 2**63):
            raise SynthgenError(f"Cannot fit with {effort=} and {seed=}. Give 0.01 to 100, and 0 to 2**63 - 1.")
        attachments: dict[str, bytes] = {}
        if all(given is None for given in (companies, fundamentals, esg, news, select)):
            market, prior = as_history(history, options), None
        else:
            from synthgen.api.informing import inform

            market, attachments, prior = inform(history, companies, fundamentals, esg, news, select, options, progress)
        if isinstance(graph, str | Path):
            graph = InfluenceGraph.read(graph, market.symbols)
        from synthgen.models.training import fit_model  # after the input is known to be good: torch is slow to load

        further: Sequence[Statistic] = ()
        if strategies:
            from synthgen.backtest.feedback import strategy_statistics

            further = strategy_statistics(strategies, market)
        if graph is None and prior is not None:
            from synthgen.influence import GraphOptions, learn_graph

            graph = learn_graph(market, GraphOptions(prior=prior))
        fitted = fit_model(
            market, model, graph=graph, seed=seed, effort=effort, progress=progress, device=device, further=further
        )
    return Model(replace(fitted, attachments=attachments, energy=ledger.summary()))
