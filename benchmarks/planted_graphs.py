"""Precision and recall of the influence graph on planted markets of 30 symbols and 6,000 bars.

python benchmarks/planted_graphs.py [--seeds 3]
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from synthgen.influence import learn_graph
from synthgen.market import read_history

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.influence.planted import CARRIERS, LAGS, planted_market, precision_and_recall

DESIGNS = [
    *({"carries": carrier, "lags": lags} for carrier in CARRIERS for lags in LAGS),
    {"carries": "return", "hubs": 3},
    {"carries": "mixed", "sectors": 3},
    {"edges": 0},
    {"edges": 0, "sectors": 5},
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = parser.parse_args().seeds
    for number, design in enumerate(DESIGNS, 1):
        markets = (planted_market(**design, seed=1000 * number + seed) for seed in range(seeds))
        results = [(learn_graph(read_history(bars)), planted) for bars, planted in markets]
        scores = np.array([precision_and_recall(*result) for result in results])
        summary = f"edges kept {[len(graph.source) for graph, _ in results]}"
        if design.get("edges") != 0:
            summary += f"   precision, recall: mean {scores.mean(axis=0).round(2)}, worst {scores.min(axis=0).round(2)}"
        print(f"{' '.join(f'{key}={value}' for key, value in design.items()):36} {summary}", flush=True)
