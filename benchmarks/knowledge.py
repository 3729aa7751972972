"""The knowledge graph: what its prior is worth, how it scales, what its tables cost, and a real market.

python benchmarks/knowledge.py prior DATA       edges learned from short histories, scored on the time after them
python benchmarks/knowledge.py scale            5,000 symbols built, validated and reasoned over
python benchmarks/knowledge.py reasoners        the same reasoning by owlrl, on 300 symbols
python benchmarks/knowledge.py market DATA      us_daily with its real tables; --out keeps the model
python benchmarks/knowledge.py cost MODEL       the share of generation time that each table takes
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import synthgen
from synthgen.dataset.job import Job
from synthgen.dataset.shards import measure
from synthgen.evaluation.tables import compare_tables
from synthgen.influence import GraphOptions, InfluenceGraph, learn_graph
from synthgen.influence.events import detect_events
from synthgen.influence.process import fit_by_kind
from synthgen.influence.signals import measure_signals
from synthgen.knowledge.background import Background
from synthgen.knowledge.mirror import dataset_graph
from synthgen.knowledge.parameters import ACCOUNTS, RATINGS
from synthgen.knowledge.peers import peer_prior
from synthgen.knowledge.reasoning import Knowledge
from synthgen.knowledge.sources import Tables
from synthgen.knowledge.terms import SG, ontology_file
from synthgen.market import read_history
from synthgen.market.calendar import Calendar
from synthgen.market.history import History
from synthgen.market.notes import Notes
from synthgen.models.fitted import FittedModel
from synthgen.models.standard import take_symbols

REAL = {"companies": "companies_2026.csv", "fundamentals": "fundamentals_yearly.csv", "esg": "esg_2023.csv"}
HELD_OUT = 500  # bars


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{what}: {time.process_time() - start:.1f} s of CPU", flush=True)


def prior(data: Path, windows: int) -> None:
    """Held-out log likelihood of a Hawkes process, in thousandths of a nat an event, over one with no edges."""
    whole = read_history(data / "us_daily.parquet")[-3000:]
    whole = take_symbols(whole, np.flatnonzero(whole.present.all(0)))
    tables = Tables.read(data / REAL["companies"], None, None, None).fitted_to(whole, Notes())
    rows = []
    for bars, count in (250, windows), (750, windows), (2500, 1):
        for end in np.linspace(len(whole.times) - HELD_OUT, 750, count).astype(int):
            past = whole[end - bars : end]
            events = detect_events(measure_signals(whole[end - bars : end + HELD_OUT]))
            peers = peer_prior(Background(past, tables).knowledge, past)
            graphs = {
                "no edges": InfluenceGraph.empty(past.symbols),
                "learned": learn_graph(past),
                "learned with the prior": learn_graph(past, GraphOptions(prior=peers)),
                "all peers, untested": peers,
            }
            scores = {}
            for name, graph in graphs.items():
                process = fit_by_kind(events[:bars], graph.parents())
                intensity = process.intensity(events.fired.reshape(len(process.baseline), -1))
                score = events.log_likelihood(intensity.reshape(events.fired.shape))[bars:].sum()
                scores[name] = 1000 * score / events[bars:].fired.sum()
                rows.append((bars, name, len(graph.source), scores[name] - scores["no edges"]))
    results = pd.DataFrame(rows, columns=["bars", "graph", "edges", "gain"]).groupby(["bars", "graph"], sort=False)
    print(f"{len(whole.symbols)} symbols, {windows} windows")
    print(results.agg(edges=("edges", "mean"), gain=("gain", "mean"), standard_error=("gain", "sem")).round(2))


def invented(count: int) -> tuple[History, Tables, InfluenceGraph]:
    """Ten years of reports, two ratings and three edges a symbol, in 125 industries of 11 sectors."""
    rng, symbols = np.random.default_rng(0), tuple(f"S{number}" for number in range(count))
    times = pd.bdate_range("2014-01-01", "2024-03-01", unit="us").to_numpy()
    close = 50 * np.exp(rng.normal(0, 0.015, (len(times), count)).cumsum(0))
    history = History(symbols, times, *[close] * 4, {"volume": close[::-1]}, np.full(count, 0.01), Calendar())
    industry = rng.integers(125, size=count)
    companies = pd.DataFrame({"symbol": symbols, "name": symbols, "industry": industry.astype(str)})
    companies["sector"] = pd.Series(industry % 11).astype(str).where(rng.random(count) < 0.5)
    reports = companies[["symbol"]].merge(pd.DataFrame({"year": range(2014, 2024)}), how="cross")
    usual = {"revenue": 1e9, "net_income": 1e8, "total_assets": 2e9, "total_equity": 8e8, "shares": 4e7}
    reports = reports.assign(**{name: size * rng.lognormal(0, 0.1, len(reports)) for name, size in usual.items()})
    ratings = reports.loc[reports.year > 2021, ["symbol", "year"]]
    ratings = ratings.assign(**{name: rng.uniform(1, 15, len(ratings)) for name in ("e", "s", "g")})
    target = np.arange(count).repeat(3)
    source = (target + np.tile([1, 2, 3], count) * rng.integers(1, count // 3, count).repeat(3)) % count
    graph = InfluenceGraph(symbols, source, target, np.full(len(target), 0.05), np.full(len(target), 1e-6))
    return history, Tables.read(companies, reports, ratings, None).fitted_to(history, Notes()), graph


def invented_graph(count: int) -> bytes:
    history, tables, graph = invented(count)
    small = synthgen.fit(take_symbols(history[-300:], np.arange(2)), "hawkes").fitted  # only its name is used
    with timed(f"{count:,} symbols: tables learned, graph built and validated"):
        background = Background(history, tables)
        peer_prior(background.knowledge, history)
        model = replace(small, graph=graph, attachments=background.attachments(Notes()))
        return dataset_graph(model, Job.of(small, 1, 1).identity(), ["fundamentals", "esg"])


def scale(count: int, against_owlrl: bool) -> None:
    turtle = invented_graph(count)
    with timed("loaded and reasoned over"):
        knowledge = Knowledge(turtle)
    counts = {
        name: int(knowledge.rows(f"SELECT (COUNT(*) AS ?n) {{ ?a sg:{name} ?b }}")[0][0])
        for name in ("inSector", "peerOf", "exposedTo")
    }
    print(f"{len(knowledge.store):,} triples", counts)
    if against_owlrl:
        import owlrl
        from rdflib import Graph, URIRef

        with timed("owlrl on rdflib, without peers and exposures"):
            graph = Graph().parse(data=ontology_file("synthgen.ttl") + turtle)
            owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)
        print(f"inSector: {len(list(graph.subject_objects(URIRef(SG + 'inSector')))):,}")


def market(data: Path, kind: str, effort: float, out: Path | None) -> None:
    history = read_history(data / "us_daily.parquet")
    with timed("fit"):
        model = synthgen.fit(history, kind, effort=effort, **{name: data / file for name, file in REAL.items()})
    print(*model.notes[len(history.notes) :], sep="\n")
    if out:
        model.save(out)
    with tempfile.TemporaryDirectory() as folder:
        dataset = model.write(folder, 8, 30 * 252, 1, workers=1)
        for table in compare_tables(history, dataset, Tables()):
            print(*(f"{one.name}: {one.value:.1f}, {one.status}. {one.finding}" for one in table.checks), sep="\n")
        reports = dataset.table("fundamentals").to_pandas()
        bars = dataset.read(range(8)).select(["scenario", "symbol", "timestamp", "close"]).to_pandas()
    reports = reports.merge(bars).query("net_income > 0")
    ratios = (reports.close / reports.earnings_per_share).groupby(reports.timestamp.dt.year // 10 * 10)
    print("Price over earnings on the day of each profitable report, by decade")
    print(ratios.quantile([0.05, 0.5, 0.95]).unstack().round(1))


def cost(folder: Path, repeats: int) -> None:
    """Drawing and encoding a task, in the least CPU time of some interleaved runs."""
    model = FittedModel.load(folder)
    kept = {name: model.attachments[name] for name in (ACCOUNTS, RATINGS)}
    for bars, scenarios in (252, 32), (2520, 16):
        jobs = {
            "bars alone": Job.of(replace(model, attachments={}), scenarios, bars),
            "fundamentals and ESG": Job.of(replace(model, attachments=kept), scenarios, bars),
            "every table": Job.of(model, scenarios, bars),
            "rsi and sma": Job.of(replace(model, attachments={}), scenarios, bars, indicators=("rsi", "sma")),
        }
        seconds = dict.fromkeys(jobs, np.inf)
        for name, job in [*jobs.items()] * (repeats + 1):
            start = time.process_time()
            list(measure(job, 0))
            seconds[name] = min(seconds[name], time.process_time() - start)
        base = seconds.pop("bars alone")
        print(f"{bars:,} bars, {base:.3f} s:", ", ".join(f"{name} {x / base - 1:+.1%}" for name, x in seconds.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["prior", "scale", "reasoners", "market", "cost"])
    parser.add_argument("path", nargs="?", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="windows of history, or timed runs")
    parser.add_argument("--model", default="gnn-lstm")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    parts = {
        "prior": lambda: prior(given.path, given.repeats),
        "scale": lambda: scale(5000, against_owlrl=False),
        "reasoners": lambda: scale(300, against_owlrl=True),
        "market": lambda: market(given.path, given.model, given.effort, given.out),
        "cost": lambda: cost(given.path, given.repeats),
    }
    parts[given.part]()


if __name__ == "__main__":
    main()
