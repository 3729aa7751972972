"""Finding the header among titles, notes and extra header rows."""

from typing import NamedTuple

from synthgen.market.files.dates import looks_like_date
from synthgen.market.files.numbers import looks_like_number
from synthgen.market.files.vocabulary import role_of
from synthgen.market.options import FIELDS

TOP_ROWS = 200  # the header is looked for in these


class Header(NamedTuple):
    names: list[str]  # all empty where there is no header
    owners: list[str]  # each column's symbol, where a second header row gives one; else empty


def find_header(rows: list[list[str]], width: int) -> tuple[Header, int]:
    """The header, and the number of the first row below it."""
    rows = [(row + [""] * width)[:width] for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    dated = [any(map(looks_like_date, row)) and sum(map(looks_like_number, row)) > 0 for row in rows]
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
        at = next((number for number in reversed(range(first)) if filled[number] >= enough), -1)
        if at < 0:
            return merge_levels([[""] * width]), first

    def is_level(number: int) -> bool:
        if not 0 <= number < len(rows) or dated[number] or filled[number] == 0:
            return False
        return (
            role_of(rows[number][0]) in ("symbol", "timestamp")
            or _repeats_fields(rows[at])
            or _repeats_fields(rows[number])
        )

    top, bottom = at, at + 1
    while top > at - 2 and is_level(top - 1):
        top -= 1
    while bottom < at + 3 and is_level(bottom):
        bottom += 1
    return merge_levels(rows[top:bottom]), bottom


def merge_levels(levels: list[list[str]]) -> Header:
    """One name and owner a column, from header rows such as yfinance's Price, Ticker and Date."""
    fields = max(levels, key=lambda level: (sum(role_of(cell) in FIELDS for cell in level[1:]), sum(map(bool, level))))
    others = [level for level in levels if level is not fields]
    owners = max(others, key=lambda level: sum(map(bool, level[1:])), default=fields)
    if owners is fields or not any(owners[1:]):
        return Header(fields, [""] * len(fields))
    return Header(["", *_spread(fields)[1:]], ["", *_spread(owners)[1:]])


def _repeats_fields(row: list[str]) -> bool:
    fields = [cell for cell in row if role_of(cell) in FIELDS]
    return len(fields) > len(set(fields))


def _spread(cells: list[str]) -> list[str]:
    """A merged cell of a spreadsheet names the columns to its right too."""
    spread = cells[:2]
    for cell in cells[2:]:
        spread.append(cell or spread[-1])
    return spread
