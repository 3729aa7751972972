"""What a fit is asked for, and the steps of it that one machine and a cluster share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.history import History
from synthgen.models.fitted import FittedModel, check_kind
from synthgen.progress import Progress

if TYPE_CHECKING:
    from synthgen.knowledge.columns import Source
    from synthgen.models.statistics import Statistic

TABLES = "companies", "fundamentals", "esg", "news"


@dataclass(frozen=True)
class Training:
    """Its fields are the arguments of `synthgen.fit`."""

    model: str = "gnn-lstm"
    seed: int = 0
    graph: InfluenceGraph | str | Path | None = None
    companies: "Source | None" = None
    fundamentals: "Source | None" = None
    esg: "Source | None" = None
    news: "Source | None" = None
    select: str | None = None
    strategies: Sequence[str | Callable] = ()
    effort: float = 1.0
    device: str = "cpu"

    def __post_init__(self) -> None:
        """Before any history is read."""
        effort, seed = self.effort, self.seed
        if not (0.01 <= effort <= 100 and 0 <= seed < 2**63):
            raise SynthgenError(f"Cannot fit with {effort=} and {seed=}. Give 0.01 to 100, and 0 to 2**63 - 1.")
        check_kind(self.model, bool(self.strategies))

    @property
    def knowledge(self) -> dict[str, Any]:
        """The tables and the query, for `inform`. Empty if there are none."""
        given = {name: getattr(self, name) for name in (*TABLES, "select")}
        return given if any(value is not None for value in given.values()) else {}

    def given_graph(self, symbols: tuple[str, ...]) -> InfluenceGraph | None:
        return InfluenceGraph.read(self.graph, symbols) if isinstance(self.graph, str | Path) else self.graph

    def statistics(self, history: History) -> "Sequence[Statistic]":
        """How the strategies fare. One that cannot run on this history is refused."""
        if not self.strategies:
            return ()
        from synthgen.backtest.feedback import strategy_statistics

        return strategy_statistics(self.strategies, history)

    def fit(self, history: History, graph: InfluenceGraph | None, progress: Progress | None = None) -> FittedModel:
        from synthgen.models.training import fit_model  # after the input is known to be good: it is slow to load

        settings: dict[str, Any] = {"seed": self.seed, "effort": self.effort, "device": self.device}
        further = self.statistics(history)
        return fit_model(history, self.model, graph=graph, progress=progress, further=further, **settings)
