"""The tables that a model can draw beside its bars."""

from typing import TYPE_CHECKING

from synthgen.knowledge.parameters import ACCOUNTS, RATINGS, Accounts, Ratings, unpack
from synthgen.sampling.controls import Controls

if TYPE_CHECKING:
    from synthgen.models.fitted import FittedModel
    from synthgen.sampling.tables import Table


def tables_of(
    model: "FittedModel", indicators: tuple[str, ...] = (), controls: Controls | None = None
) -> dict[str, "Table"]:
    """Each is imported only where it is wanted."""
    tables: dict[str, Table] = {}
    drift = model.drift(controls or Controls()) * model.growth.moving.astype(float) * model.calendar.bars_per_year
    if ACCOUNTS in model.attachments:
        from synthgen.knowledge.accounts import Fundamentals

        tables["fundamentals"] = Fundamentals(
            model, drift, unpack(Accounts, model.attachments[ACCOUNTS], len(model.symbols))
        )
    if RATINGS in model.attachments:
        from synthgen.knowledge.ratings import Esg

        tables["esg"] = Esg(model, drift, unpack(Ratings, model.attachments[RATINGS], len(model.symbols)))
    if indicators:
        from synthgen.knowledge.indicators import Indicators

        tables["indicators"] = Indicators(model, indicators)
    return tables
