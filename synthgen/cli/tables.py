"""The options that name tables to learn beside the bars."""

from typing import Annotated, Any

import typer

from synthgen.cli.groups import Group


def _table(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text, rich_help_panel="Knowledge", show_default=False)


def _by_name(
    companies: Annotated[str | None, _table("Names, sectors and industries. Peers are favoured as edges.")] = None,
    fundamentals: Annotated[str | None, _table("Real reports, so that scenarios get their own.")] = None,
    esg: Annotated[str | None, _table("Real ESG scores, so that scenarios get their own.")] = None,
    news: Annotated[str | None, _table("Dated headlines, so that scenarios get a table of sentiment.")] = None,
) -> dict[str, str | None]:
    return {"companies": companies, "fundamentals": fundamentals, "esg": esg, "news": news}


Tables = Annotated[dict[str, Any], Group(_by_name)]
