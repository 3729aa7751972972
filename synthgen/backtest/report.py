"""A backtest's plots, as a page of their own or a section of the realism report."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from synthgen.backtest.metrics import METRICS
from synthgen.backtest.result import SHARPE, Backtest
from synthgen.evaluation.report.canvas import FAINT, REAL, SYNTHETIC, chart
from synthgen.evaluation.report.writing import render, write_html

MOST_PLOTTED = 12  # strategies


def write_report(result: Backtest, path: Path) -> Path:
    return write_html(render("backtest.html", result=result, strategies=section(result)), path)


def section(result: Backtest) -> Markup:
    values = {"result": result, "spread": result.spread, "metrics": METRICS.values(), "figures": list(_figures(result))}
    return Markup(render("strategies.html", **values))


def _figures(result: Backtest) -> Iterator[tuple[str, str]]:
    """Of a search, only the setting that did best is plotted."""
    sharpe, families = result.summary.sharpe.to_numpy(), np.array([x.family for x in result.bench.strategies])
    sharpe = result.real.whole.metrics[0, :, SHARPE] if result.real else sharpe
    for family in list(dict.fromkeys(families))[:MOST_PLOTTED]:
        best = int(np.where(families == family, sharpe, -np.inf).argmax())
        yield result.names[best], _equity(result, best)
        for metric in ("sharpe", "max_drawdown") if result.synthetic else ():
            yield f"{family}: {METRICS[metric][0]}", _histogram(result, best, metric)
    if result.agreement:
        yield "Every strategy's Sharpe ratio", _ranking(result)


@chart()
def _equity(axes: Axes, result: Backtest, strategy: int) -> None:
    """History is its newest stretch of a scenario's length."""
    found = [x.curves[:, strategy] for x in (result.real and result.real.stretches, result.synthetic) if x]
    bars = np.linspace(0, result.bars, found[0].shape[1])
    if result.synthetic:
        lowest, low, median, high, highest = np.quantile(found[-1], (0.05, 0.25, 0.5, 0.75, 0.95), 0)
        for band in (lowest, highest), (low, high):
            axes.fill_between(bars, *band, color=SYNTHETIC, alpha=0.16, linewidth=0)
        axes.plot(bars, median, color=SYNTHETIC)
    if result.real:
        axes.plot(bars, found[0][0], color=REAL)
    if axes.dataLim.y1 > 20 * axes.dataLim.y0 > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="bars", ylabel="equity", xlim=(0, result.bars))


@chart()
def _histogram(axes: Axes, result: Backtest, strategy: int, metric: str) -> None:
    assert result.synthetic
    at = slice(None), strategy, list(METRICS).index(metric)
    axes.hist(result.synthetic.metrics[at], min(len(result.synthetic.metrics) // 8 + 8, 40), color=SYNTHETIC, alpha=0.6)
    stretches = result.real.stretches.metrics[at] if result.real else ()
    for value in stretches:
        axes.axvline(value, ymax=1 if len(stretches) == 1 else 0.15, color=REAL)
    if METRICS[metric][1].endswith("%"):
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(ylabel="scenarios")


@chart()
def _ranking(axes: Axes, result: Backtest) -> None:
    assert result.real
    real = result.real.whole.metrics[0, :, SHARPE]
    low, median, high = (result.spread[band][:, SHARPE] for band in ("p05", "median", "p95"))
    axes.axline((real[0], real[0]), slope=1, color=FAINT, linewidth=1)
    axes.vlines(real, low, high, SYNTHETIC, alpha=0.3)
    axes.plot(real, median, "o", color=SYNTHETIC)
    axes.set(xlabel="on history", ylabel="in the scenarios")
