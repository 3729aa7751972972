"""The look that all charts share, and how a chart becomes part of the page."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

REAL, SYNTHETIC, FAINT = "#1c2733", "#d9661f", "#aab4bf"
STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": FAINT,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelcolor": "#5a6673",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 8.5,
    "grid.color": "#edf0f3",
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "synthgen",
    "text.parse_math": False,  # a symbol may hold $
    "text.usetex": False,
    "xtick.color": FAINT,
    "xtick.labelcolor": "#5a6673",
    "ytick.color": FAINT,
    "ytick.labelcolor": "#5a6673",
}


def chart(
    width: float = 3.7, height: float = 2.3, left: float = 0.66, bottom: float = 0.42
) -> Callable[[Callable[Concatenate[Axes, ...], None]], Callable[..., str]]:
    """Turn a function that draws on axes into one that returns an SVG data URI. Sizes and margins are in inches."""

    def decorate(draw: Callable[Concatenate[Axes, ...], None]) -> Callable[..., str]:
        @wraps(draw)
        def render(*args: Any) -> str:
            with matplotlib.rc_context(STYLE), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
                figure, svg = Figure((width, height)), io.BytesIO()
                box = left / width, bottom / height, 1 - (left + 0.12) / width, 1 - (bottom + 0.08) / height
                draw(figure.add_axes(box), *args)
                figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
            return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

        return render

    return decorate
