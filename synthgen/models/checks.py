"""Checks of what both models and datasets hold. They need no compiled kernel, so readers start quickly."""

import re
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.calendar import Calendar
from synthgen.market.days import DAY, LAST_YEAR

ANY_TIME = np.datetime64("2020-01-01", "us")


def validate_graph(graph: InfluenceGraph) -> None:
    require_names("symbols", graph.symbols)
    part, last, edges = Part(graph, "", np.float64), len(graph.symbols) - 1, graph.source.size
    part.has("source", edges, dtype=np.int64, low=0, high=last)
    part.has("target", edges, dtype=np.int64, low=0, high=last)
    part.has("weight", edges, low=0)
    part.has("p_value", edges, low=0, high=1)


class Part:
    def __init__(self, whole: Any, path: str, dtype: type = np.float32) -> None:
        self.path, self.dtype, self.arrays = path or "graph", dtype, attrgetter(path)(whole) if path else whole

    def has(
        self, name: str, *shape: int | None, dtype: type | None = None, low: float = -np.inf, high: float = np.inf
    ) -> np.ndarray:
        """A length of None may be anything but zero. Every value must be finite."""
        array, label, dtype = getattr(self.arrays, name), f"{self.path}.{name}", dtype or self.dtype
        require(np.issubdtype(array.dtype, dtype), f"{label} is {array.dtype}, not {dtype.__name__}")
        fits = array.ndim == len(shape) and all(
            has > 0 if needs is None else has == needs for has, needs in zip(array.shape, shape, strict=True)
        )
        require(fits, f"{label} has the shape {array.shape}, not {shape}".replace("None", "any"))
        least, most = (array.min().item(), array.max().item()) if array.size else (0, 0)
        require(np.isfinite([least, most]).all(), f"{label} is not finite")
        require(not array.size or low <= least <= most <= high, f"{label} is not within {low:g} to {high:g}")
        return array


def validate_calendar(calendar: Calendar, last_time: np.datetime64 = ANY_TIME) -> None:
    """What could be slow or silently wrong is checked by rule, and the rest by drawing the first timestamps."""
    try:
        for zone in filter(lambda zone: zone is not None, (calendar.zone, calendar.clock)):
            if not re.fullmatch(r"[+-]\d\d:?\d\d", str(zone)):
                ZoneInfo(zone)  # type: ignore[arg-type]  # some libraries would take any other name for a path
        times, slots, holidays, period = calendar.times, calendar.slots, calendar.holidays, calendar.period
        require(_whole([calendar.step], 1, 3660 * DAY), "a bar's length is not a positive number of microseconds")
        require(_whole(times, -2 * DAY, 2 * DAY) and (np.diff(times) > 0).all(), "its times do not ascend in a day")
        week = np.array(calendar.week)
        require(week.shape == (7, 2) and _whole(week, 0, slots) and np.diff(week).min() >= 0, "its week is malformed")
        if holidays:
            require(_whole([holidays.first_year, holidays.last_year], 1, LAST_YEAR), "its years are out of range")
            require(not holidays.days or _whole(np.array(holidays.days)[:, 1:], 0, slots), "a holiday is malformed")
        require(not period or _whole([period.count], 1, 3660), "its period is not a positive number")
        require(calendar.bars_per_year > 0 and not np.isnat(last_time), "it has no bars")
        calendar.positions(calendar.stamps(last_time, 0, 2))
    except (ArithmeticError, AttributeError, LookupError, OSError, SynthgenError, TypeError, ValueError) as error:
        raise ValueError(f"its calendar is not valid: {error}") from error


def _whole(numbers: Any, low: int, high: int) -> bool:
    numbers = np.asarray(numbers)
    return numbers.dtype.kind == "i" and low <= numbers.min() and numbers.max() <= high


def require_names(what: str, names: tuple[str, ...]) -> None:
    named = names and all(isinstance(name, str) and name.encode() for name in names)
    require(named and len(set(names)) == len(names), f"its {what} are not distinct names")


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
