"""The user's tables, fitted to one market: what they say of its symbols, and what a model keeps of them."""

from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

import numpy as np
import pandas as pd

from synthgen.errors import SynthgenError
from synthgen.knowledge.facts import Facts
from synthgen.knowledge.fit_accounts import fit_accounts
from synthgen.knowledge.fit_ratings import fit_ratings
from synthgen.knowledge.measures import real_statistics
from synthgen.knowledge.mirror import kinds_of, symbols_graph
from synthgen.knowledge.parameters import ACCOUNTS, FACTS, RATINGS, pack
from synthgen.knowledge.query import ask
from synthgen.knowledge.reasoning import Knowledge
from synthgen.knowledge.relations import allowed_pairs, fit_relations, own_series
from synthgen.knowledge.series import Levels, without_zones
from synthgen.knowledge.shapes import violations
from synthgen.knowledge.sources import Tables
from synthgen.market.history import History
from synthgen.market.notes import Notes

_DESCRIPTION = ["symbol", "name", "sector", "industry", "exchange"]
_WITHOUT = {
    "companies": "Symbols that the table of companies lacks",
    "fundamentals": "Symbols that the fundamentals lack, given their sector's usual accounts",
    "esg": "Symbols that the ESG table lacks, given their sector's usual scores",
}


@dataclass(frozen=True)
class Background:
    history: History
    tables: Tables  # already fitted to the history

    @cached_property
    def knowledge(self) -> Knowledge:
        return Knowledge(self._symbols + self._stated, pairs=False)

    def select(self, sparql: str) -> np.ndarray:
        """The numbers of the symbols that a query gives, in its `?symbol` or else its first column."""
        columns, rows = ask(self._symbols + self._stated, sparql)
        column = columns.index("symbol") if "symbol" in columns else 0
        values = {getattr(row[column], "value", None) for row in rows if row} - {None}
        names = {
            unquote(name.split(":")[-1]) if name.startswith("urn:synthgen:") else name for name in map(str, values)
        }
        if not names or (strangers := sorted(names - set(self.history.symbols))):
            fault = f"gives {strangers[0]!r}, which is no symbol of the market" if names else "chooses no symbol"
            raise SynthgenError(f"The query {fault}. Try: SELECT ?symbol WHERE {{ ?stock sg:ticker ?symbol }}")
        return np.flatnonzero(np.isin(self.history.symbols, list(names)))

    def attachments(
        self, notes: Notes, events: pd.DataFrame | None = None, tone: pd.DataFrame | None = None
    ) -> dict[str, bytes]:
        """The graph, and the means to draw each table that was given."""
        _, reports, ratings = self.tables
        tone = None if tone is None else without_zones(tone)
        prices, facts, files = Levels.prices(self.history), Facts(), {}
        relations = fit_relations(own_series(self.history, reports, ratings, tone), allowed_pairs(self.knowledge))
        for table, symbols in self._missing.items():
            notes.count(_WITHOUT[table], len(symbols), *symbols)
        if reports is not None:
            files[ACCOUNTS] = pack(fit_accounts(reports, self._stocks, self.sectors, prices, relations, notes))
        if ratings is not None:
            files[RATINGS] = pack(fit_ratings(ratings, self._stocks, self.sectors, relations, notes))
        facts.add_relations(relations)
        facts.add_statistics(real_statistics(self.tables._asdict() | {"sentiment": tone}, prices, self.sectors))
        if events is not None:
            facts.add_events(events)
        files[FACTS] = self._stated + facts.turtle()
        for rule, names in violations(self._symbols + files[FACTS]).items():
            notes.count(rule, len(names), *names)
        return files

    @cached_property
    def sectors(self) -> pd.Series:
        """By symbol: as inferred for the market's, and as stated for other companies. An industry may stand in."""
        described = self._descriptions.set_index("symbol")
        inferred = self.knowledge.rows("SELECT ?t ?name WHERE { ?s sg:ticker ?t ; sg:inSector/rdfs:label ?name }")
        sectors = described.sector.fillna(pd.Series(dict(inferred), dtype="str"))
        return (sectors if sectors.notna().any() else described.industry).dropna()

    @cached_property
    def _kinds(self) -> list[str]:
        return kinds_of(self.history.symbols, self.history.calendar, self.history.channels, companies=True)

    @cached_property
    def _symbols(self) -> bytes:
        return symbols_graph(self.history.symbols, self._kinds)

    @cached_property
    def _stocks(self) -> pd.Series:
        """The numbers of the symbols that have a company behind them: all but futures that no table names."""
        named = np.isin(
            self.history.symbols, [s for table in self.tables if table is not None for s in set(table.symbol)]
        )
        stocks = (named | (np.array(self._kinds) == "Stock")) & ~(self.history.low <= 0).any(0)
        if not stocks.any() and (self.tables.fundamentals is not None or self.tables.esg is not None):
            raise SynthgenError("None of the symbols is a stock. Leave out --fundamentals and --esg.")
        return pd.Series(range(len(stocks)), list(self.history.symbols))[stocks]

    @cached_property
    def _missing(self) -> dict[str, pd.Index]:
        given = {name: table for name, table in self.tables._asdict().items() if table is not None}
        return {name: self._stocks.index.difference(table.symbol) for name, table in given.items()}

    @cached_property
    def _descriptions(self) -> pd.DataFrame:
        """The ESG table describes those that the table of companies lacks, if it has the same sectors."""
        companies, _, ratings = self.tables
        parts = [] if companies is None else [companies]
        if ratings is not None:
            rated = ratings.drop_duplicates("symbol", keep="last")
            if companies is not None and companies.sector.notna().any():
                rated = rated.assign(sector=rated.sector.where(rated.sector.isin(companies.sector)))
            parts.append(rated)
        parts.append(pd.DataFrame({"symbol": self._stocks.index}))
        return pd.concat(parts).reindex(columns=_DESCRIPTION).astype("str").drop_duplicates("symbol")

    @cached_property
    def _stated(self) -> bytes:
        def ours(table: pd.DataFrame) -> pd.DataFrame:
            return table[table.symbol.isin(self._stocks.index)]

        facts, described = Facts(), self._descriptions
        facts.add_industries(described[described.industry.isin(ours(described).industry)])
        facts.add_companies(ours(described))
        if self.tables.fundamentals is not None:
            facts.add_reports(ours(self.tables.fundamentals))
        if self.tables.esg is not None:
            facts.add_ratings(ours(self.tables.esg))
        for table, symbols in self._missing.items():
            facts.add_missing(table, symbols)
        return facts.turtle()
