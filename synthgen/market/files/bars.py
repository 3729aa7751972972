"""A table's rows that have a close, typed and otherwise as they were written."""

import re
from dataclasses import dataclass, field
from functools import reduce
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.errors import SynthgenError
from synthgen.market.files.choices import choose_fields, sampler
from synthgen.market.files.fields import named_fields
from synthgen.market.files.layout import Layout, NoPrices
from synthgen.market.files.numbers import decimal_mark, has_digit, is_text, looks_like_number, to_numbers
from synthgen.market.files.sheets import Sheet
from synthgen.market.files.slips import respelled, without_totals
from synthgen.market.files.stamps import Stamps, to_stamps
from synthgen.market.notes import Notes
from synthgen.market.options import PRICES, ReadOptions
from synthgen.market.threads import in_threads


@dataclass(frozen=True)
class Bars:
    origin: str
    symbols: tuple[str, ...]  # ("",) until a table that names no symbol is named after its file
    rows: pa.Table = field(repr=False)  # symbol (a place in `symbols`), time (microseconds), close and other fields
    zone: str | None  # where there is one, times are in UTC


def sheet_bars(sheet: Sheet, options: ReadOptions, notes: Notes) -> list[Bars]:
    """One Bars for a long table, or one for each symbol of a wide table."""
    try:
        return _sheet_bars(sheet, options, notes)
    except SynthgenError as error:
        raise type(error)(f"{sheet.origin}: {error}") from None


def _sheet_bars(sheet: Sheet, options: ReadOptions, notes: Notes) -> list[Bars]:
    if not sheet.columns or not len(sheet.columns[0]):
        raise NoPrices("there are no rows. Export the data again.")
    sheet = without_totals(sheet, notes)
    layout, names = Layout(sheet, options.columns, options.wide), sheet.header.names
    if "scenario" in names and len(set(layout.sample(names.index("scenario")))) > 1:
        raise SynthgenError("it holds several scenarios, not one history. Take one out with synthgen export.")
    if "timestamp" not in options.columns and len(blocks := layout.blocks()) > 1:
        return [bars for block in blocks for bars in _sheet_bars(block, options, notes)]
    stamps = _stamps(layout, options)
    owners = {} if options.wide else named_fields(layout)
    priced = [c for fields in owners.values() for role in PRICES for c in fields.get(role, [])] or layout.numeric
    mark = options.decimal or decimal_mark(
        _text_cells(layout, priced), _text_cells(layout, sorted(set(layout.numeric) - set(priced))), sheet.delimiter
    )
    quotes = {c for c in priced if owners and is_text(sheet.columns[c])}
    columns, times = sheet.columns, stamps.times
    if times.null_count:
        _refuse_unreadable_dates(layout, times, priced, notes)
        columns, times = [column.filter(times.is_valid()) for column in columns], times.drop_null()

    def numbers(column: int, rows: pa.ChunkedArray | None = None) -> pa.ChunkedArray:
        cells = columns[column] if rows is None else columns[column].filter(rows)
        if column in quotes:  # marked as an ask or a bid, which is no billion
            cells = pc.utf8_rtrim(cells, "AB")
        return to_numbers(cells, mark, names[column] or str(column + 1))

    def filled(candidates: list[int], rows: pa.ChunkedArray | None) -> pa.ChunkedArray:
        """The first candidate that holds more than zeros and blanks."""
        for column in candidates:
            values = numbers(column, rows)
            if len(candidates) == 1 or np.nan_to_num(values.to_numpy()).any():
                break
        return values

    symbol = layout.symbol(stamps.times)
    owners = choose_fields(layout, owners, symbol, sampler(columns, times, symbol, mark), notes)
    found = []
    for owner, fields in owners.items():
        close = filled(fields["close"], None)
        if names[fields["close"][0]].upper() == "PRC" and (quoted := pc.sum(pc.less(close, 0)).as_py()):
            notes.count("Negative PRC, which marks a quote on a day with no trade, made positive", quoted, sheet.origin)
            close = pc.abs(close)
        codes, symbols = _codes(None if symbol is None or len(owners) > 1 else columns[symbol], len(close), owner)
        table = pa.table({"symbol": codes, "time": times, "close": close})
        usable = pc.is_finite(close).fill_null(False)
        notes.count("Rows with no close, left out", len(close) - (pc.sum(usable).as_py() or 0), sheet.origin)
        if codes.null_count:
            notes.count("Rows with no symbol, left out", pc.sum(pc.and_(usable, codes.is_null())).as_py(), sheet.origin)
            usable = pc.and_(usable, codes.is_valid())
        rows = None if pc.all(usable).as_py() else usable
        table = table if rows is None else table.filter(rows)
        for role, candidates in fields.items():
            if role != "close" and candidates:
                table = table.append_column(role, filled(candidates, rows))
        if len(table):
            found.append(Bars(sheet.origin, *respelled(table, symbols, notes), stamps.zone))
        elif owner:
            notes.say("Symbols with no close at all, left out", owner)
    if not found:
        raise NoPrices("no row has both a date and a close. Point to them with --column timestamp=NAME or close=NAME.")
    return found


def _stamps(layout: Layout, options: ReadOptions) -> Stamps:
    parts = [layout.sheet.columns[column] for column in layout.dates]
    dates = parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*(p.cast(pa.string()) for p in parts), "-")
    if is_text(dates) and pc.any(remark := pc.match_substring_regex(dates, r"^\D{12}")).as_py():
        others = (cells for cells in layout.sheet.columns if cells is not dates and is_text(cells))
        alone = reduce(pc.and_, (pc.equal(cells, "") for cells in others), remark)
        dates = pc.if_else(alone, None, dates)  # a footer such as "Downloaded on 01-17-2024"
    clock = None if layout.clock is None else layout.sheet.columns[layout.clock]
    return to_stamps(dates, clock, options.day_first, options.timezone)


def _text_cells(layout: Layout, columns: list[int]) -> list[str]:
    return [cell for column in columns[:50] if is_text(layout.sheet.columns[column]) for cell in layout.sample(column)]


def _refuse_unreadable_dates(layout: Layout, times: pa.ChunkedArray, priced: list[int], notes: Notes) -> None:
    """Footers and repeated headers can go. A row with prices and a date that cannot be read is an error."""
    sheet = layout.sheet
    undated = [sheet.columns[c].filter(times.is_null()).cast(pa.string()) for c in (layout.dates[0], *priced[:4])]
    has_price = np.array([any(looks_like_number(str(cell)) for cell in row) for row in zip(*undated[1:], strict=True)])
    if not has_price.any():
        return
    unreadable = undated[0].filter(has_price & has_digit(undated[0]).to_numpy())
    if len(unreadable):
        raise SynthgenError(
            f"cannot read {unreadable[0].as_py()!r}{'' if layout.clock is None else ' and its time of day'} as a date "
            "like the others. Mend that row, or pass --day-first, --month-first or --column timestamp=NAME."
        )
    notes.count("Rows with no date, left out", has_price.sum(), sheet.origin)


def _codes(column: pa.ChunkedArray | None, rows: int, owner: str) -> tuple[pa.ChunkedArray, tuple[str, ...]]:
    if column is None:
        return pa.chunked_array([np.zeros(rows, np.int32)]), (owner,)
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()
    spellings = pc.unique(pa.chunked_array([chunk.dictionary for chunk in column.chunks], column.type.value_type))
    places: dict[str, int] = {}
    names = [_symbol_text(name or "") for name in spellings.cast(pa.string()).to_pylist()]
    codes = pa.array([places.setdefault(name, len(places)) if name else None for name in names], pa.int32())

    def recode(chunk: pa.DictionaryArray) -> pa.Array:
        own = codes.take(pc.index_in(chunk.dictionary, spellings))
        if np.array_equal(own.to_numpy(zero_copy_only=False), np.arange(len(own))):
            return chunk.indices.cast(pa.int32())
        return pc.take(own, chunk.indices, boundscheck=False)

    return pa.chunked_array(in_threads(recode, column.chunks), pa.int32()), tuple(places)


def _symbol_text(cell: str) -> str:
    """Without the marks that keep a spreadsheet from dropping leading zeros, '000001 or ="000001", or a float's .0."""
    return re.sub(r"""^(?:'|=")?(\d+)(?:"|\.0)?$""", r"\1", normalize("NFKC", cell).strip(" \t\0"))
