"""Add up the readings of every attempt and node."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

LOG_SECONDS = 2.0  # between two logged readings
JOULES_PER_KWH = 3.6e6


@dataclass(frozen=True)
class Reading:
    """One node's share of one attempt, so far."""

    attempt: str
    stage: str
    node: str
    cpu_type: str
    started: str  # ISO 8601, UTC
    seconds: float = 0.0
    metered_seconds: float = 0.0
    kwh: float = 0.0
    source: str = "estimated"  # "measured" where the CPU's figure comes from hardware counters
    final: bool = False

    @property
    def node_seconds(self) -> float:
        """A killed attempt ran on unmetered after its last reading, for up to one interval."""
        return self.seconds if self.final else self.seconds + LOG_SECONDS


def account(readings: Sequence[Reading], rows: int) -> dict[str, Any]:
    """The manifest's `energy`."""
    total = _total(readings)
    nodes = sorted({reading.node for reading in readings})
    return total | {
        "joules_per_million_bars": total["kwh"] * JOULES_PER_KWH * 1e6 / rows,
        "nodes": [{"node": node} | _total([each for each in readings if each.node == node]) for node in nodes],
        "attempts": [asdict(reading) for reading in readings],
    }


def _total(readings: Sequence[Reading]) -> dict[str, Any]:
    node_seconds = sum(reading.node_seconds for reading in readings)
    metered_seconds = sum(reading.metered_seconds for reading in readings)
    sources = {reading.source for reading in readings if reading.metered_seconds}
    return {
        "kwh": sum(reading.kwh for reading in readings),
        "source": "measured" if sources == {"measured"} else "estimated",
        "attributed_share": metered_seconds / node_seconds if node_seconds else 0.0,
        "node_seconds": node_seconds,
    }
