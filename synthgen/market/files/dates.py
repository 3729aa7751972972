"""Dates as people write them. The order of day, month and year is judged from the whole column."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cache

from babel.dates import get_month_names

from synthgen.errors import SynthgenError
from synthgen.market.days import day_of
from synthgen.market.files.vocabulary import plain

_LANGUAGES = "en de de_AT fr es pt it nl sv da nb fi pl cs hu ro tr ru uk el id"
_WORD = r"[^\W\d_]{3,}"
_QUARTER_ENDS = {"Q1": ("3", "31"), "Q2": ("6", "30"), "Q3": ("9", "30"), "Q4": ("12", "31")}
_DATE = re.compile(
    rf"""(?:{_WORD}\W+)?(?:
        \d{{4}}[-/.年년]\s?(?:\d\d?[-/.月월]\s?\d\d?|(?:0?[1-9]|1[0-2])月?$)
      | 1?\d\d?[-/.]\s?\d\d?[-/.]\s?\d\d
      | (?:\d{{1,4}}(?:st|nd|rd|th|er)?\W*(?:de\s)?{_WORD}\W*(?:de\s)?|{_WORD}\W+\d\d?(?:st|nd|rd|th)?\W+)\d\d
      | {_WORD}\W+(?:\d\d|\d{{4}})$ | \d\d?/\d{{4}}$
      | (?:19|20)\d\d[01]\d[0-3]\d(?:\D|$|\d{{4}})
      | 1(?:[,.\s]\d{{3}}){{3,4}}$
      | \d{{9,19}}(?:\.\d+)?$)""",
    re.VERBOSE,
)


def looks_like_date(cell: str) -> bool:
    return bool(_DATE.match(cell))


def parse_days(texts: Sequence[str], day_first: bool | None) -> list[int | None]:
    """Each text's day, or None where it is no date."""
    months = _named_months(texts)
    numbers = [_numbers(text, month) for text, month in zip(texts, months, strict=True)]
    orders = ["dmy", "mdy", "ymd"] if day_first is None else ["dmy" if day_first else "mdy"]
    readings = {
        order: [_day(parts, month, order) for parts, month in zip(numbers, months, strict=True)] for order in orders
    }
    fewest = min(days.count(None) for days in readings.values())
    readings = {order: days for order, days in readings.items() if days.count(None) == fewest}
    spans = {order: _span(days) for order, days in readings.items()}
    if "ymd" in spans and len(spans) > 1:  # read wrongly, two-digit years spread a history over decades
        packed = all(map(str.isdigit, texts))  # as in 240131, the year comes first unless the spread says not
        if spans.pop("ymd") < min(spans.values()) + (366 if packed else -366):
            return readings["ymd"]
        del readings["ymd"]
    if len(readings) == 1 or readings["dmy"] == readings["mdy"]:
        return next(iter(readings.values()))
    example, one, other = next(row for row in zip(texts, *readings.values(), strict=True) if row[1] != row[2])
    if "." in example or None in (one, other):  # no country has the month first between dots; a mixture fails later
        return readings["dmy"]
    for days in readings.values():
        firsts = {day for day in days if day is not None}
        if len(firsts) > 12 and all(date.fromordinal(day - day_of(date.min) + 1).day == 1 for day in firsts):
            return days
    raise SynthgenError(
        f"the date {example!r} may have its day or its month first, and no other date tells. "
        "Pass --day-first or --month-first."
    )


def _span(days: list[int | None]) -> int:
    known = [day for day in days if day is not None]
    return max(known, default=0) - min(known, default=0)


def _numbers(text: str, month: int | None) -> list[str]:
    numbers = re.findall(r"\d+", text)
    if len(numbers) == 2 and (part := re.search(r"[QWH]\d\d?\b", text)):  # a quarter, week or half is no month
        return [max(numbers, key=len), *_QUARTER_ENDS.get(part[0], ())]
    if list(map(len, numbers)) == [2, 3, 3]:  # a spreadsheet took 20240131 for an amount
        numbers = ["".join(numbers)]
    if len(numbers) == 1 and len(digits := numbers[0]) in (6, 8) and not month:
        year_leads = len(digits) == 8 and digits[:2] in ("18", "19", "20") and int(digits[4:6]) <= 12
        return [digits[:4], digits[4:6], digits[6:]] if year_leads else [digits[:2], digits[2:4], digits[4:]]
    return numbers


def _day(numbers: list[str], month: int | None, order: str) -> int | None:
    if month and len(numbers) in (1, 2):
        numbers = ["1", *numbers][-2:]
        numbers, order = [numbers[0], str(month), numbers[1]], order.replace("mdy", "dmy").replace("ymd", "dmy")
    elif len(numbers) == 2 and 4 in map(len, numbers):
        numbers = [*sorted(numbers, key=len, reverse=True), "1"]
    if len(numbers) != 3:
        return None
    order = "ymd" if len(numbers[0]) > 2 else order
    parts = dict(zip(order, map(int, numbers), strict=True))
    digits = len(numbers[order.index("y")])
    if digits == 2:
        parts["y"] += 2000 if 2000 + parts["y"] <= date.today().year + 1 else 1900
    elif digits == 3 and order == "ymd":  # Taiwan counts years from 1912
        parts["y"], digits = parts["y"] + 1911, 4
    elif 2500 <= parts["y"] < 2600 and order == "dmy":  # and Thailand from 543 BC
        parts["y"] -= 543
    try:
        return day_of(date(parts["y"], parts["m"], parts["d"])) if digits in (2, 4) and parts["y"] > 1500 else None
    except (ValueError, OverflowError):
        return None


def _named_months(texts: Sequence[str]) -> list[int | None]:
    """The month that each text names, in the first language that explains the most of them."""
    words = [[plain(word) for word in re.findall(_WORD, text)] for text in texts]
    best: list[int | None] = [None] * len(texts)
    for language in _LANGUAGES.split():
        if best.count(None) == words.count([]):
            break
        names = _month_names(language)
        months = [next((names[word] for word in reversed(some) if word in names), None) for some in words]
        best = min(best, months, key=lambda months: months.count(None))
    return best


@cache
def _month_names(language: str) -> dict[str, int]:
    """Every start of a month's name that fits no other month."""
    months: dict[str, set[int]] = {}
    for width in ("wide", "abbreviated"):
        for context in ("format", "stand-alone"):
            for month, name in get_month_names(width, context, language).items():
                for length in range(3, len(name) + 1):
                    months.setdefault(plain(name)[:length], set()).add(month)
    return {start: fitting.pop() for start, fitting in months.items() if len(fitting) == 1}
