"""What a backtest found, as tables, text and JSON."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from synthgen.backtest import compare
from synthgen.backtest.metrics import METRICS
from synthgen.backtest.runner import Bench, Outcomes

if TYPE_CHECKING:
    import pandas as pd
    from markupsafe import Markup

SHARPE = list(METRICS).index("sharpe")
BANDS = {"p05": 0.05, "median": 0.5, "p95": 0.95}


class Real(NamedTuple):
    times: np.ndarray  # of the scored bars
    whole: Outcomes
    stretches: Outcomes  # each as long as a scenario, the newest first
    moments: np.ndarray  # (strategies, blocks, 3), as `compare.block_moments` gives

    @property
    def is_cut(self) -> bool:
        return self.stretches is not self.whole

    @property
    def stretches_title(self) -> str:
        count = len(self.stretches.metrics)
        return f"Mean of {count} stretches" if count > 1 else "Latest stretch"


@dataclass(frozen=True, repr=False)
class Backtest:
    bench: Bench
    bars_per_year: float
    bars: int  # the returns scored in each scenario or, without scenarios, in history
    real: Real | None
    synthetic: Outcomes | None
    notes: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [strategy.name for strategy in self.bench.strategies]

    @property
    def summary(self) -> "pd.DataFrame":
        """A row a strategy: its medians over the scenarios or, without scenarios, its results on history."""
        return self._frame(self._headline, strategy=self.names)

    @property
    def history(self) -> "pd.DataFrame | None":
        """A row a strategy, on the whole of history."""
        return self._frame(self.real.whole.metrics, strategy=self.names) if self.real else None

    @property
    def scenarios(self) -> "pd.DataFrame | None":
        """A row for each scenario and strategy."""
        found = self.synthetic
        return self._frame(found.metrics, scenario=range(len(found.metrics)), strategy=self.names) if found else None

    @cached_property
    def spread(self) -> dict[str, np.ndarray]:
        """Quantiles over the scenarios, and where history falls among them; each is (strategies, METRICS)."""
        if not self.synthetic:
            return {}
        with np.errstate(invalid="ignore"):
            spread = dict(zip(BANDS, np.quantile(self.synthetic.metrics, list(BANDS.values()), 0), strict=True))
        if self.real:
            alike = self.real.stretches.metrics
            spread |= {"real": alike.mean(0), "percentile": 100 * compare.percentiles(alike, self.synthetic.metrics)}
        return spread

    @cached_property
    def agreement(self) -> compare.Agreement | None:
        if not (self.real and self.synthetic and len(self.names) >= 3):
            return None
        return compare.agreement(self.real.whole.metrics[0, :, SHARPE], self.synthetic.metrics[..., SHARPE])

    @cached_property
    def overfitting(self) -> dict[str, dict[str, Any]]:
        """For each strategy that has several settings: history's best, and the chance that it is below their median."""
        families, searches = np.array([strategy.family for strategy in self.bench.strategies]), {}
        for family in dict.fromkeys(families.tolist()):
            tried = np.flatnonzero(families == family)
            if self.real and len(tried) > 1 and len(self.real.times) > 2 * compare.BLOCKS:
                sharpe = self.real.whole.metrics[0, tried, SHARPE]
                searches[family] = found = {"settings": len(tried), "best": self.names[tried[sharpe.argmax()]]}
                found["in_history"] = compare.overfitting_in_history(self.real.moments[tried])
                if self.synthetic:
                    synthetic = self.synthetic.metrics[:, tried, SHARPE]
                    found["in_scenarios"] = compare.overfitting_in_scenarios(sharpe, synthetic)
        return searches

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON. The metrics at the top are the first strategy's row of `summary`."""
        parts = self.spread | ({"history": self.real.whole.metrics[0]} if self.real else {})
        result = {
            "strategy": self.names[0],
            **_named(self._headline[0]),
            "scenarios": len(self.synthetic.metrics) if self.synthetic else 0,
            "bars": self.bars,
            "bars_per_year": self.bars_per_year,
            "warm_up": self.bench.warm_up,
            **asdict(self.bench.trading),
            "strategies": {
                name: {part: _named(x[k]) for part, x in parts.items()} for k, name in enumerate(self.names)
            },
            "rank_agreement": self.agreement._asdict() if self.agreement else None,
            "overfitting": self.overfitting,
            "notes": self.notes,
        }
        return json.loads(json.dumps(result), parse_constant=lambda _: None)

    def write_report(self, path: str | Path) -> Path:
        """Write one HTML file that needs nothing else, and return its path."""
        from synthgen.backtest.report import write_report

        return write_report(self, Path(path))

    def section(self) -> "Markup":
        """The same as a section for the realism report."""
        from synthgen.backtest.report import section

        return section(self)

    @property
    def findings(self) -> list[str]:
        lines = []
        if found := self.agreement:
            lines.append(
                f"Sharpe ratios rank on history as in the median scenario with a correlation of {found.real:.2f}; "
                f"nine single scenarios in ten give {found.low:.2f} to {found.high:.2f}."
            )
        for search in self.overfitting.values():
            lines.append(
                f"The best of {search['settings']} settings on history is {search['best']}. The probability that such "
                f"a search overfits is {search['in_history']:.0%}"
            )
            share = search.get("in_scenarios")
            lines[-1] += (
                "." if share is None else f", and that setting is below the median in {share:.0%} of scenarios."
            )
        return lines

    def __repr__(self) -> str:
        tables = []
        if self.real:
            first, last = self.real.times[[0, -1]].astype("M8[D]")
            tables.append(self._table(f"History, {first} to {last}", self.real.whole.metrics[0]))
            if self.real.is_cut:
                tables.append(self._table(f"{self.real.stretches_title} as long as a scenario", self.spread["real"]))
        if self.synthetic:
            title = f"Median of {len(self.synthetic.metrics):,} scenarios of {self.bars:,} scored bars"
            tables += [self._table(title, self.spread["median"])]
            tables += [
                self._table(f"{BANDS[band]:.0%} of them lie below", self.spread[band]) for band in ("p05", "p95")
            ]
        if "percentile" in self.spread:
            tables.append(self._table("History's percentile among the scenarios", self.spread["percentile"], ".0f"))
        return "\n\n".join([*tables, "\n".join([*self.findings, *(f"Note: {note}" for note in self.notes)])]).strip()

    @property
    def _headline(self) -> np.ndarray:
        return self.real.whole.metrics[0] if self.real and not self.synthetic else self.spread["median"]

    def _table(self, title: str, values: np.ndarray, form: str | None = None) -> str:
        formats = [f"{{:z{form or own}}}".format for _, own in METRICS.values()]
        table = self._frame(values, strategy=self.names).set_axis([title for title, _ in METRICS.values()], axis=1)
        return f"{title}:\n{table.to_string(formatters=formats, index_names=False, col_space=7)}"

    def _frame(self, values: np.ndarray, **levels: Any) -> "pd.DataFrame":
        import pandas as pd

        index = pd.MultiIndex.from_product(levels.values(), names=list(levels))
        rows = index if len(levels) > 1 else index.get_level_values(0)
        return pd.DataFrame(values.reshape(-1, len(METRICS)), rows, list(METRICS))


def _named(values: np.ndarray) -> dict[str, float]:
    return dict(zip(METRICS, values.tolist(), strict=True))
