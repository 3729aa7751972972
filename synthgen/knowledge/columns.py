"""A table about companies, in any format that bars may have, with its columns found by their names."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from synthgen.errors import SynthgenError
from synthgen.knowledge.headers import Vocabulary, find_roles, lacking, split_name
from synthgen.market.files.headers import Header
from synthgen.market.files.numbers import decimal_mark, is_text, to_numbers
from synthgen.market.files.places import File
from synthgen.market.files.sheets import Sheet, frame_sheet, load_sheets
from synthgen.market.files.stamps import to_stamps
from synthgen.market.files.vocabulary import meaning_of, plain
from synthgen.market.notes import Notes
from synthgen.market.options import ReadOptions
from synthgen.market.zones import to_wall

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
MOST_BYTES, MOST_ROWS = 1 << 30, 2_000_000
_BLANKS = ("", "-", "--", "n/a", "#n/a", "nan", "null", "none")
_YEAR, _MONTH = r"\d{4}", r"\d{4}(\W\d\d?|\d\d)|\d{4}\W*[A-Za-z]+|(\d\d?\W|[A-Za-z]+\W*)\d{4}"
_SUMMARY = r"(?i:(grand |sub)?totals?|average|mean|median|gesamt|summe):?|Sum"


@dataclass(frozen=True)
class Columns:
    """The rows that have a symbol. A role that the table lacks reads as missing values."""

    sheet: Sheet
    cells: dict[str, pa.ChunkedArray]  # by role
    options: ReadOptions
    units: dict[str, float]  # by role, where the header gives a size, as in Revenue ($m)

    @classmethod
    def read(cls, source: Source, words: Vocabulary, options: ReadOptions | None) -> "Columns":
        options = options or ReadOptions()
        roles_of = partial(_roles, words=words)
        sheets = load_tables(source, options, find=partial(_find_header, words))
        sheet = max(sheets, key=lambda sheet: len(roles_of(sheet.header.names)))
        roles = roles_of(sheet.header.names)
        cells = {role: sheet.columns[column] for role, column in roles.items()}
        sizes = {role: split_name(sheet.header.names[column])[1] for role, column in roles.items()}
        whole = cls(sheet, cells, options, {role: size for role, size in sizes.items() if size})
        whole.require("symbol")
        if len(cells["symbol"]) > MOST_ROWS:
            raise SynthgenError(f"{sheet.origin} has over {MOST_ROWS:,} rows. Keep the companies and years you need.")
        symbols = whole.text("symbol")
        kept = symbols.notna() & (symbols != sheet.header.names[roles["symbol"]])  # joined files repeat their header
        kept &= ~symbols.str.fullmatch(_SUMMARY)
        if not kept.any():
            raise SynthgenError(f"{sheet.origin} has no row with a symbol. Give a table with a row for each company.")
        return replace(whole, cells={role: column.filter(kept.to_numpy()) for role, column in cells.items()})

    def require(self, *roles: str) -> None:
        """At least one of these."""
        if not self.cells.keys() & roles:
            raise lacking(self.sheet, *roles)

    def text(self, role: str) -> pd.Series:
        cells = self._column(role).cast(pa.string()).to_pandas().astype("str").str.normalize("NFKC").str.strip()
        return cells.mask(cells.isin(_BLANKS[:3]) if role == "symbol" else cells.str.lower().isin(_BLANKS))

    def numbers(self, roles: Sequence[str]) -> pd.DataFrame:
        written = (column for role in roles if is_text(column := self._column(role)))
        samples = [cell for column in written for cell in column.unique()[:500].drop_null().to_pylist()]
        with self._blamed():
            usual = [] if self.sheet.delimiter == ";" else ["0.5"]  # so 1,500 is whole, unless the cells show otherwise
            mark = self.options.decimal or decimal_mark(samples, usual, self.sheet.delimiter)
            columns = {role: to_numbers(self._column(role), mark, role).to_numpy().astype(float) for role in roles}
        return pd.DataFrame(columns).replace([np.inf, -np.inf], np.nan)

    def days(self, role: str) -> pd.Series:
        """Dates as written, whatever their zone. A cell with digits that is no date is refused.

        A year or a month stands for its last day, by when it is surely known.
        """
        if role not in self.cells or self.text(role).isna().all():
            return pd.Series(pd.NaT, range(len(self.cells["symbol"])), "M8[us]")
        with self._blamed():
            times, zone = to_stamps(self.cells[role], None, self.options.day_first, None)
            days = pd.Series(to_wall(times.fill_null(0).to_numpy(), zone).astype("M8[us]")).dt.normalize()
            days = days.where(times.is_valid().to_numpy() & days.dt.year.between(1800, 2200))
            if (wrong := days.isna() & self.text(role).str.contains(r"\d")).any():
                raise SynthgenError(f"{self.text(role)[wrong].iloc[0]!r} is not a date. Write it as 2024-03-31.")
        year, month = ((days.dt.day == 1) & self.text(role).str.fullmatch(form) for form in (_YEAR, _MONTH))
        return days.mask(year, days + pd.offsets.YearEnd(0)).mask(month, days + pd.offsets.MonthEnd(0))

    def _column(self, role: str) -> pa.ChunkedArray:
        return self.cells.get(role, pa.chunked_array([pa.nulls(len(self.cells["symbol"]), pa.float64())]))

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except SynthgenError as error:
            raise SynthgenError(f"{self.sheet.origin}: {error}") from None


def load_tables(source: Source, options: ReadOptions, **how: Any) -> list[Sheet]:
    """The tables in one file or frame. `how` tells `load_sheets` where the header is."""
    if isinstance(source, pd.DataFrame):
        return [frame_sheet(source)]
    if not isinstance(source, str | os.PathLike) or (size := (file := File.at(source)).size) is None:
        raise SynthgenError(f"{source!s:.200} is not a file. Give one CSV, Parquet or Excel file.")
    if size > MOST_BYTES:
        raise SynthgenError(f"{source} is larger than 1 GiB. Keep the companies and years you need.")
    if sheets := load_sheets(file, options.encoding, Notes(), **how):
        return sheets
    raise SynthgenError(f"{source} is empty. Give a table with a header and rows.")


def _find_header(words: Vocabulary, rows: list[list[str]], width: int) -> tuple[Header, int]:
    """The first row that names the most roles."""
    at = max(range(len(rows)), key=lambda number: len(_roles(rows[number][:width], words)), default=-1)
    return Header(((rows[at] if rows else []) + [""] * width)[:width], [""] * width), at + 1


def _roles(names: Sequence[str], words: Vocabulary) -> dict[str, int]:
    """With the symbol's column, named as for bars."""
    known = " ".join(words.values()).split()
    symbols = [
        (plain(name) in known, meaning.rank, column)
        for column, name in enumerate(names)
        if (meaning := meaning_of(name)) and meaning.role == "symbol"
    ]
    return find_roles(names, words, **({"symbol": min(symbols)[2]} if symbols else {}))
