"""Fill the report's template."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup
from scipy.cluster.hierarchy import leaves_list, linkage

from synthgen.evaluation.checks import Status
from synthgen.evaluation.classifier import WINDOW
from synthgen.evaluation.report import charts, network, paths
from synthgen.evaluation.report.writing import render, write_html
from synthgen.evaluation.sample import Sample
from synthgen.evaluation.statistics import correlation_matrix

if TYPE_CHECKING:
    from synthgen.evaluation.result import Evaluation

SYMBOLS_SHOWN = 3


def write_page(evaluation: "Evaluation", path: Path, strategies: Markup | None = None) -> Path:
    """`strategies` is the section of a backtest, if there was one."""
    return write_html(_render(evaluation, strategies), path)


def _render(evaluation: "Evaluation", strategies: Markup | None) -> str:
    sample = evaluation.sample
    headline, _, rest = evaluation.verdict.partition(". ")
    return render(
        "page.html",
        strategies=strategies,
        evaluation=evaluation,
        sample=sample,
        realism=evaluation.realism,
        checks={check.name: check for check in evaluation.checks},
        faults=[c for status in (Status.FAIL, Status.BORDERLINE) for c in evaluation.checks if c.status == status],
        headline=headline + ".",
        rest=rest,
        shown=np.argsort(-sample.real.present.sum(0), kind="stable")[:SYMBOLS_SHOWN],
        maps=_correlation_maps(sample) if evaluation.realism and sample.history.width > 1 else [],
        charts=charts,
        paths=paths,
        network=network,
        window=WINDOW,
    )


def _correlation_maps(sample: Sample) -> list[tuple[str, Any]]:
    """Symbols are ordered so that those alike in history sit together."""
    real, synthetic = (
        np.nanmedian([correlation_matrix(tape.returns) for tape in side], 0)
        for side in (sample.stretches, sample.matched)
    )
    order = leaves_list(linkage((1 - np.nan_to_num(real))[np.triu_indices(len(real), 1)].clip(0), "average"))
    symbols = [sample.real.symbols[k] for k in order]
    maps = ("History", real, 1), ("Scenarios", synthetic, 1), ("Scenarios less history", synthetic - real, 0.25)
    return [(title, charts.correlation_map(x[np.ix_(order, order)], symbols, limit)) for title, x, limit in maps]
