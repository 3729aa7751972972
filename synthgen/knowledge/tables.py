"""The tables that a model can draw beside its bars."""

from typing import TYPE_CHECKING

from synthgen.knowledge.parameters import ACCOUNTS, RATINGS, Accounts, Ratings, unpack

if TYPE_CHECKING:
    from synthgen.models.fitted import FittedModel
    from synthgen.sampling.tables import Table


def tables_of(model: "FittedModel", indicators: tuple[str, ...] = ()) -> dict[str, "Table"]:
    """Each is imported only where it is wanted."""
    tables: dict[str, Table] = {}
    if ACCOUNTS in model.attachments:
        from synthgen.knowledge.accounts import Fundamentals

        tables["fundamentals"] = Fundamentals(model, unpack(Accounts, model.attachments[ACCOUNTS], len(model.symbols)))
    if RATINGS in model.attachments:
        from synthgen.knowledge.ratings import Esg

        tables["esg"] = Esg(model, unpack(Ratings, model.attachments[RATINGS], len(model.symbols)))
    if indicators:
        from synthgen.knowledge.indicators import Indicators

        tables["indicators"] = Indicators(model, indicators)
    return tables
