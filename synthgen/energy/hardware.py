"""A machine's running totals of energy. They belong to no process, so any process can carry on from another's reading.

codecarbon supplies what is known about hardware. Its trackers are not used: they live in one process, take a second to
start, and under Slurm credit each node with the processors and memory of the whole job.
"""

import csv
import logging
import os
import platform
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

LOAD = "load"  # a counter of seconds for which every core was busy; the others count joules
IDLE_SHARE = 0.1  # of a processor's rated power


class Rating(NamedTuple):
    processor_watts: float
    memory_watts: float
    zones: list[str]  # the powercap zones to add up
    counts_memory: bool


def node_name() -> str:
    return os.environ.get("SLURMD_NODENAME") or platform.node()


def machine_id() -> str:
    """The same for containers, or Slurm nodes, that share a kernel and so see the same counters."""
    return _text(Path("/proc/sys/kernel/random/boot_id")) or platform.node()


def powercap_zones() -> list[str]:
    """The packages and memory whose RAPL counters this user may read. Other zones overlap these."""
    zones = sorted(Path(os.environ.get("SYNTHGEN_POWERCAP", "/sys/class/powercap")).glob("intel-rapl:*"))
    return [str(z) for z in zones if _text(z / "name").startswith(("package", "dram")) and _text(z / "energy_uj")]


def read_counters(zones: list[str], gpus: bool) -> dict[str, float | None]:
    """None for a counter that cannot be read."""
    times = psutil.cpu_times()._asdict()
    busy = sum(times.get(kind, 0) for kind in ("user", "nice", "system", "irq", "softirq"))
    counters = {LOAD: busy / (os.cpu_count() or 1)} | {zone: _joules(Path(zone, "energy_uj")) for zone in zones}
    return counters | _gpu_joules() if gpus else counters


def rise(name: str, before: float | None, after: float | None) -> float | None:
    """How far a counter went, if that is known. RAPL's wrap round."""
    if before is None or after is None:
        return None
    if after >= before:
        return after - before
    limit = _joules(Path(name, "max_energy_range_uj"))
    return after + limit - before if limit else None


def rate(zone_joules: dict[str, float | None]) -> Rating:
    """Takes a tenth of a second, so one process does it for the node."""
    from codecarbon.core.cpu import DEFAULT_POWER_PER_CORE
    from codecarbon.core.rapl import find_mirrored_counters
    from codecarbon.external.ram import RAM
    from codecarbon.input import DataSource

    class NodeMemory(RAM):
        machine_memory_GB = psutil.virtual_memory().total / 2**30

    logging.getLogger("codecarbon").disabled = True
    rated = rated_watts(_text(Path("/proc/cpuinfo")), Path(DataSource().cpu_power_path))
    mirrors = find_mirrored_counters([(zone, joules or 0) for zone, joules in zone_joules.items()], abs_tolerance=1)
    zones = [zone for zone in zone_joules if zone not in mirrors]  # some processors show one counter once a die
    counts_memory = any(_text(Path(zone, "name")) == "dram" for zone in zones)
    watts = rated or DEFAULT_POWER_PER_CORE * (os.cpu_count() or 1)
    return Rating(watts, NodeMemory().total_power().W, zones, counts_memory)


def rated_watts(cpuinfo: str, table: Path) -> float | None:
    """The rated power of all sockets, from the most exact name in the table that fits the processor's."""
    model = re.search(r"model name\s*:(.*)", cpuinfo)
    words, sockets = _words(model[1] if model else ""), len(set(re.findall(r"physical id.*", cpuinfo))) or 1
    with table.open(encoding="utf-8") as file:
        fits = [(len(name), row["TDP"]) for row in csv.DictReader(file) if (name := _words(row["Name"])) <= words]
    return float(max(fits)[1]) * sockets if fits else None


def _gpu_joules() -> dict[str, float | None]:
    import pynvml

    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        gpus = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
        return {pynvml.nvmlDeviceGetUUID(gpu): pynvml.nvmlDeviceGetTotalEnergyConsumption(gpu) / 1e3 for gpu in gpus}
    return {"GPU": None}


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", name.lower()))


def _joules(counter: Path) -> float | None:
    microjoules = _text(counter)
    return int(microjoules) / 1e6 if microjoules.isdigit() else None


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text().strip()
    return ""
