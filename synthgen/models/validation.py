"""Refuses a model whose parts do not fit together.

The compiled kernels check no shape, type or index, and a checksum proves only that a file is as its author left it.
"""

import re
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.calendar import Calendar
from synthgen.market.days import DAY, LAST_YEAR
from synthgen.sampling import parameters as at
from synthgen.sampling.events import FLAGS, KINDS, EventDynamics
from synthgen.sampling.sampler import Sampler, read_clock, slot_count

FIXED_COLUMNS = ("scenario", "symbol", "timestamp", "open", "high", "low", "close")
EXACT_IN_FLOAT32 = 1 << 24  # the neural kernel holds a position in a table as a float32
ANY_TIME = np.datetime64("2020-01-01", "us")
TINY, HUGE = 1e-150, 1e150  # beyond these, the search for a price's tick could overflow and never end


def validate(model: Sampler) -> None:
    """Raises a ValueError that names the first part at fault."""
    _names("symbols", model.symbols)
    _names("channels", model.channels)
    _names("columns", (*FIXED_COLUMNS, *model.channels))
    validate_graph(model.graph)
    validate_calendar(model.calendar, model.last_time)
    symbols, channels = len(model.symbols), len(model.channels)

    quotes, growth = _Part(model, "quotes", np.float64), _Part(model, "growth", np.floating)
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


def validate_graph(graph: InfluenceGraph) -> None:
    part, last, edges = _Part(graph, "", np.float64), len(graph.symbols) - 1, graph.source.size
    part.has("source", edges, dtype=np.int64, low=0, high=last)
    part.has("target", edges, dtype=np.int64, low=0, high=last)
    part.has("weight", edges, low=0)
    part.has("p_value", edges, low=0, high=1)


class _Part:
    def __init__(self, whole: Any, path: str, dtype: type = np.float32) -> None:
        self.path, self.dtype, self.arrays = path or "graph", dtype, attrgetter(path)(whole) if path else whole

    def has(
        self, name: str, *shape: int | None, dtype: type | None = None, low: float = -np.inf, high: float = np.inf
    ) -> np.ndarray:
        """A length of None may be anything but zero. Every value must be finite."""
        array, label, dtype = getattr(self.arrays, name), f"{self.path}.{name}", dtype or self.dtype
        _require(np.issubdtype(array.dtype, dtype), f"{label} is {array.dtype}, not {dtype.__name__}")
        fits = array.ndim == len(shape) and all(
            has > 0 if needs is None else has == needs for has, needs in zip(array.shape, shape, strict=True)
        )
        _require(fits, f"{label} has the shape {array.shape}, not {shape}".replace("None", "any"))
        least, most = (array.min().item(), array.max().item()) if array.size else (0, 0)
        _require(np.isfinite([least, most]).all(), f"{label} is not finite")
        _require(not array.size or low <= least <= most <= high, f"{label} is not within {low:g} to {high:g}")
        return array


def _neural(model: Sampler, symbols: int, channels: int) -> None:
    signals, outputs, gates = at.LEVEL + channels, at.EXPECTED + 2 * channels, 4 * at.HIDDEN
    features, extra = len(at.DECAYS) * signals, at.MESSAGES + at.EMBEDDING + at.HIDDEN
    network, state = _Part(model, "dynamics.process.network"), _Part(model, "dynamics.state")
    edges = network.arrays.edge_source.size
    network.has("project", at.ATTENDED_DECAYS * signals, at.MESSAGES)
    network.has("attention", 2, at.MESSAGES)
    network.has("edge_source", edges, dtype=np.int64, low=0, high=symbols - 1)
    targets = network.has("edge_target", edges, dtype=np.int64, low=0, high=symbols - 1)
    _require((np.diff(targets) >= 0).all(), f"{network.path}.edge_target does not ascend")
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
        _shocks(_Part(model, f"dynamics.process.{kind}"), symbols, at.CHANNEL + channels)
    _scales(_Part(model, "dynamics.process.scales"), model.calendar, symbols, channels)


def _shocks(shocks: _Part, symbols: int, fields: int) -> None:
    loadings, own = shocks.has("loadings", symbols, fields, None), shocks.has("own", None, None, fields)
    common = shocks.has("common", None, fields, loadings.shape[2] + 1)
    _require(max(common.size, own[0].size) <= EXACT_IN_FLOAT32, f"{shocks.path} has too many rows")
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
    dynamics, excitation = _Part(model, "dynamics"), _Part(model, "dynamics.excitation", np.float64)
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
    _require(spans[..., 1].all() and spans.sum(-1).max() <= rows, "dynamics.spans is empty or runs past dynamics.bars")
    _scales(_Part(model, "dynamics.scales"), model.calendar, symbols, channels)


def _explains_at_most_all(part: _Part, loadings: np.ndarray) -> None:
    explained = np.square(loadings.clip(-2, 2)).sum(-1).max()
    _require(explained <= 0.9999, f"{part.path}.loadings explains more than a shock's whole variance")


def _scales(scales: _Part, calendar: Calendar, symbols: int, channels: int) -> None:
    for name, rows in {"by_kind": 2, "by_slot": slot_count(calendar), "by_weekday": 7}.items():
        scales.has(name, rows, symbols, at.CHANNEL + channels, low=0)
    scales.has("beta", symbols)
    scales.has("limits", symbols, 2)
    scales.has("swing", symbols, channels)
    scales.has("amounts", symbols, channels, at.KNOTS + 1)


def validate_calendar(calendar: Calendar, last_time: np.datetime64 = ANY_TIME) -> None:
    """What could be slow or silently wrong is checked by rule, and the rest by drawing the first timestamps."""
    try:
        for zone in filter(lambda zone: zone is not None, (calendar.zone, calendar.clock)):
            if not re.fullmatch(r"[+-]\d\d:?\d\d", str(zone)):
                ZoneInfo(zone)  # type: ignore[arg-type]  # some libraries would take any other name for a path
        times, slots, holidays, period = calendar.times, calendar.slots, calendar.holidays, calendar.period
        _require(_whole([calendar.step], 1, 3660 * DAY), "a bar's length is not a positive number of microseconds")
        _require(_whole(times, -2 * DAY, 2 * DAY) and (np.diff(times) > 0).all(), "its times do not ascend in a day")
        week = np.array(calendar.week)
        _require(week.shape == (7, 2) and _whole(week, 0, slots) and np.diff(week).min() >= 0, "its week is malformed")
        if holidays:
            _require(_whole([holidays.first_year, holidays.last_year], 1, LAST_YEAR), "its years are out of range")
            _require(not holidays.days or _whole(np.array(holidays.days)[:, 1:], 0, slots), "a holiday is malformed")
        _require(not period or _whole([period.count], 1, 3660), "its period is not a positive number")
        _require(calendar.bars_per_year > 0 and not np.isnat(last_time), "it has no bars")
        read_clock(calendar, calendar.stamps(last_time, 0, 2))
    except (ArithmeticError, AttributeError, LookupError, OSError, SynthgenError, TypeError, ValueError) as error:
        raise ValueError(f"its calendar is not valid: {error}") from error


def _whole(numbers: Any, low: int, high: int) -> bool:
    numbers = np.asarray(numbers)
    return numbers.dtype.kind == "i" and low <= numbers.min() and numbers.max() <= high


def _names(what: str, names: tuple[str, ...]) -> None:
    named = names and all(isinstance(name, str) and name.encode() for name in names)
    _require(named and len(set(names)) == len(names), f"its {what} are not distinct names")


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
