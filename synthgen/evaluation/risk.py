"""Value at risk and expected shortfall of the equal-weight portfolio, and whether history respects the scenarios'."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr
from scipy.stats import chi2

from synthgen.evaluation.checks import Check
from synthgen.evaluation.sample import PARTS, Sample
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
        synthetic = np.concatenate([losses(tape, horizon) for tape in sample.matched])
        for level in LEVELS:
            if min(len(real), len(synthetic)) * (1 - level) >= FEWEST_BREACHES:
                rows.append(_risk(real, synthetic, horizon, level, sample))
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


def _risk(real: np.ndarray, synthetic: np.ndarray, horizon: int, level: float, sample: Sample) -> Risk:
    def error_of_mean(x: np.ndarray, least: float) -> float:
        by_part = np.array([part.mean() for part in np.array_split(x, PARTS)])
        least *= sample.noise_factor / len(x) ** 0.5
        return float(np.fmax(sample.standard_error(by_part), least) * (1 + len(real) / len(synthetic)) ** 0.5 + 1e-12)

    rate = 1 - level
    var = [float(np.quantile(x, level)) for x in (real, synthetic)]
    # The mean of these terms is the expected shortfall (Rockafellar and Uryasev), so its error is theirs.
    terms = [limit + np.maximum(x - limit, 0) / rate for x, limit in zip((real, synthetic), var, strict=True)]
    shortfall, breached = [float(x.mean()) for x in terms], real > var[1]
    least = np.clip(terms[1].std(), terms[0].std(), 2 * terms[0].std())  # a few losses may understate the tail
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
        coverage_error=float(breached.mean() - rate) / error_of_mean(breached, (rate * level) ** 0.5),
        shortfall_error=(shortfall[1] - shortfall[0]) / error_of_mean(terms[0], least),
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
