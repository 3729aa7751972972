"""Finding the header among titles, notes and extra header rows."""

from typing import NamedTuple

from synthgen.market.files.dates import looks_like_date
from synthgen.market.files.numbers import looks_like_number
from synthgen.market.files.vocabulary import role_of
from synthgen.market.options import FIELDS

TOP_ROWS = 100  # the header is looked for in these


class Header(NamedTuple):
    names: list[str]  # all empty where there is no header
    owners: list[str]  # each column's symbol, where a second header row gives one; else empty


def find_header(rows: list[list[str]], width: int) -> tuple[Header, int]:
    """The header, and the number of the first row below it."""
    rows = [(row + [""] * width)[:width] for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    dated = [any(map(looks_like_date, row)) and any(map(looks_like_number, reversed(row))) for row in rows]
    roles = [0 if is_dated else len(set(map(role_of, row)) - {None}) for row, is_dated in zip(rows, dated, strict=True)]
    typical = sorted(count for count, is_dated in zip(filled, dated, strict=True) if is_dated)
    enough = max(2, typical[len(typical) // 2] // 2 if typical else 0)
    named = [number for number, count in enumerate(roles) if count and filled[number] >= enough]
    if named:
        at = max(
            named, key=lambda number: (roles[number] > 1, filled[number] >= max(typical, default=0), roles[number])
        )
    else:
        first = next((number for number, is_dated in enumerate(dated) if is_dated and filled[number] >= enough), 0)
        above = (number for number in reversed(range(first)) if not any(map(looks_like_date, rows[number])))
        at = next((number for number in above if filled[number] >= enough), -1)
        if at < 0:
            return merge_levels([[""] * width]), first

    def is_level(number: int) -> bool:
        if not 0 <= number < len(rows) or dated[number] or not filled[number]:
            return False
        labelled = any(role_of(cell) in ("symbol", "timestamp") for cell in (rows[number][0], rows[number][-1]))
        full = filled[number] >= filled[at] - 1
        if labelled and (full or filled[number] == 1):
            return True
        pair = (rows[at], rows[number])
        return any(map(_repeats_fields, pair)) or (filled[at] > len(set(rows[at])) and _count_fields(rows[number]) > 1)

    top, bottom = at, at + 1
    while top > at - 2 and is_level(top - 1):
        top -= 1
    while bottom < at + 3 and is_level(bottom):
        bottom += 1
    return merge_levels(rows[top:bottom]), bottom


def merge_levels(levels: list[list[str]]) -> Header:
    """One name and owner a column, from header rows such as yfinance's Price, Ticker and Date."""
    fields = max(levels, key=lambda level: (_count_fields(level), sum(map(bool, level))))
    others = [level for level in levels if level != fields and _names_owners(level)]
    if not others:
        return Header(fields, [""] * len(fields))
    names, owners = list(fields), list(max(others, key=lambda level: sum(map(bool, level))))
    above = ""  # a merged cell of a spreadsheet names the columns to its right too
    for column, cells in enumerate(zip(*levels, strict=True)):
        labels = [cell for cell in cells if role_of(cell) in ("timestamp", "time")]
        unowned = role_of(owners[column]) == "symbol" or not (column or owners[column])
        if unowned or (labels and role_of(names[column]) not in FIELDS):
            above = "" if role_of(owners[column]) else owners[column]
            names[column], owners[column] = (*labels, "date")[0], ""
        else:
            above = owners[column] or above
            names[column], owners[column] = names[column] or names[max(column - 1, 0)], above
    return Header(names, owners)


def _names_owners(level: list[str]) -> bool:
    """A symbol may be spelled like a field, as LOW is. It then repeats, once for each of its own fields."""
    cells = list(filter(None, level))
    return len(set(cells)) < len(cells) or not all(map(role_of, cells))


def _count_fields(row: list[str]) -> int:
    return len(set(map(role_of, row)) & set(FIELDS))


def _repeats_fields(row: list[str]) -> bool:
    fields = [cell for cell in row if role_of(cell) in FIELDS]
    return len(fields) > len(set(fields))
