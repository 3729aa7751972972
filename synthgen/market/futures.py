"""Telling a continuous future by its name."""

import re

_NAME = re.compile(r".(=F|\d!|\.[cnv]\.\d| Comdty)$|[A-Z]c\d\d?$")  # Yahoo, TradingView, Databento, Bloomberg; LSEG


def names_a_future(symbol: str) -> bool:
    return bool(_NAME.search(symbol))
