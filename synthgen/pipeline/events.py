"""Bars to events: history is cleaned and measured a group of symbols at a time, by the local engine's functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.influence.learn import DEFAULTS
from synthgen.influence.pieces import cut
from synthgen.market.cleaning import clean_panel
from synthgen.market.history import History
from synthgen.market.notes import Notes
from synthgen.market.options import ReadOptions
from synthgen.market.panel import build_panel
from synthgen.market.peers import Peers
from synthgen.market.timeline import Timeline
from synthgen.pipeline.market import BARS, DESCRIPTION, TIMES, Market, Part, write_part
from synthgen.pipeline.portions import Input, fingerprint
from synthgen.pipeline.runs import Run, Shelf, narrow, runs_of
from synthgen.pipeline.sizes import SIZES, Sizes
from synthgen.pipeline.stage import Cluster
from synthgen.pipeline.store import Store
from synthgen.pipeline.survey import survey

RUNS, SOURCE = "runs", "source.json"
MOST_BARS = 20_000_000  # of one symbol, which a task holds whole


def find_events(
    inputs: Sequence[Input], options: ReadOptions, store: Store, cluster: Cluster, sizes: Sizes = SIZES
) -> Market:
    """Fill a claimed store, unless it already holds the events of this same input."""
    source = fingerprint(inputs, options, store.key and store.key.fingerprint)
    if store.folder.read_json(SOURCE) == {"source": source} and store.holds(DESCRIPTION):
        return Market.open(store)
    for name in DESCRIPTION, TIMES:
        store.folder.delete(name)
    store.folder.write_json(SOURCE, {"source": source})
    for scrap in store / BARS, store / RUNS:
        scrap.clear()
    try:
        with cluster.stage("events") as spread:
            shelf, runs, timeline, notes = survey(inputs, options, store / RUNS, spread, sizes)
            _refuse_too_large(shelf.symbols, len(timeline.times))
            groups = cut(len(shelf.symbols), max(sizes.group_cells // len(timeline.times), 1))
            runs = narrow(shelf, runs, groups, spread, sizes)
            reach, cleaner = shelf.reach(runs), _Cleaner(shelf, timeline, options)
            work = [_Group(np.arange(group.start, group.stop), runs_of(runs, reach, group)) for group in groups]

            chosen = Peers.chosen(len(shelf.symbols))
            sampled = [_Group(some, group.runs) for group in work if len(some := np.intersect1d(group.symbols, chosen))]
            peers = Peers.joined(list(spread(cleaner.learn_peers, sampled)))
            parts = []
            for part, said in spread(partial(cleaner.write, store, peers), work):
                parts.append(part)
                notes.add(said)
    finally:
        (store / RUNS).clear()
    return Market(store, timeline.times, timeline.calendar, tuple(parts), notes.lines()).save()


@dataclass(frozen=True)
class _Group:
    symbols: np.ndarray
    runs: list[Run]


@dataclass(frozen=True)
class _Cleaner:
    shelf: Shelf
    timeline: Timeline
    options: ReadOptions

    def learn_peers(self, group: _Group) -> Peers:
        peers = Peers(len(self.shelf.symbols), group.symbols)
        self._clean(group, peers, Notes())
        return peers

    def write(self, store: Store, peers: Peers, group: _Group) -> tuple[Part, Notes]:
        notes = Notes()
        return write_part(store, int(group.symbols[0]), self._clean(group, peers, notes)), notes

    def _clean(self, group: _Group, peers: Peers, notes: Notes) -> History:
        tables, places = [self.shelf.read(group.runs, group.symbols.tolist())], np.arange(-1, len(self.timeline.times))
        panel = build_panel(tables, self.timeline._replace(places=[(places, places)]), notes)  # type: ignore[arg-type]
        return clean_panel(panel, self.timeline, self.options, notes, peers)


def _refuse_too_large(symbols: tuple[str, ...], bars: int) -> None:
    DEFAULTS.check(symbols)
    if bars > MOST_BARS:
        raise SynthgenError(
            f"The history has {bars:,} times, and at most {MOST_BARS:,} fit. Use a shorter span or a longer interval."
        )
