"""Value at risk and expected shortfall of the equal-weight portfolio, and whether history respects the scenarios'."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr
from scipy.stats import chi2

from synthgen.evaluation.checks import Check
from synthgen.evaluation.sample import MOST_WIDENING, PARTS, Sample
from synthgen.evaluation.tape import Tape

HORIZONS = (1, 10)  # bars
LEVELS = (0.95, 0.99)
FEWEST_BREACHES = 3  # expected in history, for a row to be worth testing


@dataclass(frozen=True)
class Risk:
    """Losses are positive fractions. A breach is a real loss beyond the scenarios' VaR."""

    horizon: int
    level: float
    real_var: float
    synthetic_var: float
    real_shortfall: float
    synthetic_shortfall: float
    breaches: int
    expected_breaches: float
    kupiec_p: float  # takes breaches to be independent, so it is too strict where they cluster
    coverage_error: float  # of the breach rate, in standard errors that allow for clustering
    shortfall_error: float  # likewise


def measure_risk(sample: Sample) -> list[Risk]:
    rows = []
    for horizon in HORIZONS:
        real = losses(sample.history, horizon)
        scenarios = [losses(tape, horizon) for tape in sample.matched]
        for level in LEVELS:
            if min(len(real), sum(map(len, scenarios))) * (1 - level) >= FEWEST_BREACHES:
                rows.append(_risk(real, scenarios, horizon, level, sample))
    return rows


def losses(tape: Tape, horizon: int) -> np.ndarray:
    """Over spans that do not overlap, overnight gaps included, rebalanced at every bar."""
    gains = np.nanmean(np.expm1(tape.gap + tape.body), 1)
    gains = gains[np.isfinite(gains)]
    return 1 - (1 + gains[len(gains) % horizon :]).reshape(-1, horizon).prod(1)


def kupiec_p(breaches: int, count: int, rate: float) -> float:
    """The likelihood-ratio test that breaches come at this rate."""
    seen = breaches / count
    return float(chi2.sf(2 * count * (rel_entr(seen, rate) + rel_entr(1 - seen, 1 - rate)), 1))


def _risk(real: np.ndarray, scenarios: list[np.ndarray], horizon: int, level: float, sample: Sample) -> Risk:
    def error_of_mean(term: Callable[[np.ndarray, float], np.ndarray]) -> float:
        """Were the scenarios right, history would differ from them as they do from each other.

        History's own error caps that, and stands in where they are few.
        Short scenarios also share their starting state, which history as a whole does not.
        """
        own = float(
            sample.standard_error(np.array([term(part, var[0]).mean() for part in np.array_split(real, PARTS)]))
        )
        between = np.nanstd([term(x, var[1]).mean() for x in scenarios], ddof=1) if len(scenarios) >= PARTS else own
        error = np.hypot(min(between, MOST_WIDENING * own), own * (1 - sample.noise_factor**-2) ** 0.5)
        least = term(synthetic, var[1]).std() * sample.noise_factor / len(real) ** 0.5  # if losses were independent
        return float(max(error, least) * (1 + len(real) / len(synthetic)) ** 0.5 + 1e-12)

    def tail(x: np.ndarray, var: float) -> np.ndarray:
        """Its mean is the expected shortfall (Rockafellar and Uryasev)."""
        return var + np.maximum(x - var, 0) / rate

    synthetic, rate = np.concatenate(scenarios), 1 - level
    var = [float(np.quantile(x, level)) for x in (real, synthetic)]
    shortfall, breached = [float(tail(real, var[0]).mean()), float(tail(synthetic, var[1]).mean())], real > var[1]
    return Risk(
        horizon,
        level,
        real_var=var[0],
        synthetic_var=var[1],
        real_shortfall=shortfall[0],
        synthetic_shortfall=shortfall[1],
        breaches=int(breached.sum()),
        expected_breaches=rate * len(real),
        kupiec_p=kupiec_p(int(breached.sum()), len(real), rate),
        coverage_error=float(breached.mean() - rate) / error_of_mean(np.greater),
        shortfall_error=(shortfall[1] - shortfall[0]) / error_of_mean(tail),
    )


def risk_checks(rows: list[Risk]) -> list[Check]:
    def check(name: str, error: float, finding: str) -> Check:
        return Check(name, "risk", abs(error), "standard errors", 2.5, 3.5, finding)

    if not rows:
        return [check(name, np.nan, "Too few bars to judge by.") for name in ("VaR coverage", "expected shortfall")]
    var = max(rows, key=lambda row: abs(row.coverage_error))
    tail = max(rows, key=lambda row: abs(row.shortfall_error))
    return [
        check(
            "VaR coverage",
            var.coverage_error,
            f"Furthest off ({var.level:.0%}, {var.horizon}-bar): history breaches the scenarios' VaR "
            f"{var.breaches:,} times, where {var.expected_breaches:,.0f} are expected.",
        ),
        check(
            "expected shortfall",
            tail.shortfall_error,
            f"Furthest off ({tail.level:.0%}, {tail.horizon}-bar): {tail.synthetic_shortfall:.2%} in scenarios, "
            f"{tail.real_shortfall:.2%} in history.",
        ),
    ]
