"""One clock for all the tables, and the calendar that it follows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.errors import SynthgenError
from synthgen.market import daily, intraday
from synthgen.market.calendar import Calendar
from synthgen.market.days import DAY, HOUR
from synthgen.market.files.bars import Bars
from synthgen.market.notes import Notes
from synthgen.market.tally import Tally, locate, tally_rows
from synthgen.market.threads import in_threads


class Timeline(NamedTuple):
    times: np.ndarray
    calendar: Calendar
    places: list[tuple[np.ndarray, np.ndarray]]  # for each table: its distinct times, and their places here or -1


def build_timeline(tables: list[Bars], exchange: str | None, notes: Notes) -> Timeline:
    tallies = in_threads(lambda bars: tally_rows(bars.rows), tables)
    for bars, own in zip(tables, tallies, strict=True):
        refuse_lone_end(bars, own.times)
    fast = [is_intraday(bars, own) for bars, own in zip(tables, tallies, strict=True)]
    return share_clock(tables, tallies, fast, exchange, notes)


def share_clock(
    tables: list[Bars], tallies: list[Tally], fast: list[bool], exchange: str | None, notes: Notes
) -> Timeline:
    """Needs only each table's origin and zone, its times, and whether it is intraday."""
    slow = [bars for bars, own, quick in zip(tables, tallies, fast, strict=True) if not quick and len(own.times) > 2]
    if any(fast) and slow:
        raise SynthgenError(
            f"{tables[fast.index(True)].origin} has intraday bars and {slow[0].origin} has daily or slower ones. "
            "Resample them to one interval, or fit them apart."
        )
    labels, kept, calendar = (intraday if any(fast) else daily).align(tables, tallies, exchange, notes)
    places = in_threads(lambda number: (tallies[number].times, locate(kept, labels[number])), range(len(tables)))
    return Timeline(kept, calendar, places)


def refuse_lone_end(bars: Bars, times: np.ndarray) -> None:
    """Scenarios start where history ends, so a mistyped year would move them all."""
    if len(times) > 30 and times[-1] - times[-3] > max(times[-3] - times[0], 300 * DAY):
        last, rest = times[[-1, -3]].astype("datetime64[us]").astype("datetime64[D]")
        raise SynthgenError(
            f"{bars.origin} has a lone bar on {last}, long after the rest end on {rest}. Mend its date."
        )


def is_intraday(bars: Bars, own: Tally) -> bool:
    """Whether a symbol has several bars a day. Daily bars of two symbols may well differ in their time of day."""
    if len(own.times) < 2 or np.median(np.diff(own.times[-10_000:])) >= 20 * HOUR:
        return False
    if len(bars.rows) > 3 * len(bars.symbols) * ((own.times[-1] - own.times[0]) // DAY + 1):
        return True
    rows = bars.rows.group_by(["symbol", "time"]).aggregate([])
    days = pa.table({"symbol": rows["symbol"], "day": pc.divide(rows["time"], DAY)})
    return len(rows) > 1.2 * len(days.group_by(["symbol", "day"]).aggregate([]))
