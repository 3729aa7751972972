"""A column of timestamps from any type: text, dates, epoch counts or spreadsheet serials."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple
from zoneinfo import available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.errors import SynthgenError
from synthgen.market.days import DAY, HOUR, MINUTE, SECOND
from synthgen.market.files.dates import parse_days
from synthgen.market.files.numbers import is_text
from synthgen.market.zones import from_wall, zone_with_offsets

_CLOCK = r"(?:(?:上午|下午|오전|오후)\s*)?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[AaPp]\.?[Mm]\.?)?"
_PARTS = rf"^(?P<date>.*?)(?:(?:[\sT_,]+|-)(?P<clock>{_CLOCK}|\d\d-[AP]M|\d{{6}}\b)\s*(?P<zone>.*))?$"
_RESPELLINGS = {  # other ways to write a time of day
    r"[\x{a0}\x{202f}]": " ",
    r"([ap])\. m\.": r"\1m",
    r"(\d\d[ ,]+\d\d?)\.(\d\d)\.(\d\d)$": r"\1:\2:\3",
    r"(\d\d[ ,]+\d\d?)[.h](\d\d)$": r"\1:\2",
    r"(\d{4}|\.\d\d)[:D](\d\d:\d\d)": r"\1 \2",  # SAS and kdb+
    r"( \d\d:\d\d:\d\d(?: [A-Z]+| [-+]\d{4})?)( \d{4})$": r"\2\1",  # the year last, as C and Twitter write it
    r"^(\d\d?:\d\d(?::\d\d)?(?:\s*[AP]M)?(?: E[SD]?T)?),? (.*\d{4})$": r"\2 \1",  # the time first
    r"^(\d{8}|\d{4}-\d\d-\d\d) (\d\d)(\d\d)$": r"\1 \2:\3",
    r"(T\d{6})Z$": r"\1 Z",
    r" Uhr$": "",
    r" ET$": " America/New_York",
}
_HOURS_AHEAD = {
    "": 0, "Z": 0, "UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CDT": -5, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2,
    "MEZ": 1, "MESZ": 2, "BST": 1, "EET": 2, "EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
}  # fmt: skip
_SERIAL_OF_1970 = 25_569


class Stamps(NamedTuple):
    times: pa.ChunkedArray  # int64 microseconds, in UTC if there is a zone; null where a cell is no timestamp
    zone: str | None


def to_stamps(
    dates: pa.ChunkedArray, clock: pa.ChunkedArray | None, day_first: bool | None, zone: str | None
) -> Stamps:
    """Stamps from a column of dates and maybe one of times of day. `zone` is the user's, and overrides."""
    times, own_zone = _from_any(dates, day_first, zone)
    if clock is not None:
        if pa.types.is_duration(clock.type):
            within_day = clock.cast(pa.duration("us"), safe=False).cast(pa.int64())
        else:
            within_day = _each_distinct(clock.cast(pa.string()), _times_of_day)
        times = pc.add(times, within_day)
    if zone and not own_zone:
        times = _with_nulls_of(times, from_wall(times.fill_null(0).to_numpy(), zone))
    return Stamps(times, zone or own_zone)


def _from_any(column: pa.ChunkedArray, day_first: bool | None, zone: str | None) -> Stamps:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        own_zone = getattr(column.type, "tz", None)
        times = column.cast(pa.timestamp("us", own_zone), safe=False).cast(pa.int64())
        return Stamps(times, "UTC" if own_zone in ("+00:00", "Etc/UTC", "utc") else own_zone)
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return _from_numbers(column, day_first)
    text = column if is_text(column) else column.cast(pa.string())
    with suppress(pa.ArrowInvalid):
        return Stamps(text.cast(pa.timestamp("us")).cast(pa.int64()), None)
    if pc.any(
        grouped := pc.match_substring_regex(text, r"^1([,.\pZ]\d{3}){3,4}$")
    ).as_py():  # a count shown as an amount
        text = pc.if_else(grouped, pc.replace_substring_regex(text, r"\D", ""), text)
    numeric = pc.match_substring_regex(text, r"^-?(\d+|\d{5,}\.\d+|\d{4}\.0|\d\.\d+[eE]\+?\d+)$")
    if (pc.mean(numeric).as_py() or 0) > 0.5 and not pc.any(pc.match_substring_regex(text, r"^0\d{7}$")).as_py():
        digits = pc.if_else(numeric, text, None)
        whole = not pc.any(pc.match_substring_regex(digits, r"[.eE]|\d{20}")).as_py()
        return _from_numbers(digits.cast(pa.int64() if whole else pa.float64()), day_first)
    return _from_text(text, day_first, zone)


def _from_numbers(column: pa.ChunkedArray, day_first: bool | None) -> Stamps:
    """Told apart by size: years, serials, packed digits as in 20240131, or an epoch count of any unit."""
    column = pc.if_else(pc.is_finite(column), column, None)
    values, known = column.fill_null(0).to_numpy(), column.drop_null().to_numpy()
    typical = float(np.median(np.abs(known))) if len(known) else 0
    if 10_000 <= typical < 80_000 and np.ptp(known) < 30_000 and known.max() < 80_000:
        seconds = np.round((values - _SERIAL_OF_1970) * 86_400.0).astype(np.int64)
        return Stamps(_with_nulls_of(column, seconds * SECOND), None)
    digits = column.cast(pa.int64(), safe=False).cast(pa.string())
    if 1800 <= typical < 2200:
        return _from_text(pc.binary_join_element_wise(digits, "01-01", "-"), None, None)
    if 1e5 < typical < 1e6 and ((known % 100 <= 12) & (known // 10_000 >= 18) & (known // 10_000 <= 20)).all():
        return _from_text(pc.replace_substring_regex(digits, r"(\d\d)$", r"-\1"), None, None)
    if typical < 1e8:
        return _from_text(pc.utf8_lpad(digits, 6 if typical < 1e6 else 8, "0"), day_first, None)
    packed = r"^((?:19|20)\d\d[01]\d[0-3]\d)([0-2]\d)([0-5]\d)([0-5]\d)(?:000)?$"
    if int(np.log10(typical)) + 1 in (12, 14, 17):
        digits = pc.utf8_rpad(digits, 14, "0")
        if pc.all(pc.match_substring_regex(digits[:1000], packed)).as_py():
            return _from_text(pc.replace_substring_regex(digits, packed, r"\1 \2:\3:\4"), None, None)
    if typical > 1e17:
        return Stamps(_with_nulls_of(column, (values // 1000).astype(np.int64)), "UTC")
    # Some vendors switch from milliseconds to microseconds in mid-file.
    units = np.where(np.abs(values) > 1e14, 1, 1000) if typical > 1e11 else SECOND
    return Stamps(_with_nulls_of(column, np.round(values * units).astype(np.int64)), "UTC")


def _from_text(text: pa.ChunkedArray, day_first: bool | None, user_zone: str | None) -> Stamps:
    for pattern, usual in _RESPELLINGS.items():
        if pc.any(pc.match_substring_regex(text[:100], pattern)).as_py():
            text = pc.replace_substring_regex(text, pattern, usual)
    parts = pc.extract_regex(text, _PARTS)
    dates, clocks, labels = (pc.struct_field(parts, part) for part in ("date", "clock", "zone"))
    days = _each_distinct(dates, lambda texts: parse_days(texts, day_first))
    wall = pc.add(pc.multiply(days, DAY), _each_distinct(clocks, _times_of_day))
    names = pc.unique(labels.filter(wall.is_valid())).to_pylist()
    if not any(names):
        return Stamps(wall, None)
    if len(names) == 1 and "/" in names[0] and names[0] in available_timezones():
        return Stamps(_with_nulls_of(wall, from_wall(wall.fill_null(0).to_numpy(), names[0])), names[0])
    if unknown := [name for name in names if not name or _offset(name) is None]:
        if user_zone:
            return Stamps(wall, None)
        cause = f"the time zone {unknown[0]!r} is unclear" if unknown[0] else "only some timestamps have a time zone"
        raise SynthgenError(f"{cause}. Name the zone of the clock, as in --timezone America/Chicago.")
    offsets = _each_distinct(labels, lambda texts: [_offset(text) for text in texts])
    times = pc.subtract(wall, offsets)
    return Stamps(times, zone_with_offsets(times.drop_null().to_numpy(), offsets.filter(times.is_valid()).to_numpy()))


def _offset(label: str) -> int | None:
    found = re.fullmatch(r"([A-Z]*)\s*(?:([-+])(\d\d?):?(\d\d)?)?(?:\s.*|\[.*)?", label, re.ASCII)
    if not found or found[1] not in _HOURS_AHEAD:
        return None
    if not found[2]:
        return _HOURS_AHEAD[found[1]] * HOUR
    return int(found[2] + "1") * (int(found[3]) * HOUR + int(found[4] or 0) * MINUTE)


def _times_of_day(texts: Sequence[str]) -> list[int | None]:
    """From 9:30, 09:30:00.5 or 4:00 PM, or from bare digits: 9, 930 or 93000, by the column's longest."""
    if texts and all(re.fullmatch(r"0(\.\d+)?|\d\.\d+e-\d+", text) for text in texts):  # a spreadsheet's part of a day
        return [round(float(text) * 86_400) * SECOND for text in texts]
    longest = max((len(text) for text in texts if text.isdigit()), default=0)
    width = longest + longest % 2
    return [_time_of_day(":".join(re.findall("..", text.zfill(width))) if text.isdigit() else text) for text in texts]


def _time_of_day(text: str) -> int | None:
    found = re.search(r"(\d\d?)(?:[:.h](\d\d?))?(?:[:.](\d\d?)(?:[.,](\d+))?)?", text)
    if not found:
        return None if text else 0
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if half := re.search(r"(p\.?\s?m|下午|오후)|a\.?\s?m|上午|오전", text.lower()):
        hour = hour % 12 + 12 * bool(half[1])
    time = hour * HOUR + minute * MINUTE + second * SECOND + int((found[4] or "").ljust(6, "0")[:6])
    return time if time <= DAY and minute < 60 and second < 60 else None


def _each_distinct(text: pa.ChunkedArray, parse: Callable[[list[str]], list[int | None]]) -> pa.ChunkedArray:
    distinct = pc.unique(text).drop_null()
    return pc.take(pa.array(parse(distinct.to_pylist()), pa.int64()), pc.index_in(text, distinct))


def _with_nulls_of(column: pa.ChunkedArray, values: np.ndarray) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(values, mask=column.is_null().to_numpy())])
