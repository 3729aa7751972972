"""One node's part in one attempt at one stage: what its log holds."""

import os
import time
from dataclasses import dataclass, field

import psutil

from synthgen.energy import hardware
from synthgen.energy.hardware import IDLE_SHARE, LOAD, Rating

SHORTEST_INTERVAL, LONGEST_INTERVAL, INTERVAL_SHARE = 0.5, 30.0, 0.02  # between logs; the share is of the time so far
LONGEST_SILENCE = 120.0  # seconds, in which a RAPL counter cannot wrap round unseen


@dataclass
class Span:
    attempt: str
    stage: str
    node: str
    machine: str
    cpu_type: str
    started: float  # Unix time
    seconds: float = 0.0
    metered_seconds: float = 0.0
    joules: dict[str, float] = field(default_factory=dict)  # the machine's, and each GPU's, by their ids
    measured: bool = False
    closed: bool = False  # nothing of the job was running on the node when this was logged

    @property
    def interval(self) -> float:
        return min(max(self.seconds * INTERVAL_SHARE, SHORTEST_INTERVAL), LONGEST_INTERVAL)

    @property
    def node_seconds(self) -> float:
        """A node that was killed ran on unmetered after its last log, for up to one interval."""
        return self.seconds if self.closed else self.seconds + self.interval


@dataclass
class NodeMeter:
    """All that the processes of a node share."""

    span: Span
    rating: Rating
    gpus: bool
    clock: float
    counters: dict[str, float | None]
    processes: list[int] = field(default_factory=list)
    busy: float = 0.0  # the rise of the load so far
    counted: float = 0.0  # and of RAPL's counters
    due: float = 0.0  # the span's seconds at which it is next logged

    @classmethod
    def start(cls, attempt: str, stage: str, gpus: bool) -> "NodeMeter":
        """The counters are read first, so that the meter's own start is metered."""
        started, clock, zones = time.time(), time.monotonic(), hardware.powercap_zones()
        counters = hardware.read_counters(zones, gpus)
        from llvmlite.binding import get_host_cpu_name

        span = Span(attempt, stage, hardware.node_name(), hardware.machine_id(), get_host_cpu_name(), started)
        return cls(span, hardware.rate({zone: counters[zone] for zone in zones}), gpus, clock, counters)

    @classmethod
    def from_dict(cls, saved: dict) -> "NodeMeter":
        return cls(Span(**saved.pop("span")), Rating(*saved.pop("rating")), **saved)

    def advance(self) -> None:
        """Add what was used since the last reading. Time for which a counter is missing stays unmetered."""
        span, rating, clock = self.span, self.rating, time.monotonic()
        seconds, counters = clock - self.clock, hardware.read_counters(rating.zones, self.gpus)
        rises = {name: hardware.rise(name, self.counters.get(name), now) for name, now in counters.items()}
        self.clock, self.counters = clock, counters
        if rating.zones and seconds > LONGEST_SILENCE:
            rises |= dict.fromkeys(rating.zones)
        span.seconds += seconds
        span.metered_seconds += seconds * (None not in rises.values())

        known = {name: joules or 0.0 for name, joules in rises.items()}
        self.busy += known.pop(LOAD)
        self.counted += sum(known.pop(zone) for zone in rating.zones)
        for gpu, joules in known.items():
            span.joules[gpu] = span.joules.get(gpu, 0.0) + joules
        span.measured = self.counted > 0  # some virtual machines show counters that never move
        estimate = rating.processor_watts * (IDLE_SHARE * span.seconds + (1 - IDLE_SHARE) * self.busy)
        memory = 0.0 if span.measured and rating.counts_memory else rating.memory_watts * span.seconds
        span.joules[span.machine] = (self.counted if span.measured else estimate) + memory

    def join(self) -> None:
        self.processes.append(os.getpid())

    def leave(self) -> None:
        """Also forgets processes that were killed."""
        if os.getpid() in self.processes:
            self.processes.remove(os.getpid())
        self.processes = list(filter(psutil.pid_exists, self.processes))
