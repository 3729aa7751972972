"""Fits a model of any kind to a history."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.influence import learn_graph
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.history import History
from synthgen.market.moves import to_moves
from synthgen.market.notes import some
from synthgen.models.fitted import FittedModel, check_kind
from synthgen.models.hawkes import fit_hawkes_model
from synthgen.models.quoting import find_quotes
from synthgen.models.standard import Bars, take_symbols
from synthgen.models.statistics import Statistic
from synthgen.progress import Progress, silent
from synthgen.sampling.devices import check_device
from synthgen.sampling.sampler import Dynamics

FEWEST_BARS, FEWEST_OF_A_SYMBOL = 100, 20
MOST_SYMBOLS, MOST_ROWS = 5000, 25_000_000


def fit_model(
    history: History,
    kind: str = "gnn-lstm",
    *,
    graph: InfluenceGraph | None = None,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress | None = None,
    device: str = "cpu",
    further: Sequence[Statistic] = (),
) -> FittedModel:
    """`graph` replaces the one learned from history, and `effort` scales training and calibration.

    The network trains on `device`. The graph, the shocks and calibration are always the CPU's work.
    Calibration matches the `further` statistics too.
    """
    check_kind(kind, bool(further))
    check_device(device, neural=kind != "hawkes")
    progress = progress or silent
    history = usable(history, graph)
    bars = Bars.of(history)
    progress("graph", 0, 1)
    graph = graph or learn_graph(history)
    progress("graph", 1, 1)
    quotes = find_quotes(history, bars)
    dynamics: Dynamics
    if kind == "hawkes":
        dynamics, growth = fit_hawkes_model(history, bars, graph)
    else:
        from synthgen.models.learning import learn  # torch takes seconds to import

        dynamics, growth = learn(history, bars, graph, seed, effort, progress, kind == "gan", device, further)
    channels, last = tuple(history.channels), history.times[-1]
    return FittedModel(history.calendar, graph, channels, last, quotes, growth, dynamics, kind, history.notes)


def check_symbol_count(count: int) -> None:
    if count > MOST_SYMBOLS:
        raise SynthgenError(f"The history has {count:,} symbols. Fit at most {MOST_SYMBOLS:,} at once.")


def usable(history: History, graph: InfluenceGraph | None = None) -> History:
    """What can be learned from, with a note of what is left out."""
    count, longest = len(history.symbols), history.present.sum(0).max()
    check_symbol_count(count)
    if longest < FEWEST_BARS:
        raise SynthgenError(f"The history is too short: {longest} bars a symbol. Give at least {FEWEST_BARS}.")
    if history.close.size > MOST_ROWS:
        history = _noted(history[-(MOST_ROWS // count) :], f"Only the last {MOST_ROWS // count:,} bars are learned")

    enough = np.isfinite(to_moves(history).gap).sum(0) >= FEWEST_OF_A_SYMBOL
    if not enough.all():
        names = some(compress(history.symbols, ~enough))
        fault = f"fewer than {FEWEST_OF_A_SYMBOL} bars close after one another"
        if graph or not enough.any():
            raise SynthgenError(f"{names} have {fault}. Remove their rows, or give more.")
        note = f"Symbols with {fault}, left out: {np.sum(~enough)} ({names})"
        history = _noted(take_symbols(history, np.flatnonzero(enough)), note)
    if names := some(compress(history.symbols, np.fmax.reduce(history.close) == np.fmin.reduce(history.close))):
        raise SynthgenError(f"The price of {names} is constant: nothing to learn. Remove those rows.")
    return history


def _noted(history: History, note: str) -> History:
    return replace(history, notes=(*history.notes, note))
