"""Add up the logs of every attempt and node, counting each moment of a machine once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from synthgen.energy.span import Span
from synthgen.storage import Folder

JOULES_PER_KWH = 3.6e6
SUMS = "kwh", "measured_kwh", "node_seconds", "metered_seconds"
Energy = dict[str, Any]


def account(folder: Folder, rows: int, earlier: Energy | None = None, fit: Energy | None = None) -> Energy:
    """The manifest's `energy`. `earlier`, a former manifest's, stands for the logs that it read, kept or not.

    A model serves many datasets, so its `fit` is shown beside the total and not added to it.
    """
    spans, damaged = read_logs(folder)
    new = [span for span in spans if not earlier or span.started > earlier["latest_start"]]
    energy = add_up(new, earlier, damaged)
    return energy | {"joules_per_million_bars": energy["kwh"] * JOULES_PER_KWH * 1e6 / rows, "fit": fit or None}


def read_logs(folder: Folder, attempt: str = "") -> tuple[list[Span], int]:
    """The spans, and how many logs are damaged."""

    def read(name: str) -> Span | None:
        try:
            return Span(**folder.read_json(name) or {})
        except TypeError:
            return None

    with ThreadPoolExecutor(16) as pool:
        logs = list(pool.map(read, (name for name in folder.files() if name.startswith(attempt))))
    return sorted(filter(None, logs), key=lambda span: span.started), logs.count(None)


def add_up(spans: Sequence[Span], earlier: Energy | None = None, damaged: int = 0) -> Energy:
    """A damaged log stands for a node that ran unmetered for as long as the longest."""
    before: Energy = defaultdict(int, earlier or {"nodes": [], "stages": [], "cpu_types": []})
    rows = [{"node": span.node, "stage": span.stage} | sums for span, sums in zip(spans, _sums(spans), strict=True)]
    longest = max((span.seconds for span in spans), default=0.0)
    lost = {"node_seconds": longest * max(damaged - before["damaged_logs"], 0)}
    return _total([*rows, before, lost]) | {
        "seconds": before["seconds"] + float(_shares(spans) @ [span.node_seconds for span in spans]),
        "attempts": before["attempts"] + len({span.attempt for span in spans}),
        "killed_nodes": before["killed_nodes"] + sum(not span.closed for span in spans),
        "damaged_logs": max(damaged, before["damaged_logs"]),
        "latest_start": max([before["latest_start"], *(span.started for span in spans)]),
        "cpu_types": sorted({*before["cpu_types"], *(span.cpu_type for span in spans)}),
        "stages": _by("stage", [*before["stages"], *rows]),
        "nodes": sorted(_by("node", [*before["nodes"], *rows]), key=lambda row: row["node"]),
    }


def _sums(spans: Sequence[Span]) -> list[Energy]:
    """Spans that overlap on a node share its seconds, and those that overlap on a machine or a GPU its energy."""
    nodes, parts, sums = defaultdict(list), defaultdict(list), [dict.fromkeys(SUMS, 0.0) for _ in spans]
    for span, total in zip(spans, sums, strict=True):
        nodes[span.node].append((span, total))
        for part in span.joules:
            parts[part].append((span, total))
    for group in nodes.values():
        for (span, total), share in zip(group, _shares([span for span, _ in group]).tolist(), strict=True):
            total.update(node_seconds=share * span.node_seconds, metered_seconds=share * span.metered_seconds)
    for part, group in parts.items():
        for (span, total), share in zip(group, _shares([span for span, _ in group]).tolist(), strict=True):
            kwh = share * span.joules[part] / JOULES_PER_KWH
            total["kwh"] += kwh
            total["measured_kwh"] += kwh * (span.measured or part != span.machine)
    return sums


def _shares(spans: Sequence[Span]) -> np.ndarray:
    """The part of each span that is its own, when each moment is split evenly among the spans that cover it."""
    origin = min((span.started for span in spans), default=0.0)
    starts = np.array([span.started - origin for span in spans])
    ends = starts + [max(span.seconds, 1e-6) for span in spans]
    edges = np.unique([starts, ends])
    covering = np.searchsorted(np.sort(starts), edges[:-1], "right") - np.searchsorted(
        np.sort(ends), edges[:-1], "right"
    )
    owned = np.append(0, np.cumsum(np.diff(edges) / np.maximum(covering, 1)))
    return (owned[np.searchsorted(edges, ends)] - owned[np.searchsorted(edges, starts)]) / (ends - starts)


def _by(key: str, rows: Iterable[Energy]) -> list[Energy]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return [{key: name} | _total(group) for name, group in groups.items()]


def _total(rows: Sequence[Energy]) -> Energy:
    sums = {name: sum(row.get(name, 0.0) for row in rows) for name in SUMS}
    return sums | {
        "source": "measured" if 0 < sums["kwh"] == sums["measured_kwh"] else "estimated",
        "attributed_share": min(sums["metered_seconds"] / (sums["node_seconds"] or 1), 1.0),
    }
