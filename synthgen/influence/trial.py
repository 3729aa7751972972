"""The sources of one target are heard strongest first, each given the convincing ones before it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from synthgen.influence.channels import CHANNELS
from synthgen.influence.granger import STRETCHES, Regression, Rows, Scores

CONDITION_P = 0.01  # a source this convincing becomes a control for the weaker ones
STABLE_Z = 1.645


class Evidence(NamedTuple):
    source: int
    target: int
    p_value: float  # given the target's stronger sources
    p_alone: float  # without them
    channel: str  # of the target, in the strongest test
    stable: bool


class Finding(NamedTuple):
    source: int
    row: int
    channel: int
    p_value: float

    @property
    def convincing(self) -> bool:
        return self.p_value < CONDITION_P


@dataclass
class Trial:
    """Holds no series, only what has been found so far. Sources that are never heard have a p-value of 1."""

    target: int
    rows: Rows
    alone: np.ndarray = field(default_factory=lambda: np.empty(0))  # each row's least log p-value, given no source
    findings: list[Finding] = field(default_factory=list)

    @property
    def given(self) -> list[int]:
        return [finding.source for finding in self.findings if finding.convincing]

    @property
    def waiting(self) -> np.ndarray:
        heard = [finding.source for finding in self.findings]
        return np.isin(self.rows.owners, np.setdiff1d(self.rows.owners[self.alone < 0], heard))

    def open(self, scores: Scores, chosen: np.ndarray | None = None) -> None:
        """Begin with the scores of all rows, given no source, and keep the `chosen` rows."""
        logs = scores.log_p_values(self.rows)
        if chosen is not None:
            self.rows, logs = self.rows.where(chosen), logs[chosen]
        self.alone = logs.min(axis=1)
        self._hear(logs)

    def resume(self, scores: Scores) -> None:
        """Go on with scores that allow for all of `given`."""
        self._hear(scores.log_p_values(self.rows))

    def stretches(self, regression: Regression) -> np.ndarray:
        """(findings, STRETCHES, 3), from a regression that is given no source."""
        parts = []
        for finding in self.findings:
            parts.append(regression.stretches(finding.row, finding.channel))
            regression = regression.given(finding.source) if finding.convincing else regression
        return np.array(parts)

    def evidence(self, stretches: np.ndarray) -> list[Evidence]:
        return [
            Evidence(source, self.target, p_value, self._p_alone(source), CHANNELS[channel], _is_stable(own))
            for (source, _, channel, p_value), own in zip(self.findings, stretches, strict=True)
        ]

    def _p_alone(self, source: int) -> float:
        return np.exp(self.alone[self.rows.owners == source].min())

    def _hear(self, logs: np.ndarray) -> None:
        """Up to the first convincing source, after which these p-values no longer hold."""
        waiting = self.waiting
        while waiting.any():
            row, channel = map(int, np.unravel_index(np.where(waiting[:, None], logs, np.inf).argmin(), logs.shape))
            self.findings.append(Finding(int(self.rows.owners[row]), row, channel, np.exp(logs[row, channel])))
            if self.findings[-1].convincing:
                return
            waiting &= self.rows.owners != self.rows.owners[row]


def regroup(stretches: np.ndarray, count: int) -> np.ndarray:
    """Join consecutive stretches into `count` that are about as long as each other."""
    lengths, joined = stretches[:, 0], np.zeros((count, 3))
    middles = (np.cumsum(lengths) - lengths / 2) / max(lengths.sum(), 1)
    np.add.at(joined, np.minimum((middles * count).astype(int), count - 1), stretches)
    return joined


def _is_stable(stretches: np.ndarray) -> bool:
    """Whether the effect still shows once the stretch of history that supports it most is left out."""
    _, sums, squares = regroup(stretches, STRETCHES).T
    sums = sums * np.sign(sums.sum())
    rest = np.argsort(sums)[:-1]
    return bool(sums[rest].sum() > STABLE_Z * np.sqrt(squares[rest].sum()))
