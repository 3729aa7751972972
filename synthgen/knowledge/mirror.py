"""The graph of a model and of a dataset, in Turtle. Every run writes one, so this needs no RDF library."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from synthgen.knowledge.parameters import FACTS
from synthgen.knowledge.terms import PREFIXES, iri
from synthgen.market.futures import names_a_future

if TYPE_CHECKING:
    from synthgen.market.calendar import Calendar
    from synthgen.models.fitted import FittedModel

_DATA = {"Stock": "Stocks", "CommodityFuture": "Commodities"}
_TABLES = {"fundamentals": "FundamentalData", "esg": "EsgData", "sentiment": "SentimentData"}


class Name(str):
    """Written as it is, where any other text is written as a literal."""


def kinds_of(symbols: Sequence[str], calendar: "Calendar", channels: Iterable[str], companies: bool) -> list[str]:
    """Each symbol's class. What is no future is a stock if it keeps an exchange's calendar or companies were given."""
    other = (
        "CommodityFuture" if "open_interest" in channels else "Stock" if calendar.exchange or companies else "Symbol"
    )
    return ["CommodityFuture" if names_a_future(symbol) else other for symbol in symbols]


def symbols_graph(symbols: Sequence[str], kinds: Sequence[str]) -> bytes:
    return _document(_symbols(symbols, kinds))


def model_graph(model: "FittedModel") -> bytes:
    return _document(_market(model)) + model.attachments.get(FACTS, b"")


def dataset_graph(model: "FittedModel", identity: Mapping[str, Any], tables: Sequence[str]) -> bytes:
    """The same bytes for the same job. It points to the tables, and holds none of their rows."""
    return _document([*_market(model), *_multiverse(model, identity, tables)]) + model.attachments.get(FACTS, b"")


def node(kind: str, *names: object) -> Name:
    return Name(f"<{iri(kind, *names)}>")


def statement(subject: Name, classes: str, properties: Mapping[str, Any]) -> str:
    """A property without a prefix is in sg:. One that is None is left out, and a list gives several values."""
    parts = ["a " + ", ".join(f"sg:{name}" for name in dict.fromkeys(classes.split()))]
    for name, value in properties.items():
        if values := [one for one in (value if isinstance(value, list) else [value]) if one is not None]:
            parts.append(f"{name if ':' in name else 'sg:' + name} {', '.join(map(_term, values))}")
    return f"{subject} {' ; '.join(parts)} .\n"


def _term(value: Any) -> str:
    if isinstance(value, Name):
        return value
    if isinstance(value, float):
        return f'"{value}"^^xsd:double'
    return json.dumps(value, ensure_ascii=False)  # JSON's strings, integers and booleans are Turtle's too


def _document(statements: Iterable[str]) -> bytes:
    return "".join([*(f"@prefix {name}: <{space}> .\n" for name, space in PREFIXES.items()), *statements]).encode()


def _kinds(model: "FittedModel") -> list[str]:
    return kinds_of(model.symbols, model.calendar, model.channels, FACTS in model.attachments)


def _symbols(symbols: Sequence[str], kinds: Sequence[str]) -> Iterator[str]:
    for symbol, kind in zip(symbols, kinds, strict=True):
        yield statement(node("symbol", symbol), f"Symbol {kind}", {"ticker": symbol})


def _market(model: "FittedModel") -> Iterator[str]:
    graph, exchange = model.graph, model.calendar.exchange
    symbols, fit, algorithm = (
        [node("symbol", name) for name in model.symbols],
        node("fit"),
        node("algorithm", model.kind),
    )
    yield statement(algorithm, "Algorithm", {"rdfs:label": model.kind})
    yield statement(fit, "Fit", {"algorithm": algorithm, "prov:used": node("history")})
    yield statement(node("model"), "Model", {"digest": model.digest, "prov:wasGeneratedBy": fit})
    history = {"lastTime": Name(f'"{model.last_time}{"Z" * bool(model.calendar.zone)}"^^xsd:dateTime')}
    yield statement(
        node("history"), "HistoricalData", history | {"calendarOf": exchange and node("exchange", exchange)}
    )
    if exchange:
        yield statement(node("exchange", exchange), "Exchange", {"rdfs:label": exchange})
    yield from _symbols(model.symbols, _kinds(model))
    edges = zip(*(x.tolist() for x in (graph.source, graph.target, graph.weight, graph.p_value)), strict=True)
    for source, target, weight, p_value in edges:
        edge = {"source": symbols[source], "target": symbols[target], "weight": weight, "pValue": p_value}
        yield statement(node("influence", source, target), "Influence", edge)


def _multiverse(model: "FittedModel", identity: Mapping[str, Any], tables: Sequence[str]) -> Iterator[str]:
    dataset, plan = node("dataset"), identity["plan"]
    kinds = [data for kind, data in _DATA.items() if kind in _kinds(model)]
    names = ["bars", *sorted(set(tables) - {"bars"})]
    yield statement(
        node("generation"),
        "Generation",
        {
            "prov:used": node("model"),
            "seed": identity["seed"],
            "device": identity.get("device"),
            "controls": json.dumps(identity["controls"], sort_keys=True),
        },
    )
    yield statement(
        dataset,
        " ".join(["Multiverse", *(f"Synthetic{kind}Multiverse" for kind in kinds)]),
        {
            "dct:identifier": hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest(),
            "prov:wasGeneratedBy": node("generation"),
            "prov:wasDerivedFrom": node("history"),
            "scenarios": plan["scenarios"],
            "bars": plan["bars"],
            "table": [node("table", name) for name in names],
        },
    )
    for name in names:
        classes = [_TABLES.get(name, "TechnicalData"), *(f"Synthetic{kind}Data" for kind in kinds if name == "bars")]
        table = {"rdfs:label": name, "dcat:distribution": node("files", name)}
        yield statement(node("table", name), " ".join(["SyntheticFinancialData", *classes]), table)
        yield statement(node("files", name), "Files", {"path": f"{name}/", "dct:format": "Parquet"})
    for symbol in model.symbols:
        mirror = {"ticker": symbol, "mirrors": node("symbol", symbol), "belongsTo": dataset}
        yield statement(node("synthetic", symbol), "SyntheticSymbol", mirror)
