"""What hands add to a table in a spreadsheet: a row of totals, or a symbol typed another way."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.market.days import DAY
from synthgen.market.files.dates import looks_like_date
from synthgen.market.files.numbers import is_text
from synthgen.market.files.sheets import Sheet
from synthgen.market.files.vocabulary import plain
from synthgen.market.notes import Notes

_TOTALS = set(
    map(plain, "total totals grandtotal sum summe gesamt somme totale totaal toplam итого 合计 合計 总计 합계".split())  # noqa: SIM905
)


def without_totals(sheet: Sheet, notes: Notes) -> Sheet:
    """Drops a last row that is labelled as a total, unless it has a date like the row above: TOTAL is a ticker too."""
    if len(sheet.columns[0]) < 2 or not all(map(is_text, sheet.columns)):
        return sheet
    above, last = ([column[row].as_py() or "" for column in sheet.columns] for row in (-2, -1))
    if plain(next(filter(None, last), "")) not in _TOTALS:
        return sheet
    dates = next((column for column, cell in enumerate(above) if looks_like_date(cell)), None)
    if dates is not None and looks_like_date(last[dates]) and abs(len(last[dates]) - len(above[dates])) < 2:
        return sheet
    notes.say("Row of totals, left out", sheet.origin)
    return replace(sheet, columns=[column[:-1] for column in sheet.columns])


def respelled(rows: pa.Table, symbols: tuple[str, ...], notes: Notes) -> tuple[tuple[str, ...], pa.Table]:
    """A few rows of `ko` or `KO.` that fill holes in KO are KO's. Symbols that share a time stay apart."""
    alike = defaultdict(list)
    for code, symbol in enumerate(symbols):
        alike[symbol.casefold().rstrip(".")].append(code)
    groups = [codes for codes in alike.values() if len(codes) > 1]
    if not groups:
        return symbols, rows
    doubtful = rows.select(["symbol", "time"]).filter(pc.is_in(rows["symbol"], pa.array(np.concatenate(groups))))
    times = {code: own.to_numpy() for code, own in doubtful.to_pandas().groupby("symbol")["time"]}
    codes = np.arange(len(symbols), dtype=np.int32)
    for group in groups:
        present = sorted(filter(times.__contains__, group), key=lambda code: len(times[code]))
        for rare in present[:-1]:
            few, many = times[rare], times[present[-1]]
            step = max(5 * np.ptp(many) / len(many), DAY)  # room for a first or last bar
            amid = many.min() - step < few.min() and few.max() < many.max() + step
            if 5 * len(few) < len(many) and amid and not np.isin(few, many).any():
                codes[rare] = present[-1]
                notes.count("Rows whose symbol is typed another way, joined to it", len(few), symbols[present[-1]])
    kept, places = np.unique(codes, return_inverse=True)
    recoded = pc.take(places.astype(np.int32), rows["symbol"])
    return tuple(symbols[code] for code in kept), rows.set_column(0, "symbol", recoded)
