"""What the graph, the attention and the LSTM each add, one bar ahead, on the last fifth of each market.

python benchmarks/ablation.py SHARED --markets yardstick
"""

import sys

import numpy as np
import pandas as pd
import torch
from realism import options

from synthgen.influence import InfluenceGraph, learn_graph
from synthgen.market import read_history
from synthgen.models.likelihood import loss, train
from synthgen.models.replay import Replay
from synthgen.models.standard import Bars, fit_scales
from synthgen.models.step import one_thread

STRETCHES = 10  # of the held-out time, whose spread gives the standard error


def added(history, effort: float, seed: int) -> dict[str, str]:
    """The rise in held-out loss without each part, in thousandths of a nat a bar."""
    cut = len(history.times) * 4 // 5
    past = history[:cut]
    graph, replay = learn_graph(past), Replay(Bars.of(history), fit_scales(Bars.of(past), past))

    def held_out(graph: InfluenceGraph, **parts: bool) -> np.ndarray:
        torch.manual_seed(seed)
        weights, loading = train(replay, graph, effort, lambda *_: None, cut, **parts)
        outputs, _ = replay.run(weights.network())
        losses = loss(replay, torch.arange(cut, len(replay)), outputs[cut:], loading) / len(history.symbols)
        return np.array([part.mean() for part in losses.tensor_split(STRETCHES)])

    whole, row = held_out(graph), {"edges": str(len(graph.source))}
    without = {
        "graph": held_out(InfluenceGraph.empty(history.symbols)),
        "attention": held_out(graph, attention=False),
        "LSTM": held_out(graph, memory=False),
    }
    for part, losses in without.items():
        rise = 1000 * (losses - whole)
        row[part] = f"{rise.mean():.1f} ± {rise.std(ddof=1) / STRETCHES**0.5:.1f}"
    return row


def main() -> None:
    args = options(__doc__).parse_args()
    sys.path.insert(0, str(args.shared / "yardstick"))
    import cuts

    with one_thread():
        histories = {name: read_history(cuts.market_file(name, args.work)) for name in cuts.chosen(args.markets)}
        rows = {name: added(history, args.effort, args.fit_seed) for name, history in histories.items()}
    print(pd.DataFrame.from_dict(rows, orient="index").to_string())


if __name__ == "__main__":
    main()
