"""Held-out likelihood of a market's events: the neural Hawkes process against the exponential kernel.

python benchmarks/neural_hawkes.py MARKET...

Each model learns from the first 80% of the bars. Scores are nats an event above constant rates, on the last 20%.
"""

import argparse
from pathlib import Path

import numpy as np

from synthgen.influence import learn_graph
from synthgen.influence.events import detect_events
from synthgen.influence.neural import fit_neural_hawkes
from synthgen.influence.process import fit_by_kind
from synthgen.influence.signals import measure_signals
from synthgen.market import read_history


def compare(history):
    events, split = detect_events(measure_signals(history)), int(0.8 * len(history.times))
    train, symbols = events[:split], np.arange(len(history.symbols))

    def exponential(parents):
        return fit_by_kind(train, parents).intensity(np.concatenate(events.fired)).reshape(events.fired.shape)

    def held_out(intensity):
        return events.log_likelihood(intensity)[split:].sum() / events[split:].fired.sum()

    intensities = {
        "exponential, pruned graph": exponential(learn_graph(history[:split]).parents()),
        "exponential, all pairs": exponential([np.delete(symbols, own) for own in symbols]),
        "neural": fit_neural_hawkes(train).intensity(events.fired),
    }
    constant = held_out(train.fired.sum(axis=2, keepdims=True) / train.watched.sum(axis=1).clip(1)[:, None, None])
    return {name: held_out(intensity) - constant for name, intensity in intensities.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("markets", nargs="+", type=Path)
    for path in parser.parse_args().markets:
        scores = compare(read_history(path))
        print(f"{path.stem:20}", "   ".join(f"{name} {score:.3f}" for name, score in scores.items()), flush=True)
