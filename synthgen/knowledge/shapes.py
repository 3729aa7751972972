"""Holds a graph against the ontology's SHACL shapes."""

from collections import defaultdict
from urllib.parse import unquote

import pyshacl
from rdflib import SH, Graph

from synthgen.knowledge.terms import ontology_file


def violations(turtle: bytes) -> dict[str, list[str]]:
    """For each rule that is broken, the names of those that break it."""
    graph = Graph().parse(data=ontology_file("synthgen.ttl"), format="turtle").parse(data=turtle, format="turtle")
    shapes = Graph().parse(data=ontology_file("shapes.ttl"), format="turtle")
    _, report, _ = pyshacl.validate(graph, shacl_graph=shapes, inplace=True)
    found = defaultdict(set)
    for result, focus in report.subject_objects(SH.focusNode):
        found[str(report.value(result, SH.resultMessage))].add(unquote(str(focus).rpartition(":")[2]))
    return {rule: sorted(names) for rule, names in sorted(found.items())}
