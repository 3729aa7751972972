"""History to a saved model: events, the graph, and a fit on a bounded sample. Run again, it keeps what is done."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from synthgen.dataset.claim import MODEL, refuse_occupied
from synthgen.engines import usable_cores
from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.influence.learn import DEFAULTS
from synthgen.market.history import History
from synthgen.market.options import ReadOptions
from synthgen.models.fitted import KINDS, FittedModel
from synthgen.models.saving import check_destination, holds_model
from synthgen.models.training import FEWEST_BARS, MOST_ROWS, check_symbol_count, fit_model, usable
from synthgen.pipeline.events import find_events
from synthgen.pipeline.graph import find_graph
from synthgen.pipeline.market import Market
from synthgen.pipeline.portions import fingerprint, list_inputs
from synthgen.pipeline.stage import Cluster
from synthgen.pipeline.store import Store

if TYPE_CHECKING:
    from synthgen.security.keys import DataKey

RECIPE = "work/pipeline.json"  # a fingerprint of all that the model is made from
SCRATCH, GRAPH = "work/pipeline", "graph.json"


@dataclass(frozen=True)
class Training:
    kind: str = "gnn-lstm"
    effort: float = 1.0
    sample_rows: int = MOST_ROWS  # symbols × bars, from the end of history
    tables: Sequence[str | None] = ()  # the files that `inform` reads
    inform: Callable[[History], tuple[History, dict[str, bytes], InfluenceGraph | None]] | None = field(
        default=None, repr=False
    )

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise SynthgenError(f"There is no model named {self.kind!r}. Choose one of {', '.join(KINDS)}.")
        if not FEWEST_BARS <= self.sample_rows <= MOST_ROWS:
            raise SynthgenError(f"Cannot train on {self.sample_rows:,} rows. Ask for {FEWEST_BARS} to {MOST_ROWS:,}.")


class _Informed(NamedTuple):
    """What the tables add to a model."""

    notes: tuple[str, ...] = ()
    attachments: dict[str, bytes] | None = None
    prior: InfluenceGraph | None = None


def learn_model(
    places: list[str], options: ReadOptions, training: Training, cluster: Cluster, key: "DataKey | None" = None
) -> FittedModel:
    """The model is kept in the cluster's home, where a dataset may then begin. No real bar is left there."""
    home, inputs = cluster.home, list_inputs(places, cluster.home)
    tables = list_inputs(list(filter(None, training.tables)), home)
    recipe = {"recipe": fingerprint(inputs + tables, options, training, key and key.fingerprint)}
    if not holds_model(home / MODEL):
        refuse_occupied(home)
        check_destination(home / MODEL)
    elif home.read_json(RECIPE) != recipe:
        raise SynthgenError(
            f"{home} holds a model of other or changed input, or of other options. Name a new folder, "
            f"or carry on with that model by giving {home / MODEL} to jobs/generate.py."
        )
    work = Store(home / SCRATCH, key)
    if not holds_model(home / MODEL):
        with work.claimed():
            if home.read_json(RECIPE) != recipe:
                work.folder.delete(GRAPH)
                home.write_json(RECIPE, recipe)
            _learn(find_events(inputs, options, work, cluster), training, work, cluster).save(home / MODEL, key)
    work.clear()
    return FittedModel.load(home / MODEL, key)


def _learn(market: Market, training: Training, work: Store, cluster: Cluster) -> FittedModel:
    _refuse_unlearnable(market, training)
    informed = _Informed()
    if training.inform:
        with cluster.stage("knowledge") as spread:
            (informed,) = spread(partial(_inform, market), [training])
    if not work.holds(GRAPH):
        graph = find_graph(market, replace(DEFAULTS, prior=informed.prior), work / "windows", cluster)
        work.write_json(GRAPH, graph.to_dict())
    graph = InfluenceGraph.from_dict(work.read_json(GRAPH))
    with cluster.stage("fit") as spread:
        (model,) = spread(partial(_fit, market, training, cluster.engine.workers), [graph])
    return replace(model, notes=informed.notes or model.notes, attachments=informed.attachments or {})


def _refuse_unlearnable(market: Market, training: Training) -> None:
    """Before the graph, which takes longest."""
    check_symbol_count(count := len(market.symbols))
    if training.sample_rows < count * FEWEST_BARS:
        raise SynthgenError(
            f"{count:,} symbols need a larger sample. Give --sample-rows {count * FEWEST_BARS} or more."
        )


def _sample(market: Market, training: Training) -> History:
    bars = training.sample_rows // len(market.symbols)
    history = market.history(slice(-bars, None))
    if bars < len(market.times):
        history = replace(history, notes=(*history.notes, f"The graph is of all bars; the rest, of the last {bars:,}"))
    return usable(history)


def _inform(market: Market, training: Training) -> _Informed:
    assert training.inform
    history, attachments, prior = training.inform(_sample(market, training))
    if prior is not None:  # the sample may lack some symbols
        numbers = np.flatnonzero(np.isin(market.symbols, prior.symbols))
        prior = replace(prior, symbols=market.symbols, source=numbers[prior.source], target=numbers[prior.target])
    return _Informed(history.notes, attachments, prior)


def _fit(market: Market, training: Training, workers: int, graph: InfluenceGraph) -> FittedModel:
    history = _sample(market, training)
    if training.kind != "hawkes":
        import torch

        torch.set_num_threads(min(workers, usable_cores()))  # the job's other cores are idle meanwhile
    return fit_model(history, training.kind, graph=graph.among(history.symbols), effort=training.effort)
