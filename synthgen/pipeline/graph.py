"""Events to the pruned graph. Tasks take the factors out of each window, then test and weigh blocks of targets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, TypeVar

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.influence.channels import CHANNELS
from synthgen.influence.factors import NetMarket, Shared, align, label_sectors, remove_factors
from synthgen.influence.graph import InfluenceGraph
from synthgen.influence.learn import GraphOptions, any_event, prune
from synthgen.influence.pieces import time_windows
from synthgen.influence.process import Firings
from synthgen.influence.signals import Measured
from synthgen.market.options import ReadOptions
from synthgen.pipeline.events import find_events
from synthgen.pipeline.market import DESCRIPTION, Market
from synthgen.pipeline.portions import list_inputs
from synthgen.pipeline.stage import Cluster
from synthgen.pipeline.store import MARK, Store
from synthgen.storage import Folder

Window = TypeVar("Window")


def graph_of_files(
    places: list[str],
    how: ReadOptions,
    options: Callable[[tuple[str, ...]], GraphOptions],
    work: Store,
    cluster: Cluster,
) -> tuple[InfluenceGraph, tuple[str, ...]]:
    """From the events job's folder or from bars, with the notes on those. `options` is told the symbols."""
    given = Store(Folder.at(places[0]), work.key)
    if len(places) > 1 or not given.holds(MARK):
        market = find_events(list_inputs(places, work.folder), how, work, cluster)
    elif given.holds(DESCRIPTION):
        market = Market.open(given)
    else:
        raise SynthgenError(f"The events job has not finished {places[0]}. Run it again first.")
    return find_graph(market, options(market.symbols), work / "windows", cluster), market.notes


def find_graph(market: Market, options: GraphOptions, scratch: Store, cluster: Cluster) -> InfluenceGraph:
    """What `learn_graph` gives for the same history. `scratch` is emptied before and after."""
    symbols = market.symbols
    options.check(symbols)
    supplied, sectors = align(options.series, symbols, market.stamps), label_sectors(options.sectors, symbols)
    windows = time_windows(len(symbols), len(market.times), options.window_bars)
    scratch.clear()
    try:
        with cluster.stage("graph") as spread:
            list(spread(partial(_write_window, market, sectors, supplied, scratch), list(enumerate(windows))))
            numbers = range(len(windows))
            markets, events = _Stored(scratch, _read_market, numbers), _Stored(scratch, _read_events, numbers)
            return prune(symbols, markets, events, options, spread)[0]
    finally:
        scratch.clear()


@dataclass(frozen=True)
class _Stored(Sequence[Window]):
    """Windows that are read when they are asked for."""

    store: Store
    read: Callable[[Store, int], Window]
    numbers: range

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return _Stored(self.store, self.read, self.numbers[place])
        return self.read(self.store, self.numbers[place])


def _write_window(
    market: Market, sectors: np.ndarray | None, supplied: Measured, store: Store, window: tuple[int, slice]
) -> None:
    number, bars = window
    slots = market.calendar.positions(market.stamps[bars]).slot
    net, signals = remove_factors(market.measured(bars), slots, sectors, supplied[:, bars])
    shared = {f"{name}{place}": x for place, part in enumerate(net.shared) for name, x in vars(part).items()}
    store.write_arrays(f"{number}.market", {"channels": net.channels} | shared)
    store.write_arrays(f"{number}.events", any_event(signals)._asdict())


def _read_market(store: Store, number: int) -> NetMarket:
    arrays = store.read_arrays(f"{number}.market")
    shared = (Shared(*(arrays[f"{field.name}{place}"] for field in fields(Shared))) for place in range(len(CHANNELS)))
    return NetMarket(arrays["channels"], tuple(shared))


def _read_events(store: Store, number: int) -> Firings:
    return Firings(**store.read_arrays(f"{number}.events"))
