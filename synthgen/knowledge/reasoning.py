"""A graph with the ontology, and with all that follows from the two."""

from collections.abc import Iterator
from typing import Any

import pyoxigraph

from synthgen.errors import SynthgenError
from synthgen.knowledge.terms import PREFIXES, ontology_file

MOST_PAIRS = 2_000_000

# Each kind of axiom that the ontology uses, and the OWL 2 RL rule that one such axiom amounts to.
_AXIOMS = {
    "?a owl:propertyChainAxiom [rdf:first ?b; rdf:rest/rdf:first ?c]": ("?x {a} ?z", "?x {b} ?y . ?y {c} ?z"),
    "?a rdfs:subPropertyOf+ ?b": ("?x {b} ?y", "?x {a} ?y"),
    "?a rdfs:subClassOf+ ?b": ("?x a {b}", "?x a {a}"),
}
_RULES = """
    INSERT { ?x sg:peerGroup ?group } WHERE {
        ?x a sg:Symbol OPTIONAL { ?x sg:inIndustry ?industry } OPTIONAL { ?x sg:inSector ?sector }
        BIND(COALESCE(?industry, ?sector) AS ?group) } ;
    INSERT { ?x sg:influences ?y } WHERE { ?edge sg:source ?x ; sg:target ?y }"""
# These may number the square of the symbols. Each has its rule, and a path that asks the same of one symbol.
_PAIRS = {
    "peerOf": ("?x sg:peerGroup ?group . ?y sg:peerGroup ?group", "sg:peerGroup/^sg:peerGroup"),
    "exposedTo": (
        "{ ?y sg:influences ?x } UNION { ?y sg:influences/sg:influences ?x } "
        "UNION { ?y sg:influences/sg:influences/sg:influences ?x }",
        "^sg:influences+",
    ),
}


class Knowledge:
    def __init__(self, turtle: bytes = b"", pairs: bool = True) -> None:
        """Without `pairs`, peers and exposures are not listed pair by pair."""
        self.store = pyoxigraph.Store()
        self.unlisted: dict[str, str] = {}  # properties with too many pairs, and what to ask for instead
        try:
            for part in ontology_file("synthgen.ttl"), turtle:
                self.store.load(part, pyoxigraph.RdfFormat.TURTLE)
                if part is not turtle:  # only the ontology's own axioms count
                    chains, *hierarchies = [list(self._rules(*axiom)) for axiom in _AXIOMS.items()]
        except SyntaxError as error:
            raise SynthgenError(f"The graph is damaged ({error}). Fit the model again.") from None
        size = 0
        while size < (size := len(self.store)):
            self._update(*chains)
        self._update(*(rule for rules in hierarchies for rule in rules), _RULES)
        for name in _PAIRS if pairs else ():
            self._list(name, *_PAIRS[name])

    def rows(self, sparql: str) -> list[tuple[Any, ...]]:
        """The answer to one of our own SELECT queries, as text; None where a variable is unbound."""
        return [tuple(term and term.value for term in row) for row in self._select(sparql)]

    def _select(self, sparql: str) -> Any:
        return self.store.query(sparql, prefixes=PREFIXES)

    def _rules(self, axiom: str, rule: tuple[str, str]) -> Iterator[str]:
        for row in self._select(f"SELECT ?a ?b ?c WHERE {{ {axiom} }}"):
            head, body = (part.format(a=row["a"], b=row["b"], c=row["c"]) for part in rule)
            yield f"INSERT {{ {head} }} WHERE {{ {body} }}"

    def _list(self, name: str, body: str, path: str) -> None:
        [(count,)] = self.rows(f"SELECT (COUNT(*) AS ?n) {{ SELECT ?x {{ {body} }} LIMIT {MOST_PAIRS + 1} }}")
        if int(count) > MOST_PAIRS:
            self.unlisted[name] = path
        else:
            self._update(f"INSERT {{ ?x sg:{name} ?y }} WHERE {{ {body} FILTER(!sameTerm(?x, ?y)) }}")

    def _update(self, *rules: str) -> None:
        self.store.update(" ; ".join(rules), prefixes=PREFIXES)
