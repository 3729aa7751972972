"""The user's tables, and what was learned from them, as an RDF graph."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import pandas as pd
from rdflib import RDF, Graph, Literal, Namespace, URIRef

from synthgen.knowledge.measures import Statistic
from synthgen.knowledge.parameters import SCORES
from synthgen.knowledge.relations import Relation
from synthgen.knowledge.terms import PREFIXES, camel, iri

SG, RDFS, DCT = (Namespace(PREFIXES[name]) for name in ("sg", "rdfs", "dct"))
REPORTED = ("revenue", "operating_income", "net_income", "total_assets", "total_liabilities", "total_equity")


class Facts:
    def __init__(self) -> None:
        self.graph = Graph(bind_namespaces="none")
        for prefix, space in PREFIXES.items():
            self.graph.bind(prefix, space)

    def turtle(self) -> bytes:
        return self.graph.serialize(format="turtle", encoding="utf-8")

    def add_industries(self, companies: pd.DataFrame) -> None:
        """An industry is part of a sector if all its companies that name one agree, in the market or not."""
        sectors = companies.dropna(subset=["industry", "sector"]).groupby("industry").sector
        for industry, sector in sectors.first()[sectors.nunique() == 1].items():
            self._new("Industry", industry, {RDFS.label: industry, "partOf": self._named("Sector", sector)})

    def add_companies(self, companies: pd.DataFrame) -> None:
        for row in companies.itertuples():
            industry, sector = self._named("Industry", row.industry), self._named("Sector", row.sector)
            company = self._new(
                "Company", row.symbol, {RDFS.label: row.name, "inIndustry": industry, "inSector": sector}
            )
            self._say(_symbol(row.symbol), {"issuedBy": company, "listedOn": self._named("Exchange", row.exchange)})

    def add_reports(self, reports: pd.DataFrame) -> None:
        for row in reports.drop_duplicates("symbol", keep="last").to_dict("records"):
            values = {camel(name): row[name] for name in REPORTED} | {"periodEnd": row["period_end"].date()}
            self._say(URIRef(iri("company", row["symbol"])), {"report": self._new("Report", row["symbol"], values)})

    def add_ratings(self, ratings: pd.DataFrame) -> None:
        for row in ratings.drop_duplicates("symbol", keep="last").to_dict("records"):
            values = {camel(name): row[name] for name in (*SCORES, "controversy")}
            values[DCT.date] = None if pd.isna(row["timestamp"]) else row["timestamp"].date()
            self._say(URIRef(iri("company", row["symbol"])), {"rating": self._new("Rating", row["symbol"], values)})

    def add_missing(self, table: str, symbols: Iterable[str]) -> None:
        for symbol in symbols:
            self._say(_symbol(symbol), {"missingFrom": table})

    def add_events(self, events: pd.DataFrame) -> None:
        for number, row in enumerate(events.to_dict("records")):
            values = {name: row[name] for name in ("actor", "action", "object", "sentiment")}
            values["actionClass"] = row.get("action_class")
            values |= {"about": _symbol(row["symbol"]), DCT.date: row["timestamp"].to_pydatetime()}
            self._new("NewsEvent", number, values)

    def add_relations(self, relations: Iterable[Relation]) -> None:
        for one in relations:
            values = {"driver": SG[one.driver], "follower": SG[one.follower], "slope": one.slope}
            values |= {"pValue": round(one.p_value, 12), "observations": one.observations}
            self._new("Relation", f"{one.driver}-{one.follower}", values)

    def add_statistics(self, statistics: Iterable[Statistic]) -> None:
        for number, one in enumerate(statistics):
            values = {"ofTable": one.table, "aspect": one.aspect, RDFS.label: one.name}
            self._new("Statistic", f"{number:03}", values | {"value": one.value, "standardError": one.standard_error})

    def _named(self, kind: str, name: Any) -> URIRef | None:
        return None if pd.isna(name) else self._new(kind, name, {RDFS.label: name})

    def _new(self, kind: str, name: object, values: Mapping[str, Any]) -> URIRef:
        subject = URIRef(iri(kind.lower(), name))
        self._say(subject, {RDF.type: SG[kind], **values})
        return subject

    def _say(self, subject: URIRef, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            if not pd.isna(value):
                self.graph.add((subject, name if isinstance(name, URIRef) else SG[name], _term(value)))


def _symbol(name: str) -> URIRef:
    return URIRef(iri("symbol", name))


def _term(value: Any) -> URIRef | Literal:
    """Numbers are decimals, since rdflib writes only seven digits of a double."""
    if isinstance(value, float):
        return Literal(Decimal(f"{round(value, 12):.15g}"))
    return value if isinstance(value, URIRef) else Literal(value)
