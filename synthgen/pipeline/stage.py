"""One metered stage of the pipeline, and the means to spread its work over an engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from synthgen.dataset.finishing import ENERGY_LOGS
from synthgen.energy.ledger import Ledger
from synthgen.engines import Engine
from synthgen.influence.pieces import Item, Outcome
from synthgen.progress import Progress
from synthgen.storage import Folder


@dataclass(frozen=True)
class Cluster:
    engine: Engine
    home: Folder  # keeps the energy logs
    progress: Progress | None = None

    def stage(self, name: str) -> "Stage":
        return Stage(self, Ledger(self.home / ENERGY_LOGS, name))


@dataclass(frozen=True)
class Stage:
    cluster: Cluster
    ledger: Ledger

    def __enter__(self) -> Self:
        self.ledger.__enter__()
        return self

    def __exit__(self, *fault: object) -> None:
        self.ledger.__exit__(*fault)

    def __call__(self, function: Callable[[Item], Outcome], items: Sequence[Item], /) -> Iterator[Outcome]:
        """A task for each item. Outcomes come in the items' order, so no result depends on which worker was quick."""
        early: dict[int, Outcome] = {}
        due = 0
        with self.cluster.engine(self.ledger.cover(partial(_numbered, function, items)), len(items)) as results:
            for done, (task, outcome) in enumerate(results, 1):
                early[task] = outcome
                if self.cluster.progress:
                    self.cluster.progress(self.ledger.stage, done, len(items))
                while due in early and due < len(items) - 1:
                    yield early.pop(due)
                    due += 1
        yield from early.values()  # the last waits until the engine is free, as the caller may not ask again


def _numbered(function: Callable[[Item], Outcome], items: Sequence[Item], task: int) -> Iterator[tuple[int, Outcome]]:
    yield task, function(items[task])
