"""Markets larger than history, and whether the graph really drives the generator.

python benchmarks/large_markets.py SHARED [invented planted fit]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from realism import fitted, generate, options

import synthgen
from synthgen.influence import InfluenceGraph, learn_graph
from synthgen.market import read_history

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.influence.planted import planted_market


def invented(args) -> None:
    """Speed at 50 and 5,000 symbols; and the facts of as many invented symbols as the real market has."""
    import cuts
    from facts import FACTS
    from further_facts import eigenvalues
    from panel import align
    from score import Judge

    path = cuts.market_file("us_daily", args.work)
    model, _ = fitted(read_history(path), "us_daily", args)
    large, rates = model.grown(5000), []
    for market, bars in (model, 100), (model, 50_000), (large, 500):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            rows = synthgen.Model(market).write(folder, 16, bars, workers=1).plan.rows
            rates.append(rows / (time.perf_counter() - start))
    print(f"bars a second: {rates[1]:,.0f} at 50 symbols, {rates[2]:,.0f} at 5,000; ratio {rates[2] / rates[1]:.2f}")

    real, market = align(pd.read_parquet(path)), model.grown(200)
    pooled = {name: fact for name, fact in FACTS.items() if name not in ("volatility", "correlations")}
    judge = Judge(real, pooled | {"eigenvalues": eigenvalues})
    panels = [*generate(market, [*market.symbols[:50]], 32, len(real.times), 1)]
    scores = judge.score(panels)
    print(f"50 of 200 invented symbols: ERROR {scores['ERROR']:.2f}, on eigenvalues {scores['eigenvalues']:.2f}")
    returns = next(generate(large, [*large.symbols], 1, 1000, 1)).returns
    print(f"closest pair of 5,000: correlation {(np.corrcoef(returns.T) - np.eye(5000)).max():.2f}")


def planted(args) -> None:
    """The share of planted edges found again in 12,000 generated bars, with the graph and with an empty one."""
    for carries in "return", "variance":
        bars, truth = planted_market(carries)
        for graph in None, InfluenceGraph.empty(sorted(set(bars.symbol))):
            model = synthgen.fit(bars, graph=graph, effort=args.effort)
            edges = learn_graph(read_history(model.generate(1, 12_000).drop(columns="scenario"))).to_frame()
            found = set(zip(edges.source, edges.target, strict=True))
            print(f"{carries}, {'empty' if graph else 'learned'} graph: {len(found & truth) / len(truth):.0%} found")


def fit(args) -> None:
    bars, _ = planted_market("mixed", symbols=500, bars=5040, edges=500, sectors=10)
    start = time.perf_counter()
    synthgen.fit(bars, effort=args.effort)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"500 symbols x 5,040 days: {time.perf_counter() - start:.0f} s, {memory:.1f} GB")


def main() -> None:
    parts = {part.__name__: part for part in (invented, planted, fit)}
    parser = options(__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts], help=", ".join(parts))
    args = parser.parse_args()
    sys.path.insert(0, str(args.shared / "yardstick"))
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
