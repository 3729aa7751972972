"""The experiment's differences, their intervals and the verdict on each target."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from synthgen.backtest.experiment import protocol as rules
from synthgen.backtest.experiment.protocol import ARMS, STRATEGIES, circular_blocks
from synthgen.backtest.metrics import METRICS, of_returns

MEASURED = ("annual_return", "alpha", "sharpe", "volatility", "var_99")
CONTRASTS = (("synthetic", "real"), ("bootstrap", "real"), ("synthetic", "bootstrap"))
ROWS = (*ARMS, *(f"{one} - {other}" for one, other in CONTRASTS))
MEAN = "mean"  # over the strategies


@dataclass(frozen=True, repr=False)
class Findings:
    scores: pd.DataFrame  # estimate, low and high, by strategy, arm or difference of arms, and metric
    notes: tuple[str, ...]

    @classmethod
    def of(cls, folds: list[dict[str, Any]], bars_per_year: float, notes: tuple[str, ...] = ()) -> "Findings":
        returns = np.concatenate([[fold["returns"][arm] for arm in ARMS] for fold in folds], -1)
        benchmark, rng = np.concatenate([fold["benchmark"] for fold in folds]), np.random.default_rng(0)

        def scored(bars: np.ndarray) -> np.ndarray:
            """(strategies and their mean, ROWS, MEASURED)"""
            found = of_returns(returns[..., bars], benchmark[bars], bars_per_year)
            arms = dict(zip(ARMS, np.stack([found[name] for name in MEASURED], -1), strict=True))
            rows = np.stack([*arms.values(), *(arms[one] - arms[other] for one, other in CONTRASTS)], 1)
            return np.vstack([rows.mean(0, keepdims=True), rows])

        count, tail = len(benchmark), (1 - rules.CONFIDENCE) / 2
        resampled = [scored(circular_blocks(rng, count, count)) for _ in range(rules.RESAMPLES)]
        low, high = np.quantile(resampled, (tail, 1 - tail), 0)
        index = pd.MultiIndex.from_product([(MEAN, *STRATEGIES), ROWS, MEASURED], names=("strategy", "arm", "metric"))
        columns = {"estimate": scored(np.arange(count)), "low": low, "high": high}
        return cls(pd.DataFrame({name: x.ravel() for name, x in columns.items()}, index), notes)

    @property
    def targets(self) -> list[dict[str, Any]]:
        aims = [(ROWS[len(ARMS)], *aim) for aim in rules.TARGETS.items()] + [
            ("synthetic", "sharpe", rules.SHARPE_TARGET)
        ]
        targets = []
        for arm, metric, target in aims:
            found = self.scores.loc[MEAN, arm, metric].to_dict()
            met = found["estimate"] >= target and found["low"] > 0
            targets.append({"arm": arm, "metric": metric, "target": target, **found, "met": met})
        return targets

    def to_dict(self) -> dict[str, Any]:
        return {"targets": self.targets, "scores": self.scores.reset_index().to_dict("records"), "notes": self.notes}

    def __repr__(self) -> str:
        verdicts = [
            f"{'Met' if x['met'] else 'Missed'}: {METRICS[x['metric']][0]} ({x['arm']}) is "
            f"{self._cell(MEAN, x['arm'], x['metric'])}; the target is {_number(x['target'], x['metric'])}."
            for x in self.targets
        ]
        gain = ROWS[len(ARMS)]
        tables = {
            f"Mean of {len(STRATEGIES)} strategies": {arm: (MEAN, arm) for arm in ROWS},
            f"Each strategy, {gain}": {strategy: (strategy, gain) for strategy in STRATEGIES},
        }
        parts = ["\n".join(verdicts)]
        for title, rows in tables.items():
            cells = {METRICS[m][0]: {name: self._cell(*row, m) for name, row in rows.items()} for m in MEASURED}
            parts.append(f"{title}, with {rules.CONFIDENCE:.0%} intervals:\n{pd.DataFrame(cells).to_string()}")
        return "\n\n".join([*parts, "\n".join(f"Note: {note}" for note in self.notes)]).strip()

    def _cell(self, strategy: str, arm: str, metric: str) -> str:
        return "{} [{}, {}]".format(*(_number(x, metric) for x in self.scores.loc[strategy, arm, metric]))


def _number(value: float, metric: str) -> str:
    return format(value, "z.2f" if metric == "sharpe" else "z.2%")
