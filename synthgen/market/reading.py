"""From files to a clean History."""

from synthgen.market.cleaning import clean
from synthgen.market.files.sources import Source, read_bars
from synthgen.market.history import History
from synthgen.market.notes import Notes
from synthgen.market.options import ReadOptions


def read_history(source: Source, options: ReadOptions | None = None) -> History:
    """Reads a path, folder, glob or DataFrame, or a sequence of these. `History.notes` says what was changed."""
    options, notes = options or ReadOptions(), Notes()
    return clean(read_bars(source, options, notes), options, notes)
