"""From a history to its influence graph: test the candidate edges, then weigh those that hold by a Hawkes process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from synthgen.errors import SynthgenError
from synthgen.influence.channels import to_channels
from synthgen.influence.events import detect_events
from synthgen.influence.factors import NetMarket, align, label_sectors, remove_factors
from synthgen.influence.graph import InfluenceGraph
from synthgen.influence.pieces import Spread, here, time_windows
from synthgen.influence.pooling import weigh_candidates
from synthgen.influence.process import Firings, fit_bar_process
from synthgen.influence.screen import screen
from synthgen.influence.signals import Measured, Signals, measure
from synthgen.influence.solvers import SOLVERS
from synthgen.influence.trial import Evidence
from synthgen.market.history import History

CANDIDATES = 16  # sources tested for each target
MOST_SYMBOLS = 10_000  # the screen compares every pair
SMALLEST_WINDOW_BARS = 500  # an even cut may halve it
PROPOSAL_Z = 2.0  # standard errors from zero at which the unpruned Hawkes process has an edge


@dataclass(frozen=True)
class GraphOptions:
    false_discovery_rate: float = 0.02
    sectors: Mapping[str, str] | None = None  # by symbol; found from correlations if None
    series: History | None = None  # further factors to control for
    prior: InfluenceGraph | None = None  # edges to favour
    only_prior: bool = False  # test no other edges
    solver: str = "em"
    window_bars: int | None = None  # the most bars worked on at once; chosen by the history's shape if None

    def __post_init__(self) -> None:
        if not 0 < self.false_discovery_rate < 1:
            raise SynthgenError("The false discovery rate must lie between 0 and 1. Try 0.02.")
        if self.solver not in SOLVERS:
            raise SynthgenError(f"A market's graph cannot be fitted by {self.solver!r}. Choose em or sgd.")
        if self.only_prior and self.prior is None:
            raise SynthgenError("There is no prior graph to keep to. Give one, or allow all edges.")
        if self.window_bars is not None and self.window_bars < SMALLEST_WINDOW_BARS:
            raise SynthgenError(f"A window needs at least {SMALLEST_WINDOW_BARS} bars. Give more, or no size.")

    def check(self, symbols: tuple[str, ...]) -> None:
        if len(symbols) > MOST_SYMBOLS:
            raise SynthgenError(
                f"A graph can be learnt for at most {MOST_SYMBOLS:,} symbols, not {len(symbols):,}. "
                "Split the market, or supply a graph."
            )
        if self.prior is not None and self.prior.symbols != symbols:
            raise SynthgenError("The prior graph is of other symbols. Read it with the market's own symbols.")


DEFAULTS = GraphOptions()


def learn_graph(history: History, options: GraphOptions = DEFAULTS) -> InfluenceGraph:
    """The edges that survive pruning."""
    options.check(history.symbols)
    return _prune_history(history, measure(history), options)[0]


def explain_graph(
    history: History, options: GraphOptions = DEFAULTS, raw: bool = True
) -> tuple[InfluenceGraph, pd.DataFrame]:
    """The graph, and every edge that was in question: `source, target, raw_weight, p_value, channel, verdict`.

    An edge is in question if a test found it, or if an unpruned Hawkes process of the raw events gives it a
    `raw_weight`. Its verdict is "kept", or the reason for which it was dropped. The `raw` events take as long again;
    without them, only the edges that a test found are listed.
    """
    options.check(history.symbols)
    measured = measure(history)
    graph, tested = _prune_history(history, measured, options)
    edges = tested.assign(raw_weight=0.0, found_raw=False)
    if raw:
        proposed, plain = _unpruned(measured, options)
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


def _unpruned(measured: Measured, options: GraphOptions) -> tuple[pd.DataFrame, pd.DataFrame]:
    """With the factors left in: the edges of a Hawkes process, and the tests."""
    symbols, bars = measured.returns.shape
    raw = [measured.signals[:, window] for window in time_windows(symbols, bars, options.window_bars)]
    markets = [NetMarket(to_channels(signals.move, signals)) for signals in raw]
    candidates = _candidates(markets, symbols, options, here)
    weights = _hawkes_weights(list(map(any_event, raw)), candidates, options.solver, sparsity=PROPOSAL_Z).tocoo()
    proposed = pd.DataFrame({"source": weights.col, "target": weights.row, "raw_weight": weights.data})
    return proposed[(weights.data > 0) & (weights.row != weights.col)], _test(markets, candidates, options, here)


def prune(
    symbols: tuple[str, ...],
    markets: Sequence[NetMarket],
    events: Sequence[Firings],
    options: GraphOptions,
    spread: Spread = here,
) -> tuple[InfluenceGraph, pd.DataFrame]:
    """The graph and its tests, from each window net of its factors. Only the pieces that are spread load windows."""
    tested = _test(markets, _candidates(markets, len(symbols), options, spread), options, spread)
    kept = tested[tested.found & tested.stable].sort_values(["source", "target"])
    if kept.empty:
        return InfluenceGraph.empty(symbols), tested
    source, target, p_value = (kept[name].to_numpy() for name in ("source", "target", "p_value"))
    parents = InfluenceGraph(symbols, source, target, np.ones(len(kept)), p_value).parents()
    # One event of credit keeps the weight positive where an edge works through moves too small to be events.
    weights = _hawkes_weights(events, parents, options.solver, credit=1, spread=spread)
    return InfluenceGraph(symbols, source, target, weights[target, source], p_value), tested


def any_event(signals: Signals) -> Firings:
    """One node a symbol, which fires on any kind of event."""
    events = detect_events(signals)
    return Firings(events.fired.max(axis=1), events.watched)


def _prune_history(history: History, measured: Measured, options: GraphOptions) -> tuple[InfluenceGraph, pd.DataFrame]:
    symbols, slots = history.symbols, history.calendar.positions(history.times).slot
    supplied, sectors = align(options.series, symbols, history.times), label_sectors(options.sectors, symbols)
    markets, events = [], []
    for bars in time_windows(len(symbols), len(slots), options.window_bars):
        market, signals = remove_factors(measured[:, bars], slots[bars], sectors, supplied[:, bars])
        markets.append(market)
        events.append(any_event(signals))
    return prune(symbols, markets, events, options)


def _candidates(markets: Sequence[NetMarket], symbols: int, options: GraphOptions, spread: Spread) -> list[np.ndarray]:
    if options.prior is not None and options.only_prior:
        return options.prior.parents()
    if symbols <= CANDIDATES + 1:
        return [np.delete(np.arange(symbols), target) for target in range(symbols)]
    screened = screen(markets, symbols, CANDIDATES, spread)
    return screened if options.prior is None else list(map(np.union1d, screened, options.prior.parents()))


def _test(
    markets: Sequence[NetMarket], candidates: list[np.ndarray], options: GraphOptions, spread: Spread
) -> pd.DataFrame:
    """The evidence for each candidate, and whether it is `found` under false-discovery control."""
    rows = weigh_candidates(markets, candidates, spread)
    edges = pd.DataFrame(rows, columns=Evidence._fields).astype(Evidence.__annotations__)
    symbols = len(candidates)
    shares = np.full(len(edges), 1 / max(symbols * (symbols - 1), 1))
    if (prior := options.prior) is not None and len(prior.source):
        pairs = prior.source * symbols + prior.target
        listed = np.isin(edges.source * symbols + edges.target, pairs) / len(pairs)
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
    events: Sequence[Firings],
    parents: list[np.ndarray],
    solver: str,
    credit: float = 0,
    sparsity: float = 0,
    spread: Spread = here,
) -> csr_array:
    """Indexed by [target, source]."""
    sources = [np.r_[own, others] for own, others in enumerate(parents)]
    return fit_bar_process(events, sources, solver, credit, sparsity, spread).adjacency
