"""Score a model's realism beside DCC-GARCH's, on the yardstick's markets and on others held aside.

python benchmarks/realism.py SHARED --markets us_daily short --seeds 1 2 --detail
"""

import argparse
import hashlib
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa

from synthgen.evaluation.classifier import classify
from synthgen.evaluation.tape import Tape
from synthgen.market import read_history

SCENARIOS = 32
FIELDS = ("open", "high", "low", "close", "volume")


def options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path, help="the folder that holds yardstick/ and data/")
    parser.add_argument("--markets", nargs="+", default=["all"], help="names, or yardstick, aside or all")
    parser.add_argument("--model", default="gnn-lstm", help="gnn-lstm, gan or hawkes")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--uncalibrated", action="store_true", help="skip calibration, to see what came before it")
    parser.add_argument("--fit-seed", type=int, default=0)
    parser.add_argument("--reuse", action="store_true", help="load the models that an earlier run saved")
    work = Path(tempfile.gettempdir()) / "synthgen-realism"
    parser.add_argument("--work", type=Path, default=work, help="keeps markets, models and the baseline's scores")
    return parser


def _left_alone(calibration, *_):
    return calibration


def fitted(history, name: str, args: argparse.Namespace):
    """The model, and the seconds that it took to fit (NaN when reused)."""
    from synthgen.models.fitted import FittedModel

    folder = args.work / "models" / f"{name}-{args.model}{'-uncalibrated' * args.uncalibrated}"
    if args.reuse and folder.exists():
        return FittedModel.load(folder), np.nan
    from synthgen.models.training import fit_model

    start = time.perf_counter()
    with patch("synthgen.models.calibration.Calibration.run", _left_alone) if args.uncalibrated else nullcontext():
        model = fit_model(history, args.model, seed=args.fit_seed, effort=args.effort)
    seconds = time.perf_counter() - start
    folder.parent.mkdir(parents=True, exist_ok=True)
    model.save(folder)
    return model, seconds


def generate(model, symbols: list[str], scenarios: int, bars: int, seed: int) -> Iterator:
    """Yardstick panels straight from the Arrow batches, whose rows run by scenario, symbol and time."""
    from panel import Panel

    from synthgen.sampling.layout import BLOCK

    columns, width = [model.symbols.index(symbol) for symbol in symbols], len(model.symbols)
    for first in range(0, scenarios, BLOCK):
        block = range(first, min(first + BLOCK, scenarios))
        batches = list(model.batches(block, bars, seed))
        stamps = [batch["timestamp"][: batch.num_rows // len(block) // width] for batch in batches]
        times = pd.DatetimeIndex(pa.chunked_array(stamps).to_pandas())
        fields = [
            np.concatenate([batch[name].to_numpy().reshape(len(block), width, -1) for batch in batches], 2)
            for name in FIELDS
        ]
        for k in range(len(block)):
            yield Panel(times, symbols, *(np.ascontiguousarray(x[k, columns].T, float) for x in fields))


def tape(panel, history) -> Tape:
    times = panel.times.tz_convert(None) if panel.times.tz else panel.times
    prices = {name: getattr(panel, name) for name in FIELDS[:4]}
    return Tape.of(replace(history, times=times.to_numpy("M8[us]"), channels={"volume": panel.volume}, **prices))


def within_reach(fact, bars: int):
    """The judge measures eighths of history, so on a short market a fact leaves out the lags longer than that."""
    import facts

    lagged = facts.lagged

    def shortened(panel):
        with patch.object(facts, "lagged", lambda x, y, lags: lagged(x, y, [k for k in lags if k < bars // 8 - 2])):
            return fact(panel)

    return shortened


class Bench:
    """One market's judge, with the yardstick's facts and the further ones."""

    def __init__(self, path: Path) -> None:
        from facts import FACTS
        from further_facts import FURTHER
        from panel import align
        from score import Judge

        self.path, self.real, self.history = path, align(pd.read_parquet(path)), read_history(path)
        bars = len(self.real.times)
        self.judge = Judge(self.real, {name: within_reach(f, bars) for name, f in FACTS.items()} | FURTHER)
        defined = [name for name, truth in self.judge.truth.items() if np.isfinite(truth).all()]
        self.groups = [[name for name in group if name in defined] for group in (FACTS, FURTHER)]

    def score(self, panels) -> tuple[pd.Series, pd.DataFrame]:
        """Errors by fact, their means, the gates and the classifier's errors; and what gave it away."""
        panels = list(panels)
        found = classify(tape(self.real, self.history), [tape(panel, self.history) for panel in panels])
        scores = pd.Series(self.judge.score(panels.pop() for _ in range(len(panels))))
        scores["ERROR"], scores["FURTHER"] = (scores[group].mean(skipna=False) for group in self.groups)
        scores["classifier"], scores["classifier_vote"] = found.error, found.market_error
        return scores, found.giveaways

    def baseline(self, name: str = "dcc_garch") -> pd.Series:
        import further_facts
        from baselines import BASELINES

        key = hashlib.sha256(Path(further_facts.__file__).read_bytes() + self.path.read_bytes()).hexdigest()[:8]
        cache = self.path.with_name(f"{self.path.stem}-{name}-{key}.json")
        if not cache.exists():
            scores, _ = self.score(BASELINES[name](self.real, SCENARIOS, np.random.default_rng(0)))
            cache.write_text(json.dumps(scores.to_dict()))
        return pd.Series(json.loads(cache.read_text()))

    def differences(self, panels, facts: list[str]) -> None:
        """Print each statistic of the facts: history's value, the scenarios' median, and the gap in standard errors."""
        for name in facts:
            truth, noise = self.judge.truth[name], self.judge.noise[name]
            median = np.median([self.judge.facts[name](panel) for panel in panels], 0)
            gap = (median - truth) / np.maximum(noise, 0.25 * np.median(noise) + 1e-9)
            table = pd.DataFrame([truth, median, gap], index=["history", "model", "gap"])
            print(f"\n{name}\n{table.iloc[:, :24].round(3).to_string(header=False)}")

    def summary(self, scores: pd.Series, baseline: pd.Series) -> dict:
        from score import LIMITS

        row = {}
        for mean, group in zip(("ERROR", "FURTHER"), self.groups, strict=True):
            good = (scores[group] < baseline[group]) | (scores[group] <= 1)
            dcc = baseline[group].mean()
            row |= {mean: scores[mean], f"{mean[0]}.dcc": dcc}
            row |= {f"{mean[0]}.ratio": scores[mean] / dcc, f"{mean[0]}.good": good.mean()}
        failed = [gate for gate, limit in LIMITS.items() if not scores[gate] <= limit]
        row |= {"classifier": scores["classifier"], "vote": scores["classifier_vote"]}
        return row | {"failed gates": ",".join(failed) or "none"}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1], help="of generation; each gets a row")
    parser.add_argument("--raw", action="store_true", help="fit the uncleaned us_daily and us_5min files instead")
    parser.add_argument("--detail", action="store_true", help="also what gave the model away to the classifier")
    parser.add_argument("--facts", nargs="+", default=[], help="also each statistic of these facts")
    parser.add_argument("--baseline-only", action="store_true", help="fit nothing; score and cache DCC-GARCH")
    args = parser.parse_args()
    sys.path.insert(0, str(args.shared / "yardstick"))
    import cuts

    rows, columns = {}, {}
    for name in [name for name in cuts.chosen(args.markets) if name in cuts.RAW or not args.raw]:
        bench = Bench(cuts.market_file(name, args.work))
        baseline = columns[name, "dcc"] = bench.baseline()
        if args.baseline_only:
            continue
        history = (
            read_history(cuts.uncleaned(name, bench.real.symbols, bench.real.times[0])) if args.raw else bench.history
        )
        model, seconds = fitted(history, name + "-raw" * args.raw, args)
        for seed in args.seeds:
            panels = list(generate(model, bench.real.symbols, SCENARIOS, len(bench.real.times), seed))
            bench.differences(panels, [fact for fact in args.facts if fact in bench.judge.facts])
            scores, giveaways = bench.score(panels)
            columns[name, seed] = scores
            row = rows[name, seed] = {"fit s": seconds} | bench.summary(scores, baseline)
            print(f"\n{pd.DataFrame([row], index=[f'{name} seed {seed}']).round(2).to_string()}", flush=True)
            if args.detail:
                print(giveaways.head(8).round(3).to_string(), flush=True)
    order = max(columns.values(), key=len).index
    print(f"\n{pd.DataFrame(columns).reindex(order).round(2).to_string(na_rep='')}")
    if rows:
        print(f"\n{pd.DataFrame.from_dict(rows, orient='index').round(2).to_string()}")
        print("E: the yardstick's facts. F: further facts. good: the share better than DCC-GARCH or within 1.")


if __name__ == "__main__":
    main()
