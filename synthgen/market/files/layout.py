"""A table's columns of dates, times and symbols, and the roles that its header names."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, pairwise, starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.errors import SynthgenError
from synthgen.market.files.dates import looks_like_date
from synthgen.market.files.headers import Header
from synthgen.market.files.numbers import looks_like_number
from synthgen.market.files.sheets import Sheet
from synthgen.market.files.vocabulary import meaning_of, plain, role_of
from synthgen.market.notes import some
from synthgen.market.options import FIELDS, PRICES

SAMPLE_ROWS = 100
_LETTERS = {"o": "open", "h": "high", "l": "low", "c": "close", "v": "volume", "t": "timestamp", "s": "symbol"}
_USUAL_FIELDS = {"HIGH", "LAST", "LTP", "PRC", "NAV", "RATE", "KURS", "SLOT", "VOL", "QTY", "OI"}  # seldom tickers
_OTHER_FIELDS = {"BID", "ASK", "MID", "CHG", "CHANGE", "PREV", "VWAP", "AUM", "TNA", "SHARES", "SHROUT", "YIELD"}
_CLOCK = re.compile(r"\D*\d\d?:\d\d.*|[0-2]?\d[.h][0-5]\d(\.[0-5]\d)?")
_SHORT_DATE = re.compile(r"\d\d(0[1-9]|1[0-2])[0-3]\d")
_CODE = re.compile(r"(code|cd|id|key|ticker|symbol)$")  # ends the name of a column that may hold symbols in digits

Candidates = dict[str, list[int]]  # for each role, its columns, the surest first


class NoPrices(SynthgenError):
    """The table is about something else."""


@dataclass(frozen=True)
class Layout:
    sheet: Sheet
    chosen: Mapping[str, str]  # the user's columns
    wide: bool = False  # the user says that it is a table of closes
    _samples: dict[int, list[str]] = field(default_factory=dict, init=False)

    def sample(self, column: int) -> list[str]:
        """The column's filled cells, as text, from rows spread over the table."""
        if column not in self._samples:
            cells = self.sheet.columns[column]
            starts = range(0, len(cells), max(len(cells) // 10, SAMPLE_ROWS // 10))
            parts = (_texts(cells.slice(start, SAMPLE_ROWS // 10)) for start in starts)
            self._samples[column] = [text for part in parts for text in part if text]
        return self._samples[column]

    @cached_property
    def named(self) -> Candidates:
        names = self.sheet.header.names
        lettered = set("ohlc") <= set(names) or ",O,H,L,C" in ",".join(names)  # in another order, capitals are symbols
        if lettered and not self.wide:
            names = [_LETTERS.get(name.lower(), name) for name in names]
        elif self.wide or self._is_ticker_table(names):
            names = [name if role_of(name) == "timestamp" else "" for name in names]
        roles = set(map(role_of, names))
        if "adj_close" in roles and not roles & set(PRICES):  # unadjusted highs and lows would not fit it
            names = [re.sub(r"(?i)adj(usted|ustment)?", "", name) or "close" for name in names]
        found = candidates_among(
            {column: name for column, name in enumerate(names) if not self.sheet.header.owners[column]}
        )
        found["symbol"] = [c for c in found.get("symbol", []) if not self._belies_its_name(c, "timestamp" in found)]
        taken = {role: self._column_called(name) for role, name in self.chosen.items()}
        found = {
            role: [column for column in columns if column not in taken.values()] for role, columns in found.items()
        }
        return {role: columns for role, columns in found.items() if columns} | {r: [c] for r, c in taken.items()}

    @cached_property
    def dates(self) -> list[int]:
        """The column of dates, or those of year, month and day."""
        if "timestamp" in self.chosen:
            return self.named["timestamp"]
        names = list(map(plain, self.sheet.header.names))
        named = self.named.get("timestamp", []) + self.named.get("time", [])
        if len(named) == 1 and pa.types.is_timestamp(self.sheet.columns[named[0]].type):
            return named
        if dated := [column for column in named if self._mostly(column, looks_like_date)]:
            clocks = [c for c in self.named.get("time", []) if self._mostly(c, _CLOCK.fullmatch)]  # as 09.30.00 is
            return [max(dated, key=lambda column: (column not in clocks, len(set(self.sample(column)))))]
        if {"year", "month"} <= set(names):
            return [names.index(part) for part in ("year", "month", "day") if part in names]
        unnamed = sorted(set(range(len(names))) - {*self.named.get("volume", []), *self.named.get("symbol", [])})
        found = named or [c for c in unnamed if self._mostly(c, looks_like_date)]
        found = found or [c for c in unnamed if not names[c] and all(map(_SHORT_DATE.fullmatch, self.sample(c) or "-"))]
        if not found:
            raise self.lacks("dates", "timestamp")
        return found[:1]

    @cached_property
    def clock(self) -> int | None:
        """The column of times of day, where they stand apart from the dates."""
        if "time" in self.chosen:
            return self.named["time"][0]
        if (column := self._likely_clock()) is None:
            return None
        timed = ("00:00:00" not in cell and re.search(r"\d:\d|\d{9}", cell) for cell in self.sample(self.dates[0]))
        return None if any(timed) else column

    def _likely_clock(self) -> int | None:
        for column in self.named.get("time", []) + self.named.get("timestamp", []):
            if column not in self.dates and self._mostly(column, _CLOCK.fullmatch):
                return column
            if column in self.named.get("time", []) and self._mostly(
                column, re.compile(r"\d{1,6}|0\.\d+|\d\.\d+e-\d+").fullmatch
            ):
                return None if column in self.dates else column
        after = self.dates[-1] + 1
        if after == len(self.sheet.columns) or _is_number_type(self.sheet.columns[after].type):
            return None
        if self._mostly(after, re.compile(r"\d\d?:\d\d.*").fullmatch):
            return after
        if any(re.fullmatch(r"0\d{3}(\d\d)?", cell) for cell in self.sample(after)):
            return None if self.sheet.header.names[after] else after
        return None

    @cached_property
    def numeric(self) -> list[int]:
        """The columns of numbers that are not part of the stamp or the symbol, nor a saved row number."""
        names, used = self.sheet.header.names, {*self.dates, self.clock, *self.named.get("symbol", [])}
        row_numbers = {
            c for c, name in enumerate(names) if any(names) and re.fullmatch(r"|index|Unnamed: 0|__.*", name)
        }
        return [
            column
            for column in range(len(names))
            if column not in used and column not in row_numbers and self._holds_numbers(column)
        ]

    def symbol(self, times: pa.ChunkedArray) -> int | None:
        """The column of symbols: one so named, or else one of words or codes that tells rows of one time apart."""
        names = self.sheet.header.names
        if filled := [column for column in self.named.get("symbol", []) if self.sample(column)]:
            return min(filled, key=lambda column: plain(names[column]) != "permno")  # CRSP's tickers change and clash
        for column in range(len(self.sheet.columns)):
            coded = _CODE.search(plain(names[column])) if any(names) else column < self.dates[0]
            if column not in (*self.dates, self.clock) and (
                self._holds_words(column) or (coded and self._recurs(column))
            ):
                pairs = pa.table([times, self.sheet.columns[column].cast(pa.string())], ["time", "symbol"])
                distinct = len(pairs.group_by(["time", "symbol"]).aggregate([]))
                first_word = not any(names) and column not in self.numeric
                if first_word or distinct > 1.2 * pc.count_distinct(times).as_py():
                    return column
        return None

    def blocks(self) -> list[Sheet]:
        """The tables that stand side by side, each with its own dates, as terminals lay them out."""
        (names, owners), first = self.sheet.header, self.dates[0]
        twin = re.compile(re.escape(names[first]) + r"(\.\d+)?")  # pandas numbers a repeated name
        starts = [c for c in range(first, len(names)) if twin.fullmatch(names[c]) and any(names)]
        starts = [c for c in starts if c == first or self._mostly(c, looks_like_date)]
        if all(self.sample(c) == self.sample(first) for c in starts[1:]) or min(np.diff([*starts, len(names)])) < 2:
            return [self.sheet]
        lead = all(role_of(names[c - 1]) == "symbol" for c in starts)
        parts = starmap(slice, pairwise([*(c - lead for c in starts), None]))
        return [replace(self.sheet, header=Header(names[p], owners[p]), columns=self.sheet.columns[p]) for p in parts]

    def _belies_its_name(self, column: int, dated: bool) -> bool:
        """Whether a column named as one of symbols holds prices, or the only dates, as Stock and Name may."""
        if not (column or dated) and self._mostly(column, lambda cell: looks_like_date(cell) and not cell.isdigit()):
            return True
        return self._mostly(column, re.compile(r"\d+[.,](\d?[1-9]|\d{4,})").fullmatch)

    def _is_ticker_table(self, names: list[str]) -> bool:
        """Whether these are closes under tickers, of which some spell a role in some language, as SON and LOW do."""
        rest = {column: name for column, name in enumerate(names) if column and role_of(name) != "timestamp"}
        spelled = {column: name for column, name in rest.items() if role_of(name)}
        if not all(re.fullmatch(r"[A-Z]{2,4}", name) for name in spelled.values()):
            return False
        if any(map(self._holds_words, spelled)):
            return False
        others = [column for column, name in rest.items() if name.isupper() and column not in spelled]
        usual = _USUAL_FIELDS & set(names)
        if not usual or len(others) >= 20:
            return bool(others)
        tickers = [column for column in others if names[column] not in _OTHER_FIELDS and self._may_be_prices(column)]
        roles = set(map(role_of, spelled.values()))
        if tickers and len(usual) == 1 and len(roles) < 3 and role_of(*usual) == "close" and "close" not in self.chosen:
            (name,) = usual
            if len(others) == len(rest) - len(spelled):
                raise SynthgenError(
                    f"{name} may be the price of one series, or a symbol beside {some(names[c] for c in tickers)}. "
                    f"Pass --column close={name} for one series, or --wide for a symbol in each column."
                )
        return False

    def _may_be_prices(self, column: int) -> bool:
        return self._mostly(column, looks_like_number) and not any(
            re.search(r"^[-−+(].*\d|%", cell) for cell in self.sample(column)
        )

    def _holds_numbers(self, column: int) -> bool:
        if _is_number_type(self.sheet.columns[column].type) or self._mostly(column, looks_like_number):
            return True
        cells = self.sample(column)
        return 2 * sum(map(looks_like_number, cells)) >= len(cells) - sum(map(_is_missing, cells))

    def _recurs(self, column: int) -> bool:
        """As a code does, and a row's own number does not."""
        cells = self.sheet.columns[column]
        return bool(self.sample(column)) and 2 * len(cells.unique()) <= len(cells)

    def _holds_words(self, column: int) -> bool:
        return not _is_number_type(self.sheet.columns[column].type) and self._mostly(column, _is_word)

    def _mostly(self, column: int, test: Callable[[str], object]) -> bool:
        cells = self.sample(column)
        return next(islice(filter(test, cells), len(cells) // 2, None), None) is not None

    def _column_called(self, name: str) -> int:
        names = [name.casefold() for name in self.sheet.header.names]
        if name.casefold() in names:
            return names.index(name.casefold())
        if name.isdigit() and 1 <= int(name) <= len(names):
            return int(name) - 1
        raise SynthgenError(f"--column names {name!r}, but the columns are {some(self.sheet.header.names, 12)}.")

    def lacks(self, what: str, role: str) -> SynthgenError:
        names = list(filter(None, self.sheet.header.names))
        among, label = (f" among {some(names, 12):.200}", "NAME") if names else (", and no header", "NUMBER")
        kind = SynthgenError if self.named.keys() & FIELDS else NoPrices
        return kind(f"found no column of {what}{among}. Point to it with --column {role}={label}.")


def _is_number_type(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def _is_missing(cell: str) -> bool:
    return cell.startswith("#") or plain(cell) in ("", "na", "nan", "nd", "null", "none")


def _texts(cells: pa.ChunkedArray) -> list[str]:
    return [] if pa.types.is_nested(cells.type) else [str(cell) for cell in cells.drop_null().to_pylist()]


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not looks_like_date(cell) and not looks_like_number(cell)


def candidates_among(names: Mapping[int, str]) -> Candidates:
    found: Candidates = {}
    for meaning, column in sorted((meaning, column) for column, name in names.items() if (meaning := meaning_of(name))):
        found.setdefault(meaning.role, []).append(column)
    return found
