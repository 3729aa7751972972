"""What the tables beside the bars add to a fit. All of it is learned first, so that a bad table fails early."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from synthgen.api.inputs import Bars, as_history
from synthgen.influence.graph import InfluenceGraph
from synthgen.knowledge.background import Background
from synthgen.knowledge.columns import Source
from synthgen.knowledge.peers import combined, peer_prior
from synthgen.knowledge.query import check
from synthgen.knowledge.sources import Tables
from synthgen.market.history import History
from synthgen.market.notes import Notes
from synthgen.market.options import ReadOptions
from synthgen.models.standard import take_symbols
from synthgen.models.training import usable
from synthgen.progress import Progress, silent


def inform(
    bars: Bars,
    companies: Source | None,
    fundamentals: Source | None,
    esg: Source | None,
    news: Source | None,
    select: str | None,
    options: ReadOptions | None,
    progress: Progress | None = None,
    take: Callable[[History, np.ndarray], History] = take_symbols,
) -> tuple[History, dict[str, bytes], InfluenceGraph | None]:
    """The history of the chosen symbols with its notes, the model's attachments, and the edges to favour.

    `take` gives the history of the symbols that the query chose, by their numbers.
    """
    notes, progress = Notes(), progress or silent
    if select is not None:
        check(select)
    tables, market = Tables.read(companies, fundamentals, esg, options), as_history(bars, options)
    tables = tables.fitted_to(market, notes)
    progress("knowledge", 0, 1)
    if select is not None:
        chosen = Background(market, tables).select(select)
        notes.count("Symbols that the query chose", len(chosen), *(market.symbols[number] for number in chosen))
        market = take(market, chosen)
    market = usable(market)
    background = Background(market, tables)
    priors, attachments, events, tone = [peer_prior(background.knowledge, market)], {}, None, None
    if news is not None:
        from synthgen.news.learning import learn_news

        learned = learn_news(news, market, tables.companies, options)
        priors.append(learned.prior)
        attachments, events, tone = learned.attachments, learned.events, learned.series
        market = replace(market, notes=market.notes + learned.notes)
    if news is not None or any(table is not None for table in tables):
        attachments |= background.attachments(notes, events, tone)
    progress("knowledge", 1, 1)
    return replace(market, notes=market.notes + notes.lines()), attachments, combined(priors)
