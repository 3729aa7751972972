"""Hold each stylized fact of the scenarios against history's value and its error band."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from synthgen.evaluation.checks import Check
from synthgen.evaluation.facts import FACTS, Fact
from synthgen.evaluation.sample import MOST_WIDENING, PARTS, Sample
from synthgen.evaluation.tape import Tape

PASSES_AT, FAILS_PAST = 2, 3  # standard errors
PLACES = {
    "body/range": "bodies that fill {} of the range",
    "horizon": "{} bars",
    "lag": "lag {}",
    "part of the day gone": "the bars from {} of the way through the day",
    "quantile": "the {} quantile",
    "regime": "{} times",
    "tail": "the {}",
}


@dataclass(frozen=True)
class Comparison:
    fact: Fact
    points: list[str]
    real: np.ndarray
    standard_error: np.ndarray  # of `real`
    by_scenario: np.ndarray  # (scenarios, points)

    @property
    def synthetic(self) -> np.ndarray:
        return np.nanmedian(self.by_scenario, 0)

    @property
    def gaps(self) -> np.ndarray:
        """The scenarios' median less history, in standard errors.

        Eight parts understate history's error where regimes are long, so the spread between scenarios may raise it,
        and stands in where history gives none, as for a late listing. The median's own noise is added.
        """
        error = np.maximum(self.standard_error, 0.25 * np.nanmedian(self.standard_error) + 1e-9)
        spread = np.nanstd(self.by_scenario, 0) + 1e-9
        error = np.clip(np.nan_to_num(spread), error, MOST_WIDENING * error)
        enough = np.isfinite(self.by_scenario).sum(0) >= PARTS
        error = np.where(np.isnan(error) & enough, spread, error)
        return (self.synthetic - self.real) / (error * (1 + 1.5 / len(self.by_scenario)) ** 0.5)

    @property
    def check(self) -> Check:
        error, finding = float(np.sqrt(np.nanmean(self.gaps**2))), "Too few bars to judge by."
        if not np.isnan(error):
            worst = np.nanargmax(np.abs(self.gaps))
            place = PLACES.get(self.fact.axis, "{}").format(self.points[worst])
            synthetic, real = self.synthetic[worst], self.real[worst]
            finding = f"Furthest off for {place}: {synthetic:#.3g} in scenarios, {real:#.3g} in history."
        return Check(self.fact.name, "stylized facts", error, "standard errors", PASSES_AT, FAILS_PAST, finding)


def compare_facts(sample: Sample) -> list[Comparison]:
    """Every fact that applies to this kind of market."""
    history, calendar = sample.history, sample.real.calendar
    whole_bars = bool((history.range > 0).any())
    applies = {
        "returns": True,
        "symbols": history.width > 1,
        "bars": whole_bars,
        "gaps": history.overnight.any() if calendar.intraday else whole_bars,
        "volume": (history.volume > 0).any(),
        "intraday": calendar.slots > 1,
    }
    return [_compare(fact, sample) for fact in FACTS if applies[fact.needs]]


def _compare(fact: Fact, sample: Sample) -> Comparison:
    def measure(tapes: list[Tape]) -> np.ndarray:
        return np.array([fact.measure(tape) for tape in tapes])

    symbols = sample.real.symbols
    points = {"symbol": symbols, "pair": map(" and ".join, combinations(symbols, 2))}.get(fact.axis, fact.points)
    real = np.nanmedian(measure(sample.stretches), 0)
    return Comparison(fact, list(points), real, sample.standard_error(measure(sample.parts)), measure(sample.matched))
