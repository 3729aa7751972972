"""Who moves whom: the weighted, directed graph between symbols."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from synthgen.errors import SynthgenError

if TYPE_CHECKING:
    import pandas as pd

EDGE_FIELDS = {"source": np.int64, "target": np.int64, "weight": np.float64, "p_value": np.float64}


def as_text(name: str) -> str:
    """A symbol as a CSV file holds it: behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r", "'")) else name


@dataclass(frozen=True, eq=False)
class InfluenceGraph:
    """One entry of each array is one edge. No symbol points at itself, and no pair appears twice."""

    symbols: tuple[str, ...]
    source: np.ndarray  # index of the symbol that leads
    target: np.ndarray  # index of the symbol that follows
    weight: np.ndarray  # the target's events that one event of the source brings about; positive
    p_value: np.ndarray  # 1 where an edge was not tested

    def __post_init__(self) -> None:
        for name, dtype in EDGE_FIELDS.items():
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InfluenceGraph) and self.to_dict() == other.to_dict()

    @classmethod
    def empty(cls, symbols: Sequence[str]) -> "InfluenceGraph":
        return cls(tuple(symbols), *np.empty((4, 0)))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "InfluenceGraph":
        return cls(tuple(data["symbols"]), *(data[name] for name in EDGE_FIELDS))

    @classmethod
    def read(cls, path: str | Path, symbols: Sequence[str]) -> "InfluenceGraph":
        """Read a table of `source,target`, with `weight` and `p_value` if known. It may have no rows."""
        import pandas as pd

        from synthgen.market.files.sheets import read_list

        edges = read_list(path, "source", "target")
        numbers = {name: number for names in (symbols, map(as_text, symbols)) for number, name in enumerate(names)}
        source, target = (np.array([numbers.get(name, -1) for name in edges[end]], int) for end in ("source", "target"))
        weight, p_value = np.ones((2, len(edges)))
        for name, values in ("weight", weight), ("p_value", p_value):
            if name in edges:  # a spreadsheet may have saved decimal commas
                text = edges[name].str.replace(",", ".")
                values[:] = text.where(pd.to_numeric(text, "coerce").notna()).astype(float)  # exact, unlike to_numeric
        faults = {
            "names a symbol that the market lacks": (source < 0) | (target < 0),
            "joins a symbol to itself": source == target,
            "appears twice": edges.duplicated(["source", "target"]).to_numpy(),
            "needs a finite weight above 0": ~(np.isfinite(weight) & (weight > 0)),
            "needs a p_value from 0 to 1": ~((p_value >= 0) & (p_value <= 1)),
        }
        for fault, rows in faults.items():
            if rows.any():
                edge = edges[rows].iloc[0]
                raise SynthgenError(f"In {path}, the edge {edge.source} -> {edge.target} {fault}. Mend or remove it.")
        return cls(tuple(symbols), source, target, weight, p_value)

    def to_dict(self) -> dict[str, Any]:
        return {"symbols": list(self.symbols)} | {name: getattr(self, name).tolist() for name in EDGE_FIELDS}

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        names = np.array(self.symbols)
        return pd.DataFrame(
            {"source": names[self.source], "target": names[self.target], "weight": self.weight, "p_value": self.p_value}
        )

    def among(self, symbols: Sequence[str]) -> "InfluenceGraph":
        """The edges between these symbols, which keep their order."""
        kept = np.isin(self.symbols, symbols)
        numbers, edges = np.cumsum(kept) - 1, kept[self.source] & kept[self.target]
        ends = numbers[self.source[edges]], numbers[self.target[edges]]
        return InfluenceGraph(tuple(symbols), *ends, self.weight[edges], self.p_value[edges])

    def parents(self) -> list[np.ndarray]:
        """For each symbol, the symbols that point at it."""
        order = np.argsort(self.target, kind="stable")
        return np.split(self.source[order], np.searchsorted(self.target[order], np.arange(1, len(self.symbols))))
