"""fit, load and evaluate."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from synthgen.api.frames import to_frame
from synthgen.api.inputs import Bars, as_history
from synthgen.api.model import Model
from synthgen.dataset.manifest import holds_dataset
from synthgen.dataset.reader import Dataset
from synthgen.dataset.verify import Progress
from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.options import ReadOptions
from synthgen.models.fitted import FittedModel

if TYPE_CHECKING:
    import pandas as pd


def fit(
    history: Bars,
    model: str = "gnn-lstm",
    *,
    seed: int = 0,
    graph: InfluenceGraph | str | Path | None = None,
    options: ReadOptions | None = None,
    effort: float = 1.0,
    progress: Progress | None = None,
) -> Model:
    """Learn a market from a DataFrame of bars, or from files, folders or globs.

    `model` is "gnn-lstm", "gan" or "hawkes". `graph`, or a CSV file of edges, replaces the influence graph that
    would be learned. `effort` scales the time spent on training and calibration.
    """
    from synthgen.energy.meter import Meter

    with Meter("fit") as meter:
        market = as_history(history, options)
        if isinstance(graph, str | Path):
            graph = InfluenceGraph.read(graph, market.symbols)
        from synthgen.models.training import fit_model  # after the input is known to be good: torch is slow to load

        fitted = fit_model(market, model, graph=graph, seed=seed, effort=effort, progress=progress)
    return Model(fitted, meter.reading)


def load(folder: str | Path, scenarios: Sequence[int] | None = None) -> "Model | pd.DataFrame":
    """A saved model, or a dataset's bars as a DataFrame: all of them, or those of the chosen scenarios."""
    if not holds_dataset(Path(folder)):
        if scenarios is not None:
            raise SynthgenError(f"{folder} is not a dataset, so it has no scenarios to choose from. Leave them out.")
        return Model(FittedModel.load(Path(folder)))
    dataset = Dataset.open(folder)
    count = dataset.scenarios if scenarios is None else len(scenarios)
    return to_frame(dataset.batches(scenarios), count * dataset.bars * len(dataset.symbols))


def evaluate(
    real: Bars,
    synthetic: "pd.DataFrame | Dataset | str | Path",
    *,
    report: str | Path | None = None,
    options: ReadOptions | None = None,
) -> "pd.DataFrame":
    """Score synthetic bars against real ones. The verdict is in `.attrs["verdict"]`; `report` names an HTML file."""
    from synthgen import evaluation

    if isinstance(synthetic, str | Path):
        synthetic = Dataset.open(synthetic)
    result = evaluation.evaluate(as_history(real, options), synthetic)
    if report is not None:
        result.write_report(Path(report))
    scores = result.scores.copy()
    scores.attrs["verdict"] = result.verdict
    return scores
