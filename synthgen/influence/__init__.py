"""Bars to events, events to a Hawkes process, and that to a graph of who moves whom."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from synthgen.influence.graph import InfluenceGraph

if TYPE_CHECKING:
    from synthgen.influence.grow import grow_graph
    from synthgen.influence.hawkes import fit_hawkes
    from synthgen.influence.learn import GraphOptions, explain_graph, learn_graph
    from synthgen.influence.process import fit_event_process

__all__ = [
    "GraphOptions",
    "InfluenceGraph",
    "explain_graph",
    "fit_event_process",
    "fit_hawkes",
    "grow_graph",
    "learn_graph",
]

# Imported on first use, so that a process which only generates bars does not pay for them.
_MODULES = {
    "fit_event_process": "process",
    "fit_hawkes": "hawkes",
    "grow_graph": "grow",
    "GraphOptions": "learn",
    "explain_graph": "learn",
    "learn_graph": "learn",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
