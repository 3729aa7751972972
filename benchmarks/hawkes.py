"""Speed and accuracy of fit_hawkes on planted processes.

python benchmarks/hawkes.py            200 nodes, 200,000 events, one thread, against tick
python benchmarks/hawkes.py --large    2,000 nodes, 10 million events, all cores
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from synthgen.influence import fit_hawkes

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.influence.planted import hawkes_events, planted_adjacency

RADIUS = 0.6


def planted(nodes, events, decay):
    """Each node fires about once a unit of time, the scale at which tick is accurate."""
    adjacency = planted_adjacency(nodes, radius=RADIUS)
    return hawkes_events(np.full(nodes, 1 - RADIUS), adjacency, decay, events / nodes), adjacency


def measure(name, fit, truth, repeats=1):
    runs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        adjacency = fit().adjacency.reshape(truth.shape)
        runs.append((time.process_time() - cpu, time.perf_counter() - wall))
    cpu, wall = min(runs)
    error = np.linalg.norm(adjacency - truth) / np.linalg.norm(truth)
    print(f"{name:28} {wall:7.2f} s wall {cpu:7.2f} s CPU   relative error {error:.3f}")
    return cpu


def against_tick(decay):
    from tick.hawkes import HawkesSumExpKern

    events, truth = planted(200, 200_000, decay)
    print(f"200 nodes, {sum(map(len, events)):,} events, decay {decay}, one thread")
    with threadpool_limits(1):
        ours = measure("fit_hawkes", lambda: fit_hawkes(events, decay, threads=1), truth, repeats=3)
        measure("fit_hawkes, sparsity=3", lambda: fit_hawkes(events, decay, sparsity=3, threads=1), truth)
        theirs = measure("tick HawkesSumExpKern", lambda: HawkesSumExpKern([decay]).fit(events), truth, repeats=3)
    print(f"fit_hawkes is {theirs / ours:.1f} times as fast as tick")


def large(decay):
    events, truth = planted(2000, 10_000_000, decay)
    print(f"2,000 nodes, {sum(map(len, events)):,} events, decay {decay}")
    measure("fit_hawkes", lambda: fit_hawkes(events, decay), truth)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--decay", type=float, default=3.0)
    arguments = parser.parse_args()
    fit_hawkes([[1.0, 2.0]], 1.0)  # compile before timing
    (large if arguments.large else against_tick)(arguments.decay)
