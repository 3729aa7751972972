"""History to a saved model: events, the graph, and a fit on a bounded sample. Run again, it keeps what is done."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from synthgen.dataset.claim import MODEL, refuse_occupied
from synthgen.engines import usable_cores
from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.influence.learn import DEFAULTS
from synthgen.market.options import ReadOptions
from synthgen.models.fitted import KINDS, FittedModel
from synthgen.models.saving import check_destination, holds_model
from synthgen.models.training import FEWEST_BARS, MOST_ROWS, MOST_SYMBOLS, fit_model, usable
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

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise SynthgenError(f"There is no model named {self.kind!r}. Choose one of {', '.join(KINDS)}.")
        if not FEWEST_BARS <= self.sample_rows <= MOST_ROWS:
            raise SynthgenError(f"Cannot train on {self.sample_rows:,} rows. Ask for {FEWEST_BARS} to {MOST_ROWS:,}.")


def learn_model(
    places: list[str], options: ReadOptions, training: Training, cluster: Cluster, key: "DataKey | None" = None
) -> FittedModel:
    """The model is kept in the cluster's home, where a dataset may then begin. No real bar is left there."""
    home, inputs = cluster.home, list_inputs(places, cluster.home)
    recipe = {"recipe": fingerprint(inputs, options, training, key and key.fingerprint)}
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
    if not work.holds(GRAPH):
        work.write_json(GRAPH, find_graph(market, DEFAULTS, work / "windows", cluster).to_dict())
    graph = InfluenceGraph.from_dict(work.read_json(GRAPH))
    with cluster.stage("fit") as spread:
        (model,) = spread(partial(_fit, market, training, cluster.engine.workers), [graph])
    return model


def _refuse_unlearnable(market: Market, training: Training) -> None:
    """Before the graph, which takes longest."""
    if (count := len(market.symbols)) > MOST_SYMBOLS:
        raise SynthgenError(f"The history has {count:,} symbols. Fit at most {MOST_SYMBOLS:,} at once.")
    if training.sample_rows < count * FEWEST_BARS:
        raise SynthgenError(
            f"{count:,} symbols need a larger sample. Give --sample-rows {count * FEWEST_BARS} or more."
        )


def _fit(market: Market, training: Training, workers: int, graph: InfluenceGraph) -> FittedModel:
    bars = training.sample_rows // len(market.symbols)
    history = market.history(slice(-bars, None))
    if bars < len(market.times):
        history = replace(history, notes=(*history.notes, f"The graph is of all bars; the rest, of the last {bars:,}"))
    if training.kind != "hawkes":
        import torch

        torch.set_num_threads(min(workers, usable_cores()))  # the job's other cores are idle meanwhile
    history = usable(history)
    return fit_model(history, training.kind, graph=graph.among(history.symbols), effort=training.effort)
