"""Which columns hold prices and volumes, and whose: by their names where those are known, else by their values."""

from collections.abc import Mapping

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.market.files.layout import Candidates, Layout, candidates_among
from synthgen.market.files.values import bar_order, gaps, is_between, is_near
from synthgen.market.files.vocabulary import Meaning, meaning_within, role_of, split_owner
from synthgen.market.options import FIELDS, PRICES


def named_fields(layout: Layout) -> dict[str, Candidates]:
    """Each owner's fields, where the header names a close. The owner is "" unless the header gives symbols."""
    labels: dict[str, dict[int, str]] = {}
    for column, (name, owner) in enumerate(zip(*layout.sheet.header, strict=True)):
        if pair := (name, owner) if owner else None if role_of(name) else split_owner(name):
            labels.setdefault(pair[1], {})[column] = pair[0]
    owned = {owner: _fields(candidates_among(names)) for owner, names in labels.items()}
    own = {role: [c for c in columns if c not in layout.dates] for role, columns in _fields(layout.named).items()}
    if own.get("close"):
        volumes = [column for meaning, column in _meanings_within(layout) if meaning.role == "volume"]
        return {"": {"volume": volumes[:1]} | own}
    for fields in owned.values():
        if "close" not in fields and "adj_close" in fields:
            fields["close"] = fields.pop("adj_close")
    priced = {owner: fields for owner, fields in owned.items() if fields.keys() & PRICES}
    whole = {owner: fields for owner, fields in priced.items() if "close" in fields}
    unlike_symbols = whole != priced or own.keys() & PRICES or all(role_of(o) and not o.isupper() for o in whole)
    if unlike_symbols and not any(layout.sheet.header.owners):
        fields = _fields_within(layout)
        if len(fields.get("high", ())) == len(fields.get("low", ())) == 1:  # one series, under long names
            if "close" not in fields and whole:
                raise layout.lacks("closing prices", "close")
            return {"": fields} if "close" in fields else {}
    return whole


def _fields_within(layout: Layout) -> Candidates:
    """Fields told by a word of their names. There is no close where two have the same claim."""
    ranked = _meanings_within(layout)
    closes = [meaning for meaning, _ in ranked if meaning.role == "close"]
    fields: Candidates = {}
    for meaning, column in ranked:
        if meaning.role != "close" or closes.count(closes[0]) == 1:
            fields.setdefault(meaning.role, []).append(column)
    return fields | _fields(layout.named) if 4 * (len(ranked) + len(layout.named)) >= len(layout.numeric) else {}


def _meanings_within(layout: Layout) -> list[tuple[Meaning, int]]:
    names = layout.sheet.header.names
    return sorted((own, c) for c in layout.numeric if not role_of(names[c]) and (own := meaning_within(names[c])))


def unnamed_fields(layout: Layout, values: Mapping[int, np.ndarray]) -> dict[str, Candidates]:
    """Bars found by their values, or else a table of closes with a column for each symbol."""
    names, columns = layout.sheet.header.names, list(values)
    fields = _fields(layout.named)
    if len(fields) > 1 and 4 * len(fields) >= len(columns) and len(fields.keys() & PRICES) >= min(3, len(columns) - 1):
        raise layout.lacks("closing prices", "close")
    for start in range(min(len(columns) - 3, 3) if len(columns) < 16 and not layout.wide else 0):
        if order := bar_order([values[column] for column in columns[start : start + 4]], sure=not any(names)):
            open_, high, low, close = (columns[start + place] for place in order)
            rest = [c for c in columns[start + 4 :] if not is_near(values[c], values[open_])]
            inside = [c for c in columns[start + 4 :] if is_between(values[low], values[c], values[high])]
            misses = {c: gaps(values[open_], values[c]) * (1 if c == close else 1.2) for c in (close, *inside)}
            close = min(misses, key=misses.__getitem__)  # the day's mean may come before it
            volume = [c for c in rest if not (values[c] < 0).any()][:1]
            return {"": {"volume": volume} | fields | {"open": [open_], "high": [high], "low": [low], "close": [close]}}
    if len(columns) == 1 and not fields and (not any(names) or "symbol" in layout.named):
        return {"": {"close": columns}}
    if not columns or not any(names) or "symbol" in layout.named or ("volume" in fields and len(columns) < 8):
        raise layout.lacks("closing prices", "close")
    within = {meaning.role: values[column] for meaning, column in _meanings_within(layout) if column in values}
    lows, highs = within.get("low", np.inf), within.get("high", -np.inf)
    if not layout.wide and np.mean((lows <= highs) & (highs < 1.3 * lows)) > 0.9:  # bars, not a symbol in each column
        raise layout.lacks("closing prices", "close")
    if len({names[column] for column in columns}) < len(columns):
        raise SynthgenError("two columns of closes have the same name. Rename or remove one.")
    return {names[column]: {"close": [column]} for column in columns}


def _fields(candidates: Candidates) -> Candidates:
    return {role: columns for role, columns in candidates.items() if role in FIELDS}
