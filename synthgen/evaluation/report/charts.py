"""Charts of statistics. History is dark and the scenarios are orange throughout."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FormatStrFormatter, MaxNLocator, NullLocator
from scipy.stats import norm

from synthgen.evaluation.comparison import Comparison
from synthgen.evaluation.copies import Copies
from synthgen.evaluation.distances import COARSE, EDGES, Distances, coarse
from synthgen.evaluation.report.canvas import FAINT, REAL, SYNTHETIC, chart
from synthgen.evaluation.risk import losses
from synthgen.evaluation.sample import Sample
from synthgen.evaluation.scenarios import spread


@chart()
def fact(axes: Axes, comparison: Comparison) -> None:
    real, synthetic, band = comparison.real, comparison.synthetic, 2 * comparison.standard_error
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5, 10)))
    if comparison.fact.axis in ("symbol", "pair"):
        shown = np.argsort(real)[spread(len(real), 150)]
        real, synthetic, band = real[shown], synthetic[shown], band[shown]
        axes.vlines(real, real - band, real + band, REAL, alpha=0.14, linewidth=5 if len(real) < 20 else 2)
        axes.plot(real, real, "o-", color=REAL, markersize=3 if len(real) < 20 else 0, linewidth=1)
        axes.plot(real, synthetic, "o", color=SYNTHETIC, markersize=4 if len(real) < 20 else 2.2)
        axes.set(xlabel=f"history's value, one dot a {comparison.fact.axis}", ylabel=comparison.fact.unit)
        return
    x, labels = np.arange(len(real)), comparison.points
    low, high = np.nanquantile(comparison.by_scenario, (0.05, 0.95), axis=0)
    axes.set(xlabel=comparison.fact.axis, ylabel=comparison.fact.unit, xlim=(-0.4, len(x) - 0.6))
    if comparison.fact.axis == "quantile" and real.all():  # on their own scale, two quantile curves look alike
        labels = [f"{label}\n{value:.2f}".removesuffix("nan") for label, value in zip(labels, real, strict=True)]
        synthetic, low, high, band, real = (y / real for y in (synthetic, low, high, band * np.sign(real), real))
        axes.set(xlabel="", ylabel="multiple of history's value")
    axes.fill_between(x, real - band, real + band, color=REAL, alpha=0.14, linewidth=0)
    axes.vlines(x, low, high, SYNTHETIC, linewidth=0.9)
    axes.plot(x, real, "o-", color=REAL)
    axes.plot(x, synthetic, "o-", color=SYNTHETIC)
    axes.set_xticks(x, labels)


@chart(3.7, 3.2, 0.62, 0.62)
def correlation_map(axes: Axes, matrix: np.ndarray, symbols: Sequence[str], limit: float) -> None:
    image = axes.imshow(matrix, "RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
    named = spread(len(symbols), 25)
    labels = ["".join(filter(str.isprintable, symbols[k]))[:9] for k in named]  # XML has no control characters
    size = 8 if len(symbols) <= 12 else 6
    axes.set_xticks(named, labels, rotation=90, fontsize=size)
    axes.set_yticks(named, labels, fontsize=size)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.figure.colorbar(image, ax=axes, fraction=0.14, aspect=28, ticks=(-limit, 0, limit)).outline.set_visible(False)
    if len(symbols) <= 7:
        for (row, column), value in np.ndenumerate(matrix):
            if row != column and np.isfinite(value):
                colour = "white" if abs(value) > 0.6 * limit else REAL
                axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, fontsize=7.5)


@chart(5.6, 2.7, 0.72)
def densities(axes: Axes, distances: Distances) -> None:
    edges = EDGES[::COARSE]
    x = (edges[1:] + edges[:-1]) / 2
    real, synthetic = (
        np.where(coarse(n) > 0, coarse(n), np.nan) / n.sum() / np.diff(edges)
        for n in (distances.real, distances.synthetic)
    )
    axes.plot(x, norm.pdf(x), "--", color=FAINT, linewidth=1, label="normal law")
    axes.plot(x, synthetic, color=SYNTHETIC, label="scenarios")
    axes.plot(x, real, "o", color=REAL, markersize=2.6, label="history")
    axes.set(xlim=(-10, 10), xlabel="return, in history's standard deviations", ylabel="density")
    _log_scale(axes, 1e-5, 2)
    axes.legend(frameon=False)


@chart(5.6, 2.7, 0.72)
def loss_tails(axes: Axes, sample: Sample) -> None:
    """How often the portfolio's loss in one bar exceeds each size."""
    sides = np.concatenate([losses(tape, 1) for tape in sample.matched]), losses(sample.history, 1)
    rarest = 1 / max(len(sides[1]), 100)
    shares = np.geomspace(rarest, 0.5, 60)
    for side, style, colour, label in zip(sides, "-o", (SYNTHETIC, REAL), ("scenarios", "history"), strict=True):
        if len(side):
            axes.plot(100 * np.quantile(side, 1 - shares), 100 * shares, style, color=colour, ms=2.6, label=label)
    axes.set(xlabel="loss in one bar, %", ylabel="% of bars with a greater loss")
    _log_scale(axes, 70 * rarest, 70)
    axes.legend(frameon=False)


@chart(5.6, 2.7, 0.72)
def matches(axes: Axes, copies: Copies) -> None:
    edges = np.linspace(min(copies.real.min(), copies.synthetic.min(), 0.9) - 1e-3, 1.001, 50)
    real, synthetic = (100 * np.histogram(x, edges)[0] / len(x) for x in (copies.real, copies.synthetic))
    axes.stairs(real, edges, color=REAL, alpha=0.25, fill=True, label="history, against the rest of it")
    axes.stairs(synthetic, edges, color=SYNTHETIC, linewidth=1.4, label="scenarios")
    axes.axvline(copies.threshold, color=REAL, linestyle="--", linewidth=0.8, label="a copy, beyond this")
    axes.set(xlabel="best rank correlation with a stretch of history", ylabel="% of stretches")
    axes.set_ylim(0, 1.4 * max(real.max(), synthetic.max()))
    axes.legend(frameon=False, loc="upper left")


def _log_scale(axes: Axes, bottom: float, top: float) -> None:
    axes.set(yscale="log", ylim=(bottom, top))
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.yaxis.set_minor_locator(NullLocator())
