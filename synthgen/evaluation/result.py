"""Run every test on one sample, and hold the results."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from threadpoolctl import threadpool_limits

from synthgen.dataset.reader import Dataset
from synthgen.evaluation.checks import Check, verdict
from synthgen.evaluation.classifier import Classification, classifier_check, classify
from synthgen.evaluation.comparison import Comparison, compare_facts
from synthgen.evaluation.copies import Copies, copies_check, find_copies
from synthgen.evaluation.distances import Distances, measure_distances
from synthgen.evaluation.forecast import Forecast, transfer_forecast
from synthgen.evaluation.risk import Risk, measure_risk, risk_checks
from synthgen.evaluation.sample import Sample, draw_sample
from synthgen.evaluation.scenarios import DatasetSource, FrameSource
from synthgen.evaluation.soundness import stability, validity, variety
from synthgen.evaluation.tables import TableComparison, compare_tables
from synthgen.influence.graph import InfluenceGraph
from synthgen.knowledge.columns import Source
from synthgen.knowledge.sources import Tables
from synthgen.market.history import History
from synthgen.market.options import ReadOptions
from synthgen.sampling.controls import Controls


@dataclass(frozen=True)
class Realism:
    """The tests that need enough bars on both sides."""

    facts: list[Comparison]
    distances: Distances
    classification: Classification | None
    forecast: Forecast
    risks: list[Risk]

    @classmethod
    def of(cls, sample: Sample) -> "Realism":
        return cls(
            compare_facts(sample),
            measure_distances(sample),
            classify(sample.history, sample.scenarios),
            transfer_forecast(sample),
            measure_risk(sample),
        )

    @property
    def checks(self) -> list[Check]:
        return [
            *(comparison.check for comparison in self.facts),
            *(distance.check for distance in self.distances.distances),
            classifier_check(self.classification),
            self.forecast.check,
            *risk_checks(self.risks),
        ]


@dataclass(frozen=True, repr=False)
class Evaluation:
    sample: Sample
    checks: list[Check]
    realism: Realism | None  # None where the sample is too short
    copies: Copies | None
    graph: InfluenceGraph | None
    scenarios: int  # all that there are, of which the sample holds some
    tables: Sequence[TableComparison] = ()  # those beside the bars

    @property
    def verdict(self) -> str:
        return verdict(self.checks, self.sample.too_short)

    @property
    def notes(self) -> list[str]:
        """What was sampled, cut or left out."""
        return self.sample.notes

    @property
    def scores(self) -> pd.DataFrame:
        """One row a check, indexed by its name."""
        rows = [{"status": str(check.status), **asdict(check)} for check in self.checks]
        return pd.DataFrame(rows).set_index("name").rename_axis("check")

    def __repr__(self) -> str:
        table = self.scores[["status", "value", "measure"]].round(2).to_string(index_names=False)
        return f"{self.verdict}\n\n{table}"

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON: what could not be measured is None."""
        sample = self.sample
        result: dict[str, Any] = {
            "verdict": self.verdict,
            "scores": self.scores.to_dict("index"),
            "sample": {
                "symbols": sample.real.symbols,
                "scenarios": len(sample.synthetic),
                "bars": sample.bars,
                "history_bars": len(sample.history),
            },
            "notes": self.notes,
        }
        if self.tables:
            result["tables"] = {table.name: table.statistics.to_dict("records") for table in self.tables}
        if realism := self.realism:
            result["distances"] = [asdict(distance) for distance in realism.distances.distances]
            result["forecast"] = asdict(realism.forecast)
            result["risk"] = [asdict(risk) for risk in realism.risks]
            if found := realism.classification:
                result["classifier"] = asdict(found) | {"giveaways": found.giveaways.head(10).to_dict("index")}
        return json.loads(json.dumps(result), parse_constant=lambda _: None)

    def write_report(self, path: str | Path, strategies: Markup | None = None) -> Path:
        """Write one HTML file that needs nothing else, and return its path. `strategies` is a backtest's section."""
        from synthgen.evaluation.report.page import write_page

        with _quietly():
            return write_page(self, Path(path), strategies)


def evaluate(
    real: History,
    synthetic: Dataset | pd.DataFrame,
    *,
    fundamentals: Source | None = None,
    esg: Source | None = None,
    options: ReadOptions | None = None,
) -> Evaluation:
    """Judge scenarios against history, on a sample whose size is bounded whatever theirs is.

    A dataset's fundamentals and ESG scores are held against the tables that its model learned, or against those given.
    """
    given = Tables.read(None, fundamentals, esg, options)
    source = DatasetSource(synthetic) if isinstance(synthetic, Dataset) else FrameSource(synthetic)
    with _quietly(), threadpool_limits(1):
        tables = compare_tables(real, synthetic, given)
        sample = draw_sample(real, source)
        realism = None if sample.too_short else Realism.of(sample)
        copies = find_copies(sample)
        checks = [validity(sample), copies_check(copies), variety(sample), stability(sample)]
        checks += realism.checks if realism else []
        checks += [check for table in tables for check in table.checks]
    graph = None
    if isinstance(synthetic, Dataset):
        graph = synthetic.graph
        sample.notes[:0] = _stress_notes(synthetic.controls)
    return Evaluation(sample, checks, realism, copies, graph, source.scenarios, tables)


def _stress_notes(controls: dict[str, Any]) -> list[str]:
    usual = json.loads(json.dumps(Controls().to_dict()))
    changed = [name for name, value in controls.items() if name != "long_run" and value != usual[name]]
    return [f"The scenarios were asked to differ from history in: {', '.join(changed)}."] if changed else []


@contextmanager
def _quietly() -> Iterator[None]:
    """A statistic with no bars to go on is NaN and reported as not judged; numpy need not warn of it too."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning), np.errstate(all="ignore"):
        yield
