"""Ask a model or a dataset in SPARQL."""

from pathlib import Path
from typing import TYPE_CHECKING

from synthgen.dataset.manifest import KNOWLEDGE
from synthgen.dataset.reader import Dataset, open_either
from synthgen.knowledge.mirror import model_graph
from synthgen.knowledge.query import Answer, ask, with_costs
from synthgen.security.audit import audited
from synthgen.security.keys import DataKey

if TYPE_CHECKING:
    import pandas as pd


def query(folder: str | Path, sparql: str, *, key: DataKey | str | Path | None = None) -> "pd.DataFrame":
    """The answer from a saved model or a dataset, with a column for each variable. The prefix `sg:` is known."""
    import pandas as pd

    found = answer(folder, sparql, key)
    return pd.DataFrame(found.values(), columns=found.columns)


def answer(folder: str | Path, sparql: str, key: DataKey | str | Path | None) -> Answer:
    with audited("query", folder):
        source = open_either(folder, key)
        if isinstance(source, Dataset):
            graph = with_costs(source.file(KNOWLEDGE), source.manifest["energy"].get("fit"), source.manifest)
        else:
            graph = with_costs(model_graph(source), source.energy)
        return ask(graph, sparql)
