"""Fundamentals, ESG scores and sentiment, in the order in which they became known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthgen.errors import SynthgenError


@dataclass(frozen=True, eq=False)
class Publications:
    known: np.ndarray  # rising datetime64[us], on the bars' clock: a bar stamped then or later may see the row
    columns: dict[str, np.ndarray]  # "symbol" holds places among the market's symbols
    scenario: np.ndarray  # rising; `known` then rises within each

    @classmethod
    def of(cls, name: str, rows: pd.DataFrame, symbols: Sequence[str], zone: str | None) -> "Publications":
        """A row is known just after its `timestamp`. A date alone may mean that evening, so it counts as the next day.

        Sentiment alone is stamped with the bar by whose close it is known. Rows of other symbols are left out, and so
        are undated ones, which may have been written at any time.
        """
        if missing := [column for column in ("symbol", "timestamp") if column not in rows]:
            raise SynthgenError(f"The {name} table has no {missing[0]} column. Add one.")
        places = pd.Index(list(symbols)).get_indexer(pd.Index(rows["symbol"]).astype(str))
        stamps = pd.DatetimeIndex(rows["timestamp"]).as_unit("us")
        if stamps.tz and not zone:
            raise SynthgenError(
                f"The {name} table has a time zone and the bars have none. Name theirs with --timezone."
            )
        known, wall = stamps, stamps.tz_localize(None)
        if name != "sentiment":
            known = (stamps + pd.Timedelta(1, "us")).where(wall != wall.normalize(), stamps + pd.Timedelta(days=1))
        if zone:
            if not stamps.tz:  # an hour that the clocks repeat is taken as its later turn
                known = known.tz_localize(zone, ambiguous=np.zeros(len(known), bool), nonexistent="shift_forward")
            known = known.tz_convert(None)
        kept = np.flatnonzero((places >= 0) & known.notna())
        moments = known.as_unit("us").to_numpy()
        scenario = rows["scenario"].to_numpy() if "scenario" in rows else np.zeros(len(rows), int)
        kept = kept[np.lexsort((moments[kept], scenario[kept]))]
        columns = {str(column): _values(rows[column])[kept] for column in rows if column != "scenario"}
        return cls(moments[kept], columns | {"symbol": places[kept]}, scenario[kept].astype(int))

    def of_scenario(self, number: int) -> "Publications":
        rows = slice(*self.scenario.searchsorted((number, number + 1)))
        return Publications(self.known[rows], {name: x[rows] for name, x in self.columns.items()}, self.scenario[rows])


def _values(column: pd.Series) -> np.ndarray:
    """Zoned times become UTC, as the bars' are."""
    return column.to_numpy("M8[us]" if column.dtype.kind == "M" else None)
