"""One node's energy, through codecarbon's offline tracker."""

import logging
import platform
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from unittest.mock import patch

from codecarbon import OfflineEmissionsTracker
from codecarbon.output_methods.base_output import BaseOutput
from codecarbon.output_methods.emissions_data import EmissionsData
from cpuinfo import cpuinfo
from llvmlite.binding import get_host_cpu_name

from synthgen.energy.account import LOG_SECONDS, Reading

COUNTER_MODES = {"intel_rapl", "windows_emi", "intel_power_gadget"}


class Meter(BaseOutput):
    """Meters the whole machine while entered. `log` gets a reading every few seconds, so a killed run leaves one."""

    def __init__(self, stage: str, log: Callable[[Reading], None] = lambda reading: None) -> None:
        started = datetime.now(UTC).isoformat(timespec="milliseconds")
        self.reading = Reading(uuid.uuid4().hex, stage, platform.node(), get_host_cpu_name(), started)
        self._log, self._stopped = log, threading.Event()
        self._logger = threading.Thread(target=self._keep_logging, daemon=True)

    def __enter__(self) -> "Meter":
        self._started = time.perf_counter()
        self._record()
        self._tracker = _start_tracker(self)
        self._tracker.flush()  # the first one imports more, which is not safe in a thread beside numba's compiler
        self._logger.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._logger.join()
        self._tracker.stop()
        self._record(final=True)

    def out(self, total: EmissionsData, delta: EmissionsData) -> None:
        """codecarbon calls this with its running total."""
        counted = any(getattr(part, "_mode", None) in COUNTER_MODES for part in self._tracker._hardware)
        source = "measured" if counted else "estimated"
        self.reading = replace(
            self.reading, metered_seconds=total.duration, kwh=float(total.energy_consumed), source=source
        )

    def _keep_logging(self) -> None:
        while not self._stopped.wait(LOG_SECONDS):
            self._tracker.flush()
            self._record()

    def _record(self, final: bool = False) -> None:
        self.reading = replace(self.reading, seconds=time.perf_counter() - self._started, final=final)
        with suppress(OSError):  # the job itself reports a full disk
            self._log(self.reading)


def _start_tracker(output: BaseOutput) -> OfflineEmissionsTracker:
    logging.getLogger("codecarbon").disabled = True
    # The explicit blanks override a user's codecarbon settings that would reach a network or scale the figure.
    tracker = OfflineEmissionsTracker(
        country_iso_code="USA",  # required, but it affects only emissions, which are not reported
        output_methods=[],
        output_handlers=[output],
        emissions_endpoint="",
        electricitymaps_api_token="",
        use_national_grid_eso_api=False,
        tracking_mode="machine",
        pue=1.0,
        allow_multiple_runs=True,
    )
    # codecarbon wants only the CPU's name from py-cpuinfo, which would also spin for a second to time the clock.
    with (
        patch("cpuinfo.get_cpu_info", cpuinfo._get_cpu_info_internal),
        patch.object(cpuinfo, "_get_cpu_info_from_cpuid", dict),
    ):
        tracker.start()
    return tracker
