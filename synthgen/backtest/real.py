"""Real history as a market, with the user's own tables beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from synthgen.backtest.market import Market
from synthgen.backtest.publications import Publications
from synthgen.errors import SynthgenError
from synthgen.market.history import History
from synthgen.market.options import ReadOptions

FILING_DAYS = 90  # after its period's end, by when a report with no publication date is taken to be out


def real_market(
    history: History, symbols: Sequence[str], sources: Mapping[str, Any], options: ReadOptions | None, notes: list[str]
) -> Market:
    """Cut to `symbols`, the scenarios', if it has them all. `sources` holds fundamentals, esg, news and companies."""
    market = Market.of(history)
    notes += history.notes
    if symbols and set(symbols) <= set(history.symbols) and tuple(symbols) != history.symbols:
        places = pd.Index(history.symbols).get_indexer(list(symbols))
        market = replace(market, symbols=tuple(symbols), fields={k: x[:, places] for k, x in market.fields.items()})
        notes.append(f"Symbols of history that the scenarios lack, left out: {len(history.symbols) - len(symbols):,}")
    tables = {}
    for name, rows in _read(history, sources, options, notes).items():
        tables[name] = table = Publications.of(name, rows, market.symbols, history.calendar.zone)
        if not len(table.known) or table.known[0] > market.times[-1]:
            raise SynthgenError(
                f"No row of the {name} table names one of the symbols and is dated before the last bar. A score that "
                "was published later would show the future: give rows with the dates on which they were known."
            )
        notes.append(f"The first row of the {name} table is known from {table.known[0].astype('M8[D]')}")
    return replace(market, tables=tables)


def _read(history: History, sources: Mapping[str, Any], options: ReadOptions | None, notes: list[str]) -> dict:
    if not sources:
        return {}
    from synthgen.knowledge.sources import read_companies, read_esg, read_fundamentals, respelled

    tables = {}
    if "fundamentals" in sources:
        rows = respelled(read_fundamentals(sources["fundamentals"], options), history.symbols)
        if undated := rows.timestamp.isna().sum():
            notes.append(f"Reports with no publication date, shown {FILING_DAYS} days after their period: {undated:,}")
        filed = rows.period_end + pd.Timedelta(days=FILING_DAYS)
        tables["fundamentals"] = rows.assign(timestamp=rows.timestamp.fillna(filed))
    if "esg" in sources:
        tables["esg"] = respelled(read_esg(sources["esg"], options), history.symbols)
    if "news" in sources:
        from synthgen.news.learning import learn_news

        companies = read_companies(sources["companies"], options) if "companies" in sources else None
        tables["sentiment"] = learn_news(sources["news"], history, companies).series
    return tables
