"""Charts of prices: candlesticks, and fans of scenarios."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from synthgen.evaluation.report.canvas import FAINT, REAL, SYNTHETIC, chart
from synthgen.evaluation.sample import Sample
from synthgen.evaluation.scenarios import spread
from synthgen.market.history import History

CANDLES = 60
RISE, FALL = "#23866b", "#c8423b"
PRICE = FuncFormatter(lambda price, _: f"{price:,.0f}" if 1e3 <= abs(price) < 1e7 else f"{price:.5g}")


def stamp(history: History, bar: int) -> str:
    return np.datetime_as_string(history.times[bar], "m" if history.calendar.intraday else "D").replace("T", " ")


@chart(bottom=0.26)
def candles(axes: Axes, history: History, column: int, latest: bool) -> None:
    """A symbol's latest or first bars, over its volume."""
    bars = np.flatnonzero(history.present[:, column])
    bars = bars[-CANDLES:] if latest else bars[:CANDLES]
    if not len(bars):
        return
    open_, high, low, close = (x[bars, column] for x in (history.open, history.high, history.low, history.close))
    x, colours, span = np.arange(len(bars)), np.where(close >= open_, RISE, FALL).tolist(), high.max() - low.min()
    if (high > low).any():
        bottom = np.minimum(open_, close)
        axes.vlines(x, low, high, colours, linewidth=0.6)
        axes.vlines(x, bottom, np.maximum(np.maximum(open_, close), bottom + span / 200), colours, linewidth=2.4)
    else:
        axes.plot(close, color=REAL)
    volume = history.channels["volume"][bars, column]
    if span and volume.any():
        floor = low.min() - 0.28 * span
        axes.vlines(x, floor, floor + 0.24 * span * volume / volume.max(), FAINT, linewidth=2.4)
        ticks = np.array(MaxNLocator(6, steps=(1, 2, 5, 10)).tick_values(low.min(), high.max()))
        axes.set(yticks=ticks[ticks >= low.min()], ylim=(floor, high.max() + 0.04 * span))
    marks = [len(bars) // 5, len(bars) * 4 // 5]
    axes.set_xticks(marks, [stamp(history, bars[k]) for k in marks])
    axes.yaxis.set_major_formatter(PRICE)


@chart()
def fan(axes: Axes, sample: Sample, column: int) -> None:
    """History around the scenarios' first bar, their 50% and 90% bands, and three of them."""
    shown = np.array(spread(sample.bars, 300))
    closes = np.array([scenario.close[shown, column] for scenario in sample.synthetic])
    bands = np.nanquantile(closes, (0.05, 0.25, 0.75, 0.95), axis=0)
    axes.fill_between(shown, bands[0], bands[3], color=SYNTHETIC, alpha=0.14, linewidth=0)
    axes.fill_between(shown, bands[1], bands[2], color=SYNTHETIC, alpha=0.2, linewidth=0)
    axes.plot(shown, closes[:3].T, color=SYNTHETIC, linewidth=0.6)

    start = int(np.searchsorted(sample.real.times, sample.synthetic[0].times[0]))
    bars = np.arange(max(start - max(sample.bars, CANDLES), 0), min(start + sample.bars, len(sample.real.times)))
    bars = bars[sample.real.present[bars, column]]
    bars = bars[spread(len(bars), 400)]
    axes.plot(bars - start, sample.real.close[bars, column], color=REAL, linewidth=0.9)

    lowest, highest = axes.dataLim.intervaly
    if lowest > 0 and highest > 8 * lowest:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if highest < 300 * lowest else (1,)))
        axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PRICE)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
    axes.set_xlabel("bars from the start of the scenarios")
