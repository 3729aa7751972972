"""Ask a model or a dataset in SPARQL."""

from pathlib import Path
from typing import TYPE_CHECKING

from synthgen.dataset.manifest import KNOWLEDGE, holds_dataset
from synthgen.dataset.reader import Dataset
from synthgen.knowledge.mirror import model_graph
from synthgen.knowledge.query import Answer, ask, check, with_costs
from synthgen.security.audit import audited
from synthgen.security.keys import DataKey
from synthgen.storage import Folder

if TYPE_CHECKING:
    import pandas as pd


def query(folder: str | Path, sparql: str, *, key: DataKey | str | Path | None = None) -> "pd.DataFrame":
    """The answer from a saved model or a dataset, with a column for each variable. The prefix `sg:` is known."""
    import pandas as pd

    found = answer(folder, sparql, key)
    return pd.DataFrame(found.values(), columns=found.columns)


def answer(folder: str | Path, sparql: str, key: DataKey | str | Path | None) -> Answer:
    with audited("query", folder):
        check(sparql)
        if holds_dataset(Folder.at(folder)):
            dataset = Dataset.open(folder, key)
            graph = with_costs(dataset.file(KNOWLEDGE), dataset.manifest["energy"].get("fit"), dataset.manifest)
        else:
            from synthgen.models.fitted import FittedModel

            model = FittedModel.load(folder, key)
            graph = with_costs(model_graph(model), model.energy)
        return ask(graph, sparql)
