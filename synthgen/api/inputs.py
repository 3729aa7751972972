"""Market data in any form that the API accepts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from synthgen.market.history import History
from synthgen.market.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

Bars: TypeAlias = "pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame] | History | str | Path | Sequence[str | Path]"


def as_history(bars: Bars, options: ReadOptions | None = None) -> History:
    from synthgen.market import read_history

    return bars if isinstance(bars, History) else read_history(bars, options)


def describe(source: object) -> str:
    """For the audit log: the paths, or else the kind of object, never the data."""
    parts = source if isinstance(source, list | tuple) else [source]
    return " ".join(str(part) if isinstance(part, str | Path) else f"<{type(part).__name__}>" for part in parts)
