"""From a history to its influence graph: test the candidate edges, then weigh those that hold by a Hawkes process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from synthgen.errors import SynthgenError
from synthgen.influence.channels import to_channels
from synthgen.influence.events import detect_events
from synthgen.influence.factors import remove_factors
from synthgen.influence.granger import Evidence, screen, weigh_sources
from synthgen.influence.graph import InfluenceGraph
from synthgen.influence.process import fit_bar_process
from synthgen.influence.signals import Signals, measure_signals
from synthgen.influence.solvers import SOLVERS
from synthgen.market.history import History

CANDIDATES = 16  # sources tested for each target
MOST_SYMBOLS = 10_000  # the screen compares every pair
PROPOSAL_Z = 2.0  # standard errors from zero at which the unpruned Hawkes process has an edge


@dataclass(frozen=True)
class GraphOptions:
    false_discovery_rate: float = 0.02
    sectors: Mapping[str, str] | None = None  # by symbol; found from correlations if None
    series: History | None = None  # further factors to control for
    prior: InfluenceGraph | None = None  # edges to favour
    only_prior: bool = False  # test no other edges
    solver: str = "em"

    def __post_init__(self) -> None:
        if not 0 < self.false_discovery_rate < 1:
            raise SynthgenError("The false discovery rate must lie between 0 and 1. Try 0.02.")
        if self.solver not in SOLVERS:
            raise SynthgenError(f"A market's graph cannot be fitted by {self.solver!r}. Choose em or sgd.")
        if self.only_prior and self.prior is None:
            raise SynthgenError("There is no prior graph to keep to. Give one, or allow all edges.")


DEFAULTS = GraphOptions()


def learn_graph(history: History, options: GraphOptions = DEFAULTS) -> InfluenceGraph:
    """The edges that survive pruning."""
    return _prune(history, options)[0]


def explain_graph(history: History, options: GraphOptions = DEFAULTS) -> tuple[InfluenceGraph, pd.DataFrame]:
    """The graph, and every edge that was in question: `source, target, raw_weight, p_value, channel, verdict`.

    An edge is in question if a test found it, or if an unpruned Hawkes process of the raw events gives it a
    `raw_weight`. Its verdict is "kept", or the reason for which it was dropped.
    """
    graph, tested = _prune(history, options)
    raw, no_background = measure_signals(history), np.empty((0, len(history.times)), np.float32)
    channels = to_channels(raw.move, raw)
    candidates = _candidates(channels, options)
    plain = _test(channels, lambda _: no_background, candidates, options)
    weights = _hawkes_weights(raw, candidates, options.solver, sparsity=PROPOSAL_Z).tocoo()
    proposed = pd.DataFrame({"source": weights.col, "target": weights.row, "raw_weight": weights.data})
    proposed = proposed[(weights.data > 0) & (weights.row != weights.col)]

    edges = proposed.merge(tested, how="outer").fillna({"raw_weight": 0.0, "p_value": 1.0, "channel": ""})
    edges = edges.merge(plain[["source", "target"]].assign(found_raw=plain.found_alone), how="left")
    found, found_alone, found_raw, stable = edges[["found", "found_alone", "found_raw", "stable"]].eq(True).to_numpy().T
    verdicts = {"kept": found & stable, "unstable": found, "indirect": found_alone, "common factor": found_raw}
    names = np.array(history.symbols)
    edges = edges.assign(
        source=names[edges.source],
        target=names[edges.target],
        verdict=np.select(list(verdicts.values()), list(verdicts), "not significant"),
    )
    columns = ["source", "target", "raw_weight", "p_value", "channel", "verdict"]
    return graph, edges.loc[(edges.raw_weight > 0) | found_alone, columns].reset_index(drop=True)


def _prune(history: History, options: GraphOptions) -> tuple[InfluenceGraph, pd.DataFrame]:
    if len(history.symbols) > MOST_SYMBOLS:
        raise SynthgenError(
            f"A graph can be learnt for at most {MOST_SYMBOLS:,} symbols, not {len(history.symbols):,}. "
            "Split the market, or supply a graph."
        )
    if options.prior is not None and options.prior.symbols != history.symbols:
        raise SynthgenError("The prior graph is of other symbols. Read it with the market's own symbols.")
    market = remove_factors(history, options.sectors, options.series)
    tested = _test(market.channels, market.background, _candidates(market.channels, options), options)
    kept = tested[tested.found & tested.stable].sort_values(["source", "target"])
    if kept.empty:
        return InfluenceGraph.empty(history.symbols), tested
    source, target, p_value = (kept[name].to_numpy() for name in ("source", "target", "p_value"))
    parents = InfluenceGraph(history.symbols, source, target, np.ones(len(kept)), p_value).parents()
    # One event of credit keeps the weight positive where an edge works through moves too small to be events.
    weights = _hawkes_weights(market.signals, parents, options.solver, credit=1)
    return InfluenceGraph(history.symbols, source, target, weights[target, source], p_value), tested


def _candidates(channels: np.ndarray, options: GraphOptions) -> list[np.ndarray]:
    symbols = np.arange(channels.shape[1])
    if options.prior is not None and options.only_prior:
        return options.prior.parents()
    if len(symbols) <= CANDIDATES + 1:
        return [np.delete(symbols, target) for target in symbols]
    screened = list(screen(channels, symbols, CANDIDATES))
    return screened if options.prior is None else list(map(np.union1d, screened, options.prior.parents()))


def _test(
    channels: np.ndarray, background: Callable[[int], np.ndarray], candidates: list[np.ndarray], options: GraphOptions
) -> pd.DataFrame:
    """The evidence for each candidate, and whether it is `found` under false-discovery control."""
    rows = []
    with threadpool_limits(1):  # the matrices are small, and threads would mostly wait for each other
        for target, sources in enumerate(candidates):
            rows += weigh_sources(channels, background(target), target, sources)
    edges = pd.DataFrame(rows, columns=Evidence._fields).astype(Evidence.__annotations__)
    symbols = len(candidates)
    shares = np.full(len(edges), 1 / max(symbols * (symbols - 1), 1))
    if (prior := options.prior) is not None and len(prior.source):
        listed = np.isin(edges.source * symbols + edges.target, prior.source * symbols + prior.target) / len(
            prior.source
        )
        shares = listed if options.only_prior else (shares + listed) / 2
    allowance = options.false_discovery_rate * shares
    found = discoveries(edges.p_value.to_numpy(), allowance)
    return edges.assign(found=found, found_alone=found | discoveries(edges.p_alone.to_numpy(), allowance))


def discoveries(p_values: np.ndarray, allowance: np.ndarray) -> np.ndarray:
    """Weighted Benjamini-Hochberg. Over all pairs, tested or not, `allowance` sums to the false discovery rate."""
    needed = np.where(p_values < 1, p_values / allowance, np.inf)  # discoveries at which each would be one too
    ranks = np.arange(1, len(needed) + 1)
    return needed <= ranks[np.sort(needed) <= ranks].max(initial=0)


def _hawkes_weights(
    signals: Signals, parents: list[np.ndarray], solver: str, credit: float = 0, sparsity: float = 0
) -> csr_array:
    """[target, source] of a process with one node a symbol, which fires on any kind of event."""
    events = detect_events(signals)
    sources = [np.r_[own, others] for own, others in enumerate(parents)]
    return fit_bar_process(events.fired.max(axis=1), events.watched, sources, solver, credit, sparsity).adjacency
