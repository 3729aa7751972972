"""Refuses a model whose parts do not fit together.

The compiled kernels check no shape, type or index, and a checksum proves only that a file is as its author left it.
"""

import numpy as np

from synthgen.market.calendar import Calendar
from synthgen.models.checks import Part, require, require_names, validate_calendar, validate_graph
from synthgen.sampling import parameters as at
from synthgen.sampling.events import FLAGS, KINDS, EventDynamics
from synthgen.sampling.sampler import Sampler, slot_count

FIXED_COLUMNS = ("scenario", "symbol", "timestamp", "open", "high", "low", "close")
EXACT_IN_FLOAT32 = 1 << 24  # the neural kernel holds a position in a table as a float32
TINY, HUGE = 1e-150, 1e150  # beyond these, the search for a price's tick could overflow and never end


def validate(model: Sampler) -> None:
    """Raises a ValueError that names the first part at fault."""
    require_names("channels", model.channels)
    require_names("columns", (*FIXED_COLUMNS, *model.channels))
    validate_graph(model.graph)
    validate_calendar(model.calendar, model.last_time)
    symbols, channels = len(model.symbols), len(model.channels)

    quotes, growth = Part(model, "quotes", np.float64), Part(model, "growth", np.floating)
    quotes.has("close", symbols, low=TINY, high=HUGE)
    quotes.has("softness", symbols, low=0, high=HUGE)
    quotes.has("tick", symbols, 2, low=1, high=HUGE)
    quotes.has("span", symbols, 2, low=TINY, high=HUGE)
    quotes.has("level", symbols, channels, low=0)
    quotes.has("decimals", symbols, channels, low=1)
    growth.has("mean", symbols)
    growth.has("variance", symbols, low=0)
    growth.has("moving", symbols, low=TINY)
    (_events if isinstance(model.dynamics, EventDynamics) else _neural)(model, symbols, channels)


def _neural(model: Sampler, symbols: int, channels: int) -> None:
    signals, outputs, gates = at.LEVEL + channels, at.EXPECTED + 2 * channels, 4 * at.HIDDEN
    features, extra = len(at.DECAYS) * signals, at.MESSAGES + at.EMBEDDING + at.HIDDEN
    network, state = Part(model, "dynamics.process.network"), Part(model, "dynamics.state")
    edges = network.arrays.edge_source.size
    network.has("project", at.ATTENDED_DECAYS * signals, at.MESSAGES)
    network.has("attention", 2, at.MESSAGES)
    network.has("edge_source", edges, dtype=np.int64, low=0, high=symbols - 1)
    targets = network.has("edge_target", edges, dtype=np.int64, low=0, high=symbols - 1)
    require((np.diff(targets) >= 0).all(), f"{network.path}.edge_target does not ascend")
    network.has("edge_logit", edges)
    network.has("reach", symbols, at.MESSAGES)
    network.has("embedding", symbols, at.EMBEDDING)
    network.has("gates", signals + extra, gates)
    network.has("market_gates", signals, gates)
    network.has("gate_bias", gates)
    network.has("head", symbols, features + extra, outputs)
    network.has("market_head", symbols, features, outputs)
    network.has("bias", symbols, outputs)
    network.has("bounds", symbols, outputs, 2)
    state.has("averages", symbols, len(at.DECAYS), signals)
    state.has("hidden", symbols, at.HIDDEN)
    state.has("cell", symbols, at.HIDDEN)
    for kind in "ordinary", "opening":
        _shocks(Part(model, f"dynamics.process.{kind}"), symbols, at.CHANNEL + channels)
    _scales(Part(model, "dynamics.process.scales"), model.calendar, symbols, channels)


def _shocks(shocks: Part, symbols: int, fields: int) -> None:
    loadings, own = shocks.has("loadings", symbols, fields, None), shocks.has("own", None, None, fields)
    common = shocks.has("common", None, fields, loadings.shape[2] + 1)
    require(max(common.size, own[0].size) <= EXACT_IN_FLOAT32, f"{shocks.path} has too many rows")
    _explains_at_most_all(shocks, loadings)
    shocks.has("like", symbols, dtype=np.int64, low=0, high=len(own) - 1)
    shocks.has("partner", symbols, fields, dtype=np.int64, low=0, high=symbols - 1)
    shocks.has("kinship", symbols, fields, low=-1, high=1)
    shocks.has("links", symbols, fields, fields + 3)
    shocks.has("unlinked", symbols, fields, 2)
    shocks.has("quantiles", len(own), fields, at.CASES, at.KNOTS + 1)
    shocks.has("stillness", len(own), at.BODY + 1)


def _events(model: Sampler, symbols: int, channels: int) -> None:
    """A chance that is negative or not a number would pick a row outside its span."""
    dynamics, excitation = Part(model, "dynamics"), Part(model, "dynamics.excitation", np.float64)
    nodes, edges = KINDS * symbols, excitation.arrays.sources.size
    excitation.has("baseline", nodes, low=0)
    excitation.has("starts", nodes + 1, dtype=np.int64, low=0, high=edges)
    excitation.has("sources", edges, dtype=np.int64, low=0, high=nodes - 1)
    excitation.has("weights", edges, low=0)
    excitation.has("rate", 1, low=0, high=1)
    dynamics.has("memory", nodes, dtype=np.float64, low=0, high=2)
    _explains_at_most_all(dynamics, dynamics.has("loadings", symbols, None))
    rows = len(dynamics.has("bars", None, at.CHANNEL + channels))
    spans = dynamics.has("spans", symbols, 2, 3 * FLAGS, 2, dtype=np.int64, low=0, high=rows)
    require(spans[..., 1].all() and spans.sum(-1).max() <= rows, "dynamics.spans is empty or runs past dynamics.bars")
    _scales(Part(model, "dynamics.scales"), model.calendar, symbols, channels)


def _explains_at_most_all(part: Part, loadings: np.ndarray) -> None:
    explained = np.square(loadings.clip(-2, 2)).sum(-1).max()
    require(explained <= 0.9999, f"{part.path}.loadings explains more than a shock's whole variance")


def _scales(scales: Part, calendar: Calendar, symbols: int, channels: int) -> None:
    for name, rows in {"by_kind": 2, "by_slot": slot_count(calendar), "by_weekday": 7}.items():
        scales.has(name, rows, symbols, at.CHANNEL + channels, low=0)
    scales.has("beta", symbols)
    scales.has("limits", symbols, 2)
    scales.has("swing", symbols, channels)
    scales.has("amounts", symbols, channels, at.KNOTS + 1)
