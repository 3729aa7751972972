"""The last word on each field's column, with a note of every choice that a plain name did not make."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthgen.errors import SynthgenError
from synthgen.market.files.fields import unnamed_fields
from synthgen.market.files.layout import Candidates, Layout
from synthgen.market.files.numbers import to_numbers
from synthgen.market.files.values import is_turnover, missing_prices
from synthgen.market.files.vocabulary import split_owner
from synthgen.market.notes import Notes
from synthgen.market.options import PRICES

SORTED_ROWS = 50_000  # enough to hold a few weeks of each symbol, where rows come by date
Sample = Callable[[int], np.ndarray]


def sampler(columns: list[pa.ChunkedArray], times: pa.ChunkedArray, symbol: int | None, mark: str) -> Sample:
    """Gives a column's numbers in some early rows, by symbol and time. They are all missing if one is unreadable."""

    @cache
    def rows() -> pa.Array:
        keys = {} if symbol is None else {"symbol": columns[symbol][:SORTED_ROWS].cast(pa.string())}
        table = pa.table(keys | {"time": times[:SORTED_ROWS]})
        return pc.sort_indices(table, [(name, "ascending") for name in table.column_names])[:1000]

    @cache
    def sample(column: int) -> np.ndarray:
        with suppress(SynthgenError):
            return to_numbers(columns[column][:SORTED_ROWS].take(rows()), mark, "").to_numpy().astype(float)
        return np.full(len(rows()), np.nan)

    return sample


def choose_fields(
    layout: Layout, owners: dict[str, Candidates], symbol: int | None, sample: Sample, notes: Notes
) -> dict[str, Candidates]:
    """Each owner's fields, given those that the header names."""
    names, numeric = layout.sheet.header.names, [c for c in layout.numeric if c != symbol]
    if not owners:
        owners = unnamed_fields(layout, {c: sample(c) for c in numeric})
        if "open" in owners.get("", {}):
            _note_choice("their values", owners[""], layout, notes)
        elif "" not in owners:
            others = [names[c] for c in range(len(names)) if c not in (*layout.dates, layout.clock, *numeric)]
            notes.count_each("Columns with no prices, left out", map(bool, others), others)
    elif "" not in owners:
        unowned = [names[c] for c in numeric if not (layout.sheet.header.owners[c] or split_owner(names[c]))]
        notes.count_each("Columns of no symbol, left out; --wide reads each as closes", map(bool, unowned), unowned)
    elif "close" not in layout.named:
        _note_choice("a word of their names", owners[""], layout, notes)
    if "" not in owners:
        return owners
    return {"": _completed(_in_units(owners[""], numeric, layout, sample, notes), numeric, layout, sample, notes)}


def _in_units(fields: Candidates, numeric: list[int], layout: Layout, sample: Sample, notes: Notes) -> Candidates:
    """A volume that is another column times the price is turnover, and the other column is the volume."""
    if not fields.get("volume") or "volume" in layout.chosen:
        return fields
    named, close = fields["volume"][0], fields["close"][0]
    used = {named, *(c for role, columns in fields.items() if role != "volume" for c in columns)}
    for c in numeric:
        if c not in used and is_turnover(sample(named), sample(c), sample(close)):
            _note_choice("their values", {"volume": [c]}, layout, notes)
            return fields | {"volume": [c]}
    return fields


def _completed(fields: Candidates, numeric: list[int], layout: Layout, sample: Sample, notes: Notes) -> Candidates:
    """With the prices that go by unknown names. Where a field is still missing, the unused columns are noted."""
    names = layout.sheet.header.names

    def spare(*wanted: str) -> list[int]:
        used = {column for candidates in fields.values() for column in candidates}
        lacking = not all(map(fields.get, wanted))
        return [c for c in numeric if lacking and names[c] and c not in used and layout.sample(c)]

    if unquoted := [c for c in spare(*PRICES) if not re.search("(?i)bid|ask|offer", names[c])]:
        known = {role: sample(fields[role][0]) for role in PRICES if fields.get(role)}
        if found := {role: [c] for role, c in missing_prices(known, {c: sample(c) for c in unquoted}).items()}:
            _note_choice("their values", found, layout, notes)
            fields = fields | found
    if unknown := [names[c] for c in spare(*PRICES, "volume")]:
        notes.say("Columns of unknown meaning, left out; --column ROLE=NAME uses one", *unknown)
    return fields


def _note_choice(means: str, fields: Candidates, layout: Layout, notes: Notes) -> None:
    found = sorted((columns[0], role) for role, columns in fields.items() if columns)
    choice = ", ".join(f"{role}={layout.sheet.header.names[column] or column + 1}" for column, role in found)
    notes.say(f"Columns told by {means}: {choice}", layout.sheet.origin)
