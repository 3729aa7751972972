"""The compact layout: each price is a whole number of ticks, beside the size of that bar's tick."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa

from synthgen.market.options import PRICES

LAYOUTS = ("plain", "compact")


def stored_names(columns: Sequence[str], layout: str) -> list[str]:
    if layout == "plain":
        return list(columns)
    return [*(f"{name}_ticks" if name in PRICES else name for name in columns), "tick"]


def with_prices(tile: pa.RecordBatch) -> pa.RecordBatch:
    """The tile in the plain layout. Dividing by a power of ten gives the very float that a plain shard holds."""
    if "tick" not in tile.schema.names:
        return tile
    ticks = tile["tick"].to_numpy()
    starts = np.flatnonzero(np.r_[True, ticks[1:] != ticks[:-1]])
    sizes, which = np.unique(ticks[starts], return_inverse=True)
    fractions = np.array([Decimal(f"{size:.12g}").as_integer_ratio() for size in sizes], np.float64)
    numerator, denominator = fractions[which].T.repeat(np.diff(starts, append=len(ticks)), axis=1)
    for place, stored in enumerate(tile.schema.names):
        if (name := stored.removesuffix("_ticks")) not in PRICES:
            continue
        prices = tile[place].to_numpy() * numerator / denominator
        tile = tile.set_column(place, pa.field(name, pa.float64(), nullable=False), pa.array(prices))
    return tile.drop_columns(["tick"])
