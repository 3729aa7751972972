"""load, evaluate and keygen."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from synthgen.api.frames import to_frame
from synthgen.api.inputs import Bars, as_history, describe
from synthgen.api.model import Model
from synthgen.dataset.plan import BARS
from synthgen.dataset.reader import Dataset, open_either
from synthgen.errors import SynthgenError
from synthgen.market.options import ReadOptions
from synthgen.security.audit import audited
from synthgen.security.keys import make_keys
from synthgen.storage import Folder

if TYPE_CHECKING:
    import pandas as pd


def load(
    folder: str | Path,
    scenarios: Sequence[int] | None = None,
    *,
    table: str = BARS,
    key: str | Path | None = None,
) -> "Model | pd.DataFrame":
    """A saved model, or a table of a dataset as a DataFrame: all of it, or the chosen scenarios."""
    with audited("read", folder):
        if not isinstance(held := open_either(folder, key), Dataset):
            if scenarios is not None or table != BARS:
                raise SynthgenError(f"{folder} is a model, so it has no scenarios or tables. Leave them out.")
            return Model(held)
        if table != BARS:
            return held.table(table, scenarios).to_pandas()
        tiles, count = held.batches(scenarios), held.scenarios if scenarios is None else len(scenarios)
        return to_frame(tiles, count * held.bars * held.plan.symbols)


def evaluate(
    real: Bars,
    synthetic: "pd.DataFrame | Dataset | str | Path",
    *,
    report: str | Path | None = None,
    fundamentals: "pd.DataFrame | str | Path | None" = None,
    esg: "pd.DataFrame | str | Path | None" = None,
    key: str | Path | None = None,
    options: ReadOptions | None = None,
) -> "pd.DataFrame":
    """Score synthetic bars against real ones. The verdict is in `.attrs["verdict"]`; `report` names an HTML file."""
    from synthgen import evaluation

    with audited("evaluate", synthetic.folder if isinstance(synthetic, Dataset) else describe(synthetic)):
        if isinstance(synthetic, str | Path):
            synthetic = Dataset.open(synthetic, key)
        result = evaluation.evaluate(
            as_history(real, options), synthetic, fundamentals=fundamentals, esg=esg, options=options
        )
    if report is not None:
        result.write_report(Folder.at(report).on_disk())
    scores = result.scores.copy()
    scores.attrs["verdict"] = result.verdict
    return scores


def keygen(folder: str | Path) -> None:
    """Write signing.pem, public.pem and data.key. The folder's path then stands for any of them."""
    make_keys(Folder.at(folder).on_disk())
