"""Which columns hold prices and volumes, and whose: by their names where those are known, else by their values."""

from collections.abc import Mapping

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.market.files.layout import Candidates, Layout, candidates_among
from synthgen.market.files.vocabulary import role_of, split_owner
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
        volumes = [column for fields in owned.values() for column in fields.get("volume", [])]
        return {"": {"volume": volumes[:1]} | own}
    for fields in owned.values():
        if "close" not in fields and "adj_close" in fields:
            fields["close"] = fields.pop("adj_close")
    return {owner: fields for owner, fields in owned.items() if "close" in fields}


def unnamed_fields(layout: Layout, values: Mapping[int, np.ndarray]) -> dict[str, Candidates]:
    """Bars found by their values, or else a table of closes with a column for each symbol."""
    names, columns = layout.sheet.header.names, list(values)
    fields = _fields(layout.named)
    if len(fields) > 1 and 4 * len(fields) >= len(columns) and len(fields.keys() & PRICES) >= min(3, len(columns) - 1):
        raise layout.lacks("closing prices", "close")
    for start in range(min(len(columns) - 3, 3) if len(columns) < 16 and not layout.wide else 0):
        if order := _bar_order([values[column] for column in columns[start : start + 4]], sure=not any(names)):
            rest = [c for c in columns[start + 4 :] if not _is_near(values[c], values[columns[start]])]
            prices = {role: [columns[start + place]] for role, place in zip(PRICES, order, strict=True)}
            return {"": {"volume": rest[:1]} | fields | prices}
    if len(columns) == 1 and not fields and (not any(names) or "symbol" in layout.named):
        return {"": {"close": columns}}
    if not columns or not any(names) or "symbol" in layout.named or ("volume" in fields and len(columns) < 8):
        raise layout.lacks("closing prices", "close")
    if len({names[column] for column in columns}) < len(columns):
        raise SynthgenError("two columns of closes have the same name. Rename or remove one.")
    return {names[column]: {"close": [column]} for column in columns}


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
