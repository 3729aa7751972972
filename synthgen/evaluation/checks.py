"""One question put to the scenarios, its answer, and the verdict that the answers add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np


class Status(StrEnum):
    FAIL = "fail"
    BORDERLINE = "borderline"
    PASS = "pass"
    NOT_JUDGED = "not judged"


@dataclass(frozen=True)
class Check:
    name: str
    group: str
    value: float  # NaN where there is too little to judge by
    measure: str  # what the value is
    passes_at: float
    fails_past: float  # below `passes_at` where higher values are better
    finding: str

    @property
    def status(self) -> Status:
        if np.isnan(self.value):
            return Status.NOT_JUDGED
        sign = -1 if self.fails_past < self.passes_at else 1
        if sign * self.value <= sign * self.passes_at:
            return Status.PASS
        return Status.FAIL if sign * self.value > sign * self.fails_past else Status.BORDERLINE


def verdict(checks: Sequence[Check], too_short: str | None) -> str:
    """`too_short` says why realism could not be judged, if so."""
    names = {status: [check.name for check in checks if check.status == status] for status in Status}
    failed, borderline, unjudged = names[Status.FAIL], names[Status.BORDERLINE], len(names[Status.NOT_JUDGED])
    sentences = []
    if failed:
        sentences.append(f"Not realistic in {listed(failed)}.")
    if too_short:
        sentences.append(f"Too short to judge{' further' if failed else ''}: {too_short}.")
    if not sentences:
        sentences.append("Realistic, with reservations." if borderline else "Realistic on every check made.")
    if borderline:
        sentences.append(f"Borderline in {listed(borderline)}.")
    rest = f"; {unjudged} more could not be judged" if unjudged else ""
    return " ".join([*sentences, f"{len(names[Status.PASS])} of {len(checks) - unjudged} checks pass{rest}."])


def listed(names: Sequence[str], most: int = 40) -> str:
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
