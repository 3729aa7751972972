"""The graph's namespaces, the names of its nodes, and the files of the ontology."""

from importlib.resources import files
from urllib.parse import quote

SG = "urn:synthgen:ontology#"
PREFIXES = {
    "sg": SG,
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "prov": "http://www.w3.org/ns/prov#",
    "dcat": "http://www.w3.org/ns/dcat#",
    "dct": "http://purl.org/dc/terms/",
}


def iri(kind: str, *names: object) -> str:
    """Names are percent-encoded, so any text is safe in one."""
    return ":".join(["urn:synthgen", kind, *(quote(str(name), safe="") for name in names)])


def camel(column: str) -> str:
    """The property for a table's column: totalAssets for total_assets."""
    first, *rest = column.split("_")
    return first + "".join(map(str.title, rest))


def ontology_file(name: str) -> bytes:
    return (files("synthgen.knowledge") / "ontology" / name).read_bytes()
