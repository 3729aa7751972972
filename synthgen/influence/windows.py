"""Graphs over time, and what changed from one to the next."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.influence.learn import DEFAULTS, GraphOptions, learn_graph
from synthgen.market.history import History

SHORTEST_WINDOW = 250  # bars; the tests' controls use up most of a shorter one
MOST_WINDOWS = 1000


class Window(NamedTuple):
    first: np.datetime64
    last: np.datetime64
    graph: InfluenceGraph


def rolling_graphs(
    history: History, bars: int, step: int | None = None, options: GraphOptions = DEFAULTS
) -> list[Window]:
    """A graph for each window of `bars`, `step` apart (by default half a window). The last ends with the history."""
    step, total = bars // 2 if step is None else step, len(history.times)
    if not SHORTEST_WINDOW <= bars <= total:
        raise SynthgenError(
            f"A window needs at least {SHORTEST_WINDOW} bars, and the history has {total:,}. Give a size between those."
        )
    if step < (shortest := (total - bars) // MOST_WINDOWS + 1):
        raise SynthgenError(f"There can be at most {MOST_WINDOWS:,} windows. Give a step of {shortest:,} or more.")
    parts = (history[stop - bars : stop] for stop in reversed(range(total, bars - 1, -step)))
    return [Window(part.times[0], part.times[-1], learn_graph(part, options)) for part in parts]


def changes(windows: Sequence[Window]) -> pd.DataFrame:
    """Each edge of consecutive windows: `last, source, target, before, after, change`.

    `last` is the later window's last bar, `before` and `after` are weights, and `change` is "appeared", "vanished" or
    "stayed".
    """
    rows = []
    for earlier, later in pairwise(windows):
        before, after = _weights(earlier.graph), _weights(later.graph)
        for edge in sorted(before | after):
            change = "appeared" if edge not in before else "stayed" if edge in after else "vanished"
            rows.append((later.last, *edge, before.get(edge, 0.0), after.get(edge, 0.0), change))
    return pd.DataFrame(rows, columns=["last", "source", "target", "before", "after", "change"])


def _weights(graph: InfluenceGraph) -> dict[tuple[str, str], float]:
    return {(edge.source, edge.target): edge.weight for edge in graph.to_frame().itertuples()}
