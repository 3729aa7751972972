"""A user's SPARQL: read-only, and on this graph alone."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TextIO

import pyoxigraph

from synthgen.errors import SynthgenError
from synthgen.influence.graph import as_text
from synthgen.knowledge.mirror import node, statement
from synthgen.knowledge.reasoning import MOST_PAIRS, Knowledge
from synthgen.knowledge.terms import PREFIXES

MOST_CHARACTERS, MOST_BRACKETS = 200_000, 500  # the parser recurses
_UPDATE = r"(?i)\b(INSERT|DELETE|LOAD|CLEAR|DROP|CREATE|COPY|MOVE|ADD)\b"
_NUMBERS = {"integer": int, "decimal": float, "double": float, "float": float}


class Answer(NamedTuple):
    columns: list[str]
    rows: Iterator[tuple[Any, ...]]  # of RDF terms, with None for an unbound variable

    def values(self) -> list[list[Any]]:
        return [list(map(_value, row)) for row in self.rows]

    def write_csv(self, file: TextIO) -> None:
        file.write(",".join(self.columns) + "\n")
        file.writelines((",".join(map(_cell, row)) or '""') + "\n" for row in self.rows)


def check(sparql: str) -> str:
    """The query as it is to be run, if it reads this graph and nothing else.

    The engine's own parser is the judge. A word that is misspelled everywhere still parses in text, names and
    comments, but not as a keyword. Only queries without SERVICE ever reach the engine, even on an empty store.
    """
    if len(sparql) > MOST_CHARACTERS or sum(map(sparql.count, "{([")) > MOST_BRACKETS:
        raise SynthgenError(
            f"The query is too long. Keep to {MOST_CHARACTERS:,} characters and {MOST_BRACKETS} pairs of brackets."
        )
    sparql = re.sub(r"\\\\|\\u[0-9a-fA-F]{4}|\\U0000[0-9a-fA-F]{4}", _plain_letter, sparql)
    local = re.sub("(?i)(serv)i(ce)", r"\1q\2", sparql)
    if fault := _fault(local):
        if _fault(re.sub(r"(?i)\bservqce(\s+silent)?", "GRAPH", local)) is None:
            raise SynthgenError("A query never reaches the network, so SERVICE is refused. Remove that clause.")
        if "CONSTRUCT" in fault and (update := re.search(_UPDATE, sparql)):
            raise SynthgenError(f"The graph is read-only, so {update[1].upper()} is refused. Use SELECT or ASK.")
        raise SynthgenError(f"Cannot read the query: {fault:.200}. Mend it; `sg:` needs no PREFIX line.")
    if _fault(re.sub("(?i)(fr)o(m)", r"\1q\2", local)):
        raise SynthgenError("A query reads this graph and no other, so FROM is refused. Remove that clause.")
    return sparql


def ask(turtle: bytes, sparql: str) -> Answer:
    """ASK gives one `result`; CONSTRUCT and DESCRIBE give `subject, predicate, object`."""
    sparql = check(sparql)
    knowledge = Knowledge(turtle)
    for name, path in knowledge.unlisted.items():
        if name in sparql:
            raise SynthgenError(f"sg:{name} has over {MOST_PAIRS:,} pairs, too many to list. Use the path {path}.")
    result = knowledge.store.query(sparql, prefixes=PREFIXES)
    if isinstance(result, pyoxigraph.QueryBoolean):
        return Answer(["result"], iter([(pyoxigraph.Literal(bool(result)),)]))
    if isinstance(result, pyoxigraph.QueryTriples):
        return Answer(["subject", "predicate", "object"], map(tuple, result))
    return Answer([variable.value for variable in result.variables], map(tuple, result))


def with_costs(turtle: bytes, fit: Mapping[str, Any] | None, manifest: Mapping[str, Any] | None = None) -> bytes:
    """The graph with energy and sizes, which differ from run to run and so are kept outside it."""
    statements = [statement(node("fit"), "Fit", _energy(fit or {}))]
    if manifest:
        statements.append(statement(node("generation"), "Generation", _energy(manifest["energy"])))
        statements.append(statement(node("dataset"), "Multiverse", {n: manifest[n] for n in ("rows", "bytes")}))
    return turtle + "".join(["\n", *statements]).encode()


def _energy(energy: Mapping[str, Any]) -> dict[str, Any]:
    names = {"kwh": "kwh", "seconds": "seconds", "energySource": "source", "attributedShare": "attributed_share"}
    return {name: energy.get(field) for name, field in names.items()}


def _plain_letter(escape: re.Match[str]) -> str:
    """SPARQL allows a keyword's letters to be written as escapes."""
    letter = chr(int(escape[0][2:] or "0", 16))
    return letter if letter.isascii() and letter.isalpha() else escape[0]


def _fault(sparql: str) -> str | None:
    try:
        pyoxigraph.Store().query(sparql, prefixes=PREFIXES)
    except (SyntaxError, RuntimeError, UnicodeError) as error:
        return " ".join(str(error).split())
    return None


def _value(term: Any) -> Any:
    """Numbers and truth values as Python's, and all else as text."""
    text = getattr(term, "value", term and str(term))
    kind = term.datatype.value.rpartition("#")[2] if isinstance(term, pyoxigraph.Literal) else None
    if kind in _NUMBERS:
        with suppress(ValueError):
            return _NUMBERS[kind](text)
    return text in ("true", "1") if kind == "boolean" else text


def _cell(term: Any) -> str:
    """Text that a spreadsheet would run as a formula stays text, even where it splits lines at semicolons."""
    value = _value(term)
    if not isinstance(value, str):
        return "" if value is None else term.value
    text = as_text(value)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
