"""Fits a model of any kind to a history."""

from collections.abc import Callable

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.influence import learn_graph
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.history import History
from synthgen.models.fitted import KINDS, FittedModel
from synthgen.models.hawkes import fit_hawkes_model
from synthgen.models.quoting import find_quotes
from synthgen.models.standard import Bars
from synthgen.sampling.sampler import Dynamics

Progress = Callable[[str, int, int], None]
FEWEST_BARS, MOST_SYMBOLS = 100, 5000


def fit_model(
    history: History,
    kind: str = "gnn-lstm",
    *,
    graph: InfluenceGraph | None = None,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress | None = None,
) -> FittedModel:
    """`graph` replaces the one learned from history, and `effort` scales training and calibration."""
    if kind not in KINDS:
        raise SynthgenError(f"There is no model named {kind!r}. Choose one of {', '.join(KINDS)}.")
    progress = progress or (lambda *_: None)
    bars = Bars.of(_checked(history))
    progress("graph", 0, 1)
    graph = graph or learn_graph(history)
    progress("graph", 1, 1)
    quotes = find_quotes(history, bars)
    dynamics: Dynamics
    if kind == "hawkes":
        dynamics, growth = fit_hawkes_model(history, bars, graph)
    else:
        from synthgen.models.learning import learn  # torch takes seconds to import

        dynamics, growth = learn(history, bars, graph, seed, effort, progress, adversarial=kind == "gan")
    channels, last = tuple(history.channels), history.times[-1]
    return FittedModel(history.calendar, graph, channels, last, quotes, growth, dynamics, kind, history.notes)


def _checked(history: History) -> History:
    if len(history.symbols) > MOST_SYMBOLS:
        raise SynthgenError(f"The history has {len(history.symbols):,} symbols. Fit at most {MOST_SYMBOLS:,} at once.")
    longest = history.present.sum(0).max()
    if longest < FEWEST_BARS:
        raise SynthgenError(f"The history is too short: {longest} bars a symbol. Give at least {FEWEST_BARS}.")
    still = np.fmax.reduce(history.close) == np.fmin.reduce(history.close)
    if still.any():
        names = ", ".join(np.array(history.symbols)[still][:8])
        raise SynthgenError(f"The price of {names} is constant, so there is nothing to learn. Remove those rows.")
    return history
