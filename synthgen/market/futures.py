"""Telling futures by their names."""

import re
from collections.abc import Iterable

_NAME = re.compile(r".(=F|\d!|\.[cnv]\.\d| Comdty)$|[A-Z]c\d\d?$")  # Yahoo, TradingView, Databento, Bloomberg; LSEG
_CONTRACT = re.compile(r"(.+)[FGHJKMNQUVXZ]\d{1,4}")  # a root, a month and a year, as in CLZ24


def names_a_future(symbol: str) -> bool:
    return bool(_NAME.search(symbol))


def shared_root(symbols: Iterable[str]) -> str | None:
    """CL, if these are all contracts such as CLZ24 and CLF25."""
    roots = {contract and contract[1] for contract in map(_CONTRACT.fullmatch, symbols)}
    return roots.pop() if len(roots) == 1 else None
