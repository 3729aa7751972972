"""What a user can say about input that does not speak for itself."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from synthgen.errors import SynthgenError

PRICES = ("open", "high", "low", "close")
FIELDS = (*PRICES, "adj_close", "volume", "open_interest")
ROLES = ("symbol", "timestamp", "time", *FIELDS)


@dataclass(frozen=True)
class ReadOptions:
    """Each option that is None is judged from the data."""

    day_first: bool | None = None  # whether 01/02/2024 is the first of February
    decimal: str | None = None  # "." or ","
    timezone: str | None = None  # the zone of stamps that have none; stamps that have one are converted to it
    calendar: str | None = None  # an exchange_calendars name such as "XNYS", or "none" for no holidays
    encoding: str = "utf-8-sig"
    columns: Mapping[str, str] = field(default_factory=dict)  # role to column name, or to its number from 1
    detect_splits: bool = True  # where there is no adjusted close
    wide: bool = False  # every column of numbers holds one symbol's closes, whatever its name

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise SynthgenError(f"{self.decimal!r} is not a decimal mark. Pass --decimal . or --decimal ,")
        if unknown := sorted(set(self.columns) - set(ROLES)):
            raise SynthgenError(f"--column has no role {unknown[0]!r}. Use one of {', '.join(ROLES)}.")
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise SynthgenError(f"Unknown --encoding {self.encoding!r}. Use a name such as cp1252 or utf-16.") from None
        try:
            ZoneInfo(self.timezone or "UTC")
        except (LookupError, ValueError, OSError):
            raise SynthgenError(f"Unknown --timezone {self.timezone!r}. Use a name such as America/New_York.") from None
