import csv
import io
import re
import shlex
import socket
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

import synthgen
from synthgen.api.informing import inform
from synthgen.api.querying import query
from synthgen.cli import app
from synthgen.dataset.job import Job
from synthgen.errors import SynthgenError
from synthgen.influence import InfluenceGraph
from synthgen.knowledge import reasoning
from synthgen.knowledge.facts import Facts
from synthgen.knowledge.mirror import dataset_graph, model_graph, symbols_graph
from synthgen.knowledge.query import ask
from synthgen.knowledge.reasoning import Knowledge
from synthgen.knowledge.relations import allowed_pairs, fit_relations, own_series, slope_of
from synthgen.knowledge.shapes import violations
from synthgen.knowledge.sources import read_fundamentals
from synthgen.knowledge.terms import SG, ontology_file
from tests.commands import refusal, succeed
from tests.knowledge.companies import PRICE_LINK
from tests.pages import blocks

QUERIES = blocks("knowledge.md", "sparql")
COUNT = "SELECT (COUNT(?s) AS ?n) WHERE { ?s a sg:SyntheticSymbol }"


def column(turtle, sparql):
    return sorted(row[0] for row in ask(turtle, sparql).values())


def mirrored(model, graph):
    identity = Job.of(model, 1, 1).identity()
    return dataset_graph(replace(model, graph=graph), identity, ["esg"])


@pytest.fixture(scope="module")
def chain(informed):
    """S00 moves S01, which moves S02, and so on to S04."""
    edges = np.arange(4), np.arange(1, 5), np.full(4, 0.5), np.zeros(4)
    return mirrored(informed.fitted, InfluenceGraph(informed.symbols, *edges))


def test_sectors_peers_and_exposures_are_inferred(chain):
    assert (
        rdflib.URIRef("urn:synthgen:company:S03"),
        rdflib.URIRef(SG + "inSector"),
        None,
    ) not in rdflib.Graph().parse(data=chain)
    assert column(chain, "SELECT ?n { [] a sg:SyntheticSymbol; sg:ticker 'S03'; sg:inSector/rdfs:label ?n }") == [
        "Technology"
    ]
    assert column(chain, "SELECT ?t { [] sg:ticker 'S03'; sg:peerOf/sg:ticker ?t }") == ["S07", "S11"]
    assert column(chain, "SELECT ?t { [] sg:ticker 'S04'; sg:exposedTo/sg:ticker ?t }") == ["S01", "S02", "S03"]
    assert len(column(chain, "SELECT ?s { ?s a ?class FILTER STRENDS(STR(?class), 'EquityInstruments/Share') }")) == 12
    assert column(chain, "ASK { ?d a sg:SyntheticStocksMultiverse, dcat:Dataset, prov:Entity }") == [True]


def test_too_many_pairs_are_refused_rather_than_cut_short(chain, monkeypatch):
    monkeypatch.setattr(reasoning, "MOST_PAIRS", 20)
    with pytest.raises(SynthgenError, match=r"Use the path sg:peerGroup/\^sg:peerGroup"):
        ask(chain, "SELECT * { ?a sg:peerOf ?b }")


def test_the_graph_keeps_to_the_ontology_and_its_shapes(chain):
    used = {term for triple in rdflib.Graph().parse(data=chain) for term in triple if term.startswith(SG)}
    assert used <= set(rdflib.Graph().parse(data=ontology_file("synthgen.ttl")).subjects())
    assert violations(chain) == {}
    wrong = b"<urn:x:R> a sg:Relation; sg:driver sg:EsgScore; sg:follower sg:Price . <urn:x:S> a sg:SyntheticSymbol ."
    assert sorted(violations(chain + wrong).values()) == [["R"], ["S"], ["S"]]


def test_what_a_table_lacks_or_gets_wrong_is_reported(informed, history, tables):
    assert any(re.search(r"fundamentals lack.*: 1 \(S11\)", note) for note in informed.notes)
    assert any(re.search(r"ESG table lacks.*: 1 \(S10\)", note) for note in informed.notes)
    ratings = tables["esg"].assign(totalEsg=lambda rows: rows.totalEsg.mask(rows.symbol == "S02", 250))
    market, *_ = inform(history, None, None, ratings, None, None, None, None)
    assert "An ESG score lies outside 0 to 100: 1 (S02)" in market.notes
    assert "ESG scores outside 0 to 100, not learned from: 1" in market.notes


def test_futures_have_their_own_multiverse(informed):
    turtle = mirrored(replace(informed.fitted, attachments={}), InfluenceGraph.empty([f"F{n}=F" for n in range(12)]))
    assert column(
        turtle, "ASK { ?d a sg:SyntheticCommoditiesMultiverse; sg:table [a sg:SyntheticCommoditiesData] }"
    ) == [True]
    assert column(turtle, "ASK { ?s a sg:Stock }") == [False]


def test_only_allowed_relations_are_fitted(history, tables):
    series, allowed = (
        own_series(history, read_fundamentals(tables["fundamentals"]), None, None),
        allowed_pairs(Knowledge()),
    )
    relations = fit_relations(series, allowed)
    assert {one[:2] for one in relations} == {("Price", "Volume"), ("Price", "Revenue"), ("Price", "Margin")}
    assert slope_of(relations, "Price", "Revenue") == pytest.approx(PRICE_LINK, abs=0.1)
    assert slope_of(relations, "Price", "Margin") == 0  # allowed, but not in the data
    assert slope_of(fit_relations(series, set(allowed) - {("Price", "Revenue")}), "Price", "Revenue") == 0


def test_a_query_chooses_the_symbols_and_peers_are_the_prior(history, tables):
    market, _, prior = inform(history, tables["companies"], None, tables["esg"], None, QUERIES[0], None, None)
    scores = tables["esg"].set_index("symbol").totalEsg[:11]
    assert (
        set(market.symbols) == set(scores.groupby(lambda symbol: int(symbol[1:]) % 4 // 2).idxmin()) and prior is None
    )
    *_, prior = inform(history, tables["companies"], None, None, None, None, None, None)
    assert len(prior.source) == 12 * 2 and (prior.source % 4 == prior.target % 4).all()
    with pytest.raises(SynthgenError, match="no symbol of the market"):
        synthgen.fit(history, companies=tables["companies"], select="SELECT ?n { ?s a sg:Sector; rdfs:label ?n }")


@pytest.mark.parametrize("sparql", QUERIES)
def test_each_documented_query_has_an_answer(decades, chain, sparql):
    rows = ask(chain, sparql.replace("AAPL", "S03")).values() if "AAPL" in sparql else query(decades.folder, sparql)
    assert len(rows) and not pd.DataFrame(rows).isna().any(axis=None) and not pd.DataFrame(rows).duplicated().any()


def test_provenance_and_energy_are_the_manifests(decades, informed, tmp_path):
    sparql = "SELECT ?kwh ?digest { [] a sg:Generation; sg:kwh ?kwh; prov:used/sg:digest ?digest }"
    expected = [decades.manifest["energy"]["kwh"], decades.manifest["model_digest"]]
    assert query(decades.folder, sparql).iloc[0].tolist() == expected
    informed.save(tmp_path / "model")
    assert query(tmp_path / "model", "SELECT ?k { [] a sg:Fit; sg:kwh ?k }").k[0] == informed.fitted.energy["kwh"]


@pytest.mark.parametrize(
    ("sparql", "message"),
    [
        ("SELECT * { SERVICE <URL> { ?s ?p ?o } }", "SERVICE is refused"),
        ("ASK { ?s ?p ?o FILTER EXISTS {sErViCe SILENT<URL>{?s ?p ?o}} }", "SERVICE is refused"),
        ("SELECT * { VALUES ?u { <URL> } \\u0053ERVICE ?u { ?s ?p ?o } }", "SERVICE is refused"),
        ("PREFIX : <URL> SELECT * { SERVICE:x { ?s ?p ?o } }", "SERVICE is refused"),
        ("SELECT * FROM <URL> { ?s ?p ?o }", "FROM is refused"),
        ("SELECT * FROM NAMED <URL> { GRAPH ?g { ?s ?p ?o } }", "FROM is refused"),
        ("LOAD <URL>", "LOAD is refused"),
        ("DELETE WHERE { ?s ?p ?o }", "DELETE is refused"),
        ("SELECT ?s WHERE { ?s", "Cannot read the query"),
        ("ASK " + "{" * 5000, "too long"),
    ],
)
def test_a_query_cannot_leave_or_change_the_graph(chain, sparql, message):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(SynthgenError, match=message):
            ask(chain, sparql.replace("URL", f"http://127.0.0.1:{listener.getsockname()[1]}/")).values()
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_refused_words_are_fine_as_text_and_names(informed):
    sparql = "SELECT ?service { BIND('Services from <x>' AS ?service) } # LOAD FROM SERVICE"
    assert column(model_graph(informed.fitted), sparql) == ["Services from <x>"]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.text(st.sampled_from("=+-@'\"\\<>.;#, \t\n\r{}%:é日\u2028a1"), min_size=1, max_size=8))
def test_any_name_stays_text(name):
    facts = Facts()
    facts.add_companies(pd.DataFrame([dict.fromkeys(["symbol", "name", "sector", "industry", "exchange"], name)]))
    sparql = "SELECT ?t ?n (-1 AS ?number) { ?s sg:ticker ?t; sg:issuedBy/rdfs:label ?n }"
    turtle, text = symbols_graph([name], ["Stock"]) + facts.turtle(), io.StringIO()
    assert ask(turtle, sparql).values() == [[name, name, -1]]
    ask(turtle, sparql).write_csv(text)
    _, (ticker, label, number) = csv.reader(io.StringIO(text.getvalue(), newline=""))
    assert ticker == label and ticker.removeprefix("'") == name and ticker[0] not in "=+-@\t\r" and number == "-1"


def test_the_documented_commands(bars, tables, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "prices").mkdir()
    bars.query("timestamp > '2020'").to_parquet("prices/bars.parquet")
    for name, table in zip(["companies", "reports", "esg"], tables.values(), strict=True):
        table.to_csv(f"{name}.csv", index=False)
    quicker = [["--model=hawkes"], ["--scenarios=1", "--bars=300", "--workers=1"], []]
    for line, options in zip(blocks("knowledge.md", "sh")[0].splitlines(), quicker, strict=True):
        app([*shlex.split(line)[1:], *options], standalone_mode=False)
    printed = capsys.readouterr().out
    assert "(S11)" in printed and sorted(printed.split()[-12:]) == sorted(set(bars.symbol))
    assert list(pd.read_parquet("run/indicators"))[3:] == ["rsi_14", "sma_50"]
    assert pd.read_parquet("run/fundamentals").symbol.nunique() == 12
    assert len(synthgen.load("run", table="esg")) == len(pd.read_parquet("run/esg")) > 12


def test_a_query_opens_encrypted_data_with_its_key(informed, tmp_path):
    app(["keygen", "--out", str(tmp_path / "keys")], standalone_mode=False)
    dataset = informed.write(tmp_path / "run", 1, 300, workers=1, encrypt=tmp_path / "keys/data.key")
    assert dataset.tables == ("fundamentals", "esg")
    assert succeed("query", "run", "-", "--key", "keys/data.key", cwd=tmp_path, input=COUNT).split() == ["n", "12"]
    assert "--key" in refusal("query", "run", COUNT, cwd=tmp_path)
