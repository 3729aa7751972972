"""A fit in stages, on any engine: events, the graph, and training on a bounded sample. Run again, it resumes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from synthgen.api.training import TABLES, Training
from synthgen.dataset.claim import MODEL, refuse_occupied
from synthgen.engines import usable_cores
from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.influence.learn import GraphOptions
from synthgen.market.history import History
from synthgen.market.options import ReadOptions
from synthgen.models.fitted import FittedModel
from synthgen.models.saving import check_destination, holds_model
from synthgen.models.standard import take_symbols
from synthgen.models.training import FEWEST_BARS, FEWEST_OF_A_SYMBOL, MOST_ROWS, check_symbol_count, usable
from synthgen.pipeline.events import find_events
from synthgen.pipeline.graph import find_graph
from synthgen.pipeline.market import Market
from synthgen.pipeline.portions import fingerprint, list_inputs
from synthgen.pipeline.stage import Cluster
from synthgen.pipeline.store import Store
from synthgen.storage import Folder, writing_to

if TYPE_CHECKING:
    from synthgen.security.keys import DataKey

RECIPE = "work/pipeline.json"  # a fingerprint of all that the model is made from
SCRATCH, GRAPH = "work/pipeline", "graph.json"


def learn_model(
    places: list[str],
    options: ReadOptions,
    training: Training,
    cluster: Cluster,
    key: "DataKey | None" = None,
    sample_rows: int = MOST_ROWS,
) -> FittedModel:
    """The model is kept in the cluster's home, where a dataset may then begin. No real bar is left there.

    Training takes the last `sample_rows` symbols × bars.
    """
    if not FEWEST_BARS <= sample_rows <= MOST_ROWS:
        raise SynthgenError(f"Cannot train on {sample_rows:,} rows. Ask for {FEWEST_BARS} to {MOST_ROWS:,}.")
    home, (training, files) = cluster.home, _located(training)
    inputs = list_inputs(places, home)
    settings = options, training, sample_rows, key and key.fingerprint
    recipe = {"recipe": fingerprint(inputs + list_inputs(files, home), *settings)}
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
                with writing_to(home):
                    work.folder.delete(GRAPH)
                    home.write_json(RECIPE, recipe)
            market = find_events(inputs, options, work, cluster)
            _learn(market, sample_rows, training, options, work, cluster).save(home / MODEL, key)
    work.clear()
    return FittedModel.load(home / MODEL, key)


def _located(training: Training) -> tuple[Training, list[str]]:
    """With its paths as an executor needs them, which starts in another folder, and the files that it names."""
    files = []

    def locate(path: Any) -> str:
        files.append(str(Folder.at(path).absolute()))
        return files[-1]

    paths: dict[str, Any] = {name: locate(path) for name in (*TABLES, "graph") if (path := getattr(training, name))}
    strategies = []
    for name in training.strategies:
        file, _, function = str(name).rpartition(":")
        strategies.append(f"{locate(file)}:{function}" if file else name)
    return replace(training, strategies=tuple(strategies), **paths), files


@dataclass(frozen=True)
class _Sample:
    """The end of history. Only a task loads it."""

    market: Market
    bars: int

    @classmethod
    def of(cls, market: Market, rows: int) -> "_Sample":
        check_symbol_count(count := len(market.symbols))
        if rows < count * FEWEST_BARS:
            raise SynthgenError(
                f"{count:,} symbols need a larger sample. Give --sample-rows {count * FEWEST_BARS} or more."
            )
        if (bars := rows // count) < len(market.times):
            note = f"The graph is of all bars; the rest, of the last {bars:,}"
            market = replace(market, notes=(*market.notes, note))
        return cls(market, bars)

    def load(self) -> History:
        return self.market.history(slice(-self.bars, None))


def _learn(
    market: Market, rows: int, training: Training, options: ReadOptions, work: Store, cluster: Cluster
) -> FittedModel:
    """The graph is many tasks, so the one before it and the one after it each load the sample."""
    too_short = any(part.fewest_moves < FEWEST_OF_A_SYMBOL for part in market.parts)
    if training.knowledge or training.strategies or too_short:
        with cluster.stage("prepare") as spread:
            (prepared,) = spread(partial(_prepare, market, rows, options), [training])
        sample, attachments, prior = prepared
    else:
        sample, attachments, prior = _Sample.of(market, rows), {}, None
    market = sample.market
    if (graph := training.given_graph(market.symbols)) is None:
        if not work.holds(GRAPH):
            work.write_json(GRAPH, find_graph(market, GraphOptions(prior=prior), work / "windows", cluster).to_dict())
        graph = InfluenceGraph.from_dict(work.read_json(GRAPH))
    with cluster.stage("fit") as spread:
        (model,) = spread(partial(_fit, sample, training, cluster.engine.workers), [graph])
    return replace(model, attachments=attachments)


def _prepare(
    market: Market, rows: int, options: ReadOptions, training: Training
) -> tuple[_Sample, dict[str, bytes], InfluenceGraph | None]:
    """What the graph must know first: the symbols that are fitted, and the edges to favour. Also the attachments."""
    from synthgen.api.informing import inform

    def take(history: History, chosen: np.ndarray) -> History:
        """Fewer symbols leave room for more bars."""
        sample = _Sample.of(market.among([history.symbols[number] for number in chosen]), rows)
        return take_symbols(history, chosen) if len(history.times) == len(market.times) else sample.load()

    # The limits on symbols and bars hold for those that a query chooses.
    whole = _Sample.of(market, rows) if training.select is None else _Sample(market, rows // len(market.symbols) or 1)
    if training.knowledge:
        history, attachments, prior = inform(whole.load(), **training.knowledge, options=options, take=take)
    else:
        history, attachments, prior = usable(whole.load()), {}, None
    training.statistics(history)  # a faulty strategy fails now, and not after the graph
    return _Sample(replace(market.among(history.symbols), notes=history.notes), len(history.times)), attachments, prior


def _fit(sample: _Sample, training: Training, workers: int, graph: InfluenceGraph) -> FittedModel:
    history = usable(sample.load())
    if training.model != "hawkes":
        import torch

        torch.set_num_threads(min(workers, usable_cores()))  # the job's other cores are idle meanwhile
    return training.fit(history, graph.among(history.symbols))
