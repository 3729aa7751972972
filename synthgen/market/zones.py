"""Moving between UTC and wall clocks. Times are int64 microseconds."""

import numpy as np
import pandas as pd

# One zone for each rule of clock changes that a market is likely to keep, the likelier first.
MARKET_ZONES = (
    "UTC", "America/New_York", "Europe/London", "Europe/Berlin", "America/Chicago", "Asia/Tokyo", "Asia/Shanghai",
    "Asia/Kolkata", "Australia/Sydney", "America/Sao_Paulo", "America/Los_Angeles", "America/Denver", "Europe/Athens",
    "Europe/Moscow", "Europe/Istanbul", "Africa/Johannesburg", "Asia/Jerusalem", "Asia/Dubai", "Asia/Karachi",
    "Asia/Bangkok", "Pacific/Auckland", "America/Mexico_City", "America/Santiago", "America/Bogota", "Africa/Cairo",
)  # fmt: skip


def to_wall(times: np.ndarray, zone: str | None) -> np.ndarray:
    if zone in (None, "UTC"):
        return times
    return pd.DatetimeIndex(times.view("datetime64[us]"), tz="UTC").tz_convert(zone).tz_localize(None).asi8


def from_wall(times: np.ndarray, zone: str | None) -> np.ndarray:
    """A time that the clock shows twice is the earlier of the two."""
    if zone in (None, "UTC"):
        return times
    wall = pd.DatetimeIndex(times.view("datetime64[us]"))
    return wall.tz_localize(zone, ambiguous=np.ones(len(wall), bool), nonexistent="shift_forward").asi8


def zone_with_offsets(times: np.ndarray, offsets: np.ndarray) -> str:
    """The first market zone that has these leads over UTC at these times; UTC if none has."""
    stride = len(times) // 10_000 + 1
    times, offsets = times[::stride], offsets[::stride]
    return next((zone for zone in MARKET_ZONES if np.array_equal(to_wall(times, zone) - times, offsets)), "UTC")
