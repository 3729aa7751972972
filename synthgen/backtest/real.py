"""Real history as a market, with the user's own tables beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from synthgen.backtest.market import Market
from synthgen.backtest.publications import Publications
from synthgen.errors import SynthgenError
from synthgen.knowledge import sources
from synthgen.knowledge.columns import Source
from synthgen.market.history import History
from synthgen.market.options import ReadOptions
from synthgen.models.standard import take_symbols

FILING_DAYS = 90  # after its period's end, by when a report with no publication date is taken to be out


@dataclass(frozen=True)
class Beside:
    """The user's tables, as files or DataFrames."""

    fundamentals: Source | None = None
    esg: Source | None = None
    news: Source | None = None
    companies: Source | None = None
    options: ReadOptions | None = None

    def market(self, history: History, symbols: Sequence[str], reads_text: bool, notes: list[str]) -> Market:
        """Cut to `symbols`, the scenarios', if history has them all."""
        notes += history.notes
        if symbols and set(symbols) <= set(history.symbols) and tuple(symbols) != history.symbols:
            notes.append(f"Symbols that the scenarios lack, left out: {len(history.symbols) - len(symbols):,}")
            history = take_symbols(history, pd.Index(history.symbols).get_indexer(list(symbols)))
        tables = {name: _published(name, rows, history, notes) for name, rows in self._rows(history, notes)}
        market = replace(Market.of(history), tables=tables)
        if reads_text and self.news is not None:
            from synthgen.news.forecasters.evidence import Evidence

            return replace(market, evidence=Evidence.read(history, self.news, self._names(), self.options))
        return market

    def _rows(self, history: History, notes: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
        if self.fundamentals is not None:
            rows = sources.respelled(sources.read_fundamentals(self.fundamentals, self.options), history.symbols)
            if undated := rows.timestamp.isna().sum():
                notes.append(f"Reports with no publication date, shown {FILING_DAYS} days after their end: {undated:,}")
            filed = rows.period_end + pd.Timedelta(days=FILING_DAYS)
            yield "fundamentals", rows.assign(timestamp=rows.timestamp.fillna(filed))
        if self.esg is not None:
            yield "esg", sources.respelled(sources.read_esg(self.esg, self.options), history.symbols)
        if self.news is not None:
            from synthgen.news.learning import sentiment_table

            yield "sentiment", sentiment_table(self.news, history, self._names(), self.options)

    def _names(self) -> pd.DataFrame | None:
        return None if self.companies is None else sources.read_companies(self.companies, self.options)


def _published(name: str, rows: pd.DataFrame, history: History, notes: list[str]) -> Publications:
    table = Publications.of(name, rows, history.symbols, history.calendar.zone)
    if not len(table.known) or table.known[0] > history.times[-1]:
        raise SynthgenError(
            f"No row of the {name} table names one of the symbols and is dated before the last bar, so any of them "
            "could show the future. Give rows with the dates on which they were known."
        )
    first, last = table.known[[0, -1]].astype("M8[D]")
    notes.append(f"The rows of the {name} table become known from {first} to {last}")
    return table
