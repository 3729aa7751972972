"""What a user can say about input that does not speak for itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReadOptions:
    """Each option that is left unset is judged from the data."""

    day_first: bool | None = None  # whether 01/02/2024 is the first of February
    decimal: str | None = None  # "." or ","
    timezone: str | None = None  # the zone of stamps that have none; stamps that have one are converted to it
    calendar: str | None = None  # an exchange_calendars name such as "XNYS", or "none" for no holidays
    encoding: str = "utf-8-sig"
    columns: Mapping[str, str] = field(default_factory=dict)  # role to column, as in {"close": "PX_LAST"}
    detect_splits: bool = True  # where there is no adjusted close
