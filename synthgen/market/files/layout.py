"""Which column holds what: by its name where that is known, else by its values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.errors import SynthgenError
from synthgen.market.files.dates import looks_like_date
from synthgen.market.files.numbers import looks_like_number
from synthgen.market.files.sheets import Sheet
from synthgen.market.files.vocabulary import meaning_of, plain, role_of, split_owner
from synthgen.market.notes import some
from synthgen.market.options import FIELDS, PRICES

SAMPLE_ROWS = 200
_LETTERS = {"o": "open", "h": "high", "l": "low", "c": "close", "v": "volume", "t": "timestamp", "s": "symbol"}

Candidates = dict[str, list[int]]  # for each role, its columns, the surest first


class NoPrices(SynthgenError):
    """The table is about something else."""


@dataclass(frozen=True)
class Layout:
    sheet: Sheet
    chosen: Mapping[str, str]  # the user's columns

    @cached_property
    def samples(self) -> list[list[str]]:
        """Each column's filled cells, as text, from rows spread over the table."""
        rows = len(self.sheet.columns[0]) if self.sheet.columns else 0
        starts = range(0, rows, max(rows // 10, SAMPLE_ROWS // 10))
        parts = [[column.slice(start, SAMPLE_ROWS // 10) for start in starts] for column in self.sheet.columns]
        return [[text for part in column for text in _texts(part) if text] for column in parts]

    @cached_property
    def named(self) -> Candidates:
        names = self.sheet.header.names
        if set("ohlc") <= set(map(str.lower, names)) and len(names) <= 16:  # in a wider table they are symbols
            names = [_LETTERS.get(name.lower(), name) for name in names]
        roles = set(map(role_of, names))
        if "adj_close" in roles and "close" not in roles:
            names = [re.sub(r"(?i)adj(usted)?", "", name) or "close" for name in names]
        found = _candidates({column: name for column, name in enumerate(names) if not self.sheet.header.owners[column]})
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
        if dated := [column for column in named if self._mostly(column, looks_like_date)]:
            return [max(dated, key=lambda column: len(set(self.samples[column])))]
        if {"year", "month", "day"} <= set(names):
            return [names.index(part) for part in ("year", "month", "day")]
        unnamed = [column for column in range(len(names)) if role_of(names[column]) not in ("volume", "symbol")]
        found = named[:1] or [column for column in unnamed if self._mostly(column, looks_like_date)][:1]
        if not found:
            raise self._lacks("dates", "timestamp")
        return found

    @cached_property
    def clock(self) -> int | None:
        """The column of times of day, where they stand apart from the dates."""
        if "time" in self.chosen:
            return self.named["time"][0]
        if any(re.search(r"\d:\d|\d{9}", cell) and "00:00:00" not in cell for cell in self.samples[self.dates[0]]):
            return None
        for column in self.named.get("time", []) + self.named.get("timestamp", []):
            if column not in self.dates and self._mostly(column, re.compile(r"\D*\d\d?:\d\d.*").fullmatch):
                return column
            if column in self.named.get("time", []) and self._mostly(column, re.compile(r"\d{1,6}").fullmatch):
                return None if column in self.dates else column
        after = self.dates[-1] + 1
        if after < len(self.samples) and self._mostly(after, re.compile(r"\d\d?:\d\d.*").fullmatch):
            return after
        if after < len(self.samples) and any(re.fullmatch(r"0\d{3}(\d\d)?", cell) for cell in self.samples[after]):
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
            for column, cells in enumerate(self.samples)
            if column not in used | row_numbers
            and all(looks_like_number(cell) or not re.search(r"\d", cell) for cell in cells[:20])
            and (any(map(looks_like_number, cells)) or all(map(_MISSING.fullmatch, cells)))
        ]

    def symbol(self, times: pa.ChunkedArray) -> int | None:
        """The column of symbols: one so named, or else a column of words that tells rows of one time apart."""
        if filled := [column for column in self.named.get("symbol", []) if self.samples[column]]:
            return filled[0]
        for column in range(len(self.samples)):
            if column not in (*self.dates, self.clock, *self.numeric) and self._mostly(column, _is_word):
                pairs = pa.table([times, self.sheet.columns[column].cast(pa.string())], ["time", "symbol"])
                distinct = len(pairs.group_by(["time", "symbol"]).aggregate([]))
                if not any(self.sheet.header.names) or distinct > 1.2 * pc.count_distinct(times).as_py():
                    return column
        return None

    def named_fields(self) -> dict[str, Candidates]:
        """Each owner's fields, where the header names a close. The owner is "" unless the header gives symbols."""
        labels: dict[str, dict[int, str]] = {}
        for column, (name, owner) in enumerate(zip(*self.sheet.header, strict=True)):
            if pair := (name, owner) if owner else None if role_of(name) else split_owner(name):
                labels.setdefault(pair[1], {})[column] = pair[0]
        owned = {owner: _fields(_candidates(names)) for owner, names in labels.items()}
        own = {role: [c for c in columns if c not in self.dates] for role, columns in _fields(self.named).items()}
        if own.get("close"):
            volumes = [column for fields in owned.values() for column in fields.get("volume", [])]
            return {"": {"volume": volumes[:1]} | own}
        for fields in owned.values():
            if "close" not in fields and "adj_close" in fields:
                fields["close"] = fields.pop("adj_close")
        return {owner: fields for owner, fields in owned.items() if "close" in fields}

    def unnamed_fields(self, values: Mapping[int, np.ndarray]) -> dict[str, Candidates]:
        """Bars found by their values, or else a table of closes with a column for each symbol."""
        names, columns = self.sheet.header.names, list(values)
        fields = _fields(self.named)
        if (
            len(fields) > 1
            and 4 * len(fields) >= len(columns)
            and len(fields.keys() & PRICES) >= min(3, len(columns) - 1)
        ):
            raise self._lacks("closing prices", "close")
        for start in range(min(len(columns) - 3, 3) if len(columns) < 16 else 0):
            if order := _bar_order([values[column] for column in columns[start : start + 4]], sure=not any(names)):
                rest = [c for c in columns[start + 4 :] if not _is_near(values[c], values[columns[start]])]
                prices = {role: [columns[start + place]] for role, place in zip(PRICES, order, strict=True)}
                return {"": {"volume": rest[:1]} | fields | prices}
        if len(columns) == 1 and not fields and (not any(names) or "symbol" in self.named):
            return {"": {"close": columns}}
        if not columns or not any(names) or "symbol" in self.named or ("volume" in fields and len(columns) < 8):
            raise self._lacks("closing prices", "close")
        if len({names[column] for column in columns}) < len(columns):
            raise SynthgenError("two columns of closes have the same name. Rename or remove one.")
        return {names[column]: {"close": [column]} for column in columns}

    def _mostly(self, column: int, test: object) -> bool:
        cells = self.samples[column]
        return 2 * sum(map(bool, map(test, cells))) > len(cells)  # type: ignore[call-overload]

    def _column_called(self, name: str) -> int:
        names = [name.casefold() for name in self.sheet.header.names]
        if name.casefold() in names:
            return names.index(name.casefold())
        if name.isdigit() and 1 <= int(name) <= len(names):
            return int(name) - 1
        raise SynthgenError(f"--column names {name!r}, but the columns are {some(self.sheet.header.names, 12)}.")

    def _lacks(self, what: str, role: str) -> SynthgenError:
        names = list(filter(None, self.sheet.header.names))
        among, label = (f" among {some(names, 12)}", "NAME") if names else (", and no header", "NUMBER")
        kind = SynthgenError if self.named.keys() & FIELDS else NoPrices
        return kind(f"found no column of {what}{among}. Point to it with --column {role}={label}.")


_MISSING = re.compile(r"(?i)\W*(n\W?a\W?n?|null|none)?\W*")


def _texts(cells: pa.ChunkedArray) -> list[str]:
    return [] if pa.types.is_nested(cells.type) else [str(cell) for cell in cells.drop_null().to_pylist()]


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not looks_like_date(cell)


def _candidates(names: Mapping[int, str]) -> Candidates:
    found: Candidates = {}
    for meaning, column in sorted((meaning, column) for column, name in names.items() if (meaning := meaning_of(name))):
        found.setdefault(meaning.role, []).append(column)
    return found


def _fields(candidates: Candidates) -> Candidates:
    return {role: columns for role, columns in candidates.items() if role in FIELDS}


def _is_near(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.mean(np.abs(one - other) < 0.3 * np.abs(other)) > 0.9)


def _bar_order(columns: list[np.ndarray], sure: bool) -> tuple[int, ...] | None:
    """The places of open, high, low and close, if these four columns behave as bars. Rows are in time order."""
    prices = np.array(columns)
    prices = prices[:, np.isfinite(prices).all(0)]
    if not prices.size or not _is_near(prices.min(0), prices.max(0)):
        return None
    tops, bottoms = (prices == prices.max(0)).mean(1), (prices == prices.min(0)).mean(1)
    if min(tops[1], bottoms[2]) > 0.9:
        high, low = 1, 2
    else:
        high, low = int(tops.argmax()), int(bottoms.argmax())
    if high == low or min(tops[high], bottoms[low]) < 0.9:
        return None
    open_, close = (place for place in range(4) if place not in (high, low))
    if not sure and min(np.mean(prices[open_] < prices[close]), np.mean(prices[open_] > prices[close])) < 0.2:
        return None

    def gaps(opens: int, closes: int) -> float:
        return float(np.abs(prices[opens, 1:] - prices[closes, :-1]).sum())

    return (close, high, low, open_) if 1.5 * gaps(close, open_) < gaps(open_, close) else (open_, high, low, close)
