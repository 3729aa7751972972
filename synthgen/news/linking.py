"""Which companies a text names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from synthgen.news.names import (
    CAPITALS,
    COMMON,
    DOUBTFUL,
    FAMOUS,
    LEGAL,
    PERSONAL,
    TOKEN,
    TRADES,
    fold,
    full_names,
    key_words,
    short_names,
)
from synthgen.news.text import is_title_case, word_set

if TYPE_CHECKING:
    import pandas as pd

_MARKED_TICKER = re.compile(  # $F, NYSE: F, (F) but not Form 8 (DD), F.N
    r"\$([A-Za-z][A-Za-z.]{0,9})(?<!\.)|\b(?:NYSE|NASDAQ|Nasdaq|AMEX): ?([A-Z.]{1,10})(?<!\.)"
    r"|(?:(?<!\w)(?<!\d )|(?=.[A-Z.]{3}))\(([A-Z.]{1,10})\)|(?<![\w.])([A-Z]{1,5})\.(?:N|O|OQ)\b(?!\.)"
)
_OTHER_SENSE = re.compile(
    r"""(?:nasdaq|msci)\b(?!'s|\ (?:inc|omx|ceo|profit)) | dow\b(?!\ (?:inc|ceo|profit|says|announces|reports))
    | (?<=big\ )apple | (?<=eagle\ )ford | (?<=brazilian\ )amazon | (?<=niger\ )delta
    | merck\ kgaa | target\ (?:price|date|rate|range|of|for)\b
    | visa\ (?:rules?|waiver|ban\b|appl|polic|restrict|free|prog) | gap\ (?:between|in)\b | block\ (?:trade|sale)\b
    | apple\ (?:pie|juice|harvest|orchard|grower|crop|cider|tree|daily) | delta\ (?:variant|region|militant)
    | amazon\ (?:rain|forest|river|jungle|basin|defor|tribe|dam\b|region|oil) | next\ (?:week|year|month|step)
    | total\ (?:of|\w+\ (?:rose|fell))\b | southern\ [a-z]+[^s\W]\b""",
    re.IGNORECASE | re.VERBOSE,
)
_SHORT_TICKERS = word_set("GE GM EA BP")  # other pairs of capitals are too often something else
_PLACES = word_set("university foundation county river lake college museum")
_BREAK = re.compile("[,;:]")


class _Name(NamedTuple):
    symbols: tuple[str, ...]
    words: int
    ordinary: bool  # it may be a common word, so it needs its capital letter


class Linker:
    """Finds names, short names, aliases and tickers. A text's links never depend on other texts."""

    def __init__(self, companies: "pd.DataFrame") -> None:
        """`companies` has `symbol`, and may have `name` and `aliases` (with `;` between them)."""
        rows = companies.reindex(columns=["symbol", "name", "aliases"]).astype(object).fillna("").to_numpy().tolist()
        self._tickers = {symbol.upper().replace("-", "."): symbol for symbol, _, _ in rows}
        self._names = _gather(rows)
        self._starts = {key[:length] for key in self._names for length in range(1, len(key) + 1)}

    def link(self, text: str) -> list[str]:
        """The symbols of a cleaned text."""
        marked = (self._tickers.get("".join(groups).upper()) for groups in _MARKED_TICKER.findall(text))
        return list(dict.fromkeys([*self._named(text), *filter(None, marked)]))

    def _named(self, text: str) -> Iterator[str]:
        tokens = list(TOKEN.finditer(text))
        keys, shouted, at = [fold(token[0]) for token in tokens], text.isupper(), 0
        while at < len(tokens):
            word = tokens[at][0]
            for stop, name in reversed(list(self._names_from(keys, at))):
                if _is_name(text, tokens, at, stop, name):
                    yield from name.symbols
                    at = stop
                    break
            else:
                is_long = len(word) > 2 + shouted or word in _SHORT_TICKERS
                is_ticker = is_long and word in self._tickers and word not in CAPITALS and not word.isdigit()
                if is_ticker and not _OTHER_SENSE.match(text, tokens[at].start()):
                    yield self._tickers[word]
                at += 1

    def _names_from(self, keys: list[str], at: int) -> Iterator[tuple[int, _Name]]:
        """Blanks and hyphens do not count, so that Wal-Mart is Walmart."""
        key = ""
        for stop in range(at + 1, len(keys) + 1):
            key += keys[stop - 1]
            if key not in self._starts:
                return
            if key in self._names:
                yield stop, self._names[key]


def _is_name(text: str, tokens: list[re.Match[str]], at: int, stop: int, name: _Name) -> bool:
    first, last = tokens[at][0], tokens[stop - 1][0]
    if stop - at > 1:
        if _BREAK.search(text, tokens[at].end(), tokens[stop - 1].start()):  # "Citi, Bank of America" is no Citibank
            return False
        proper = not first.islower() and (not last.islower() or last in ("s", "com", "on") or last in LEGAL)
        return proper or (not name.ordinary and stop - at == name.words)
    if (name.ordinary and first.islower()) or _OTHER_SENSE.match(text, tokens[at].start()):
        return False
    before, after = _next_to(text, tokens, at, -1), _next_to(text, tokens, at, 1)
    if before.lower() in PERSONAL or (after.istitle() and after.lower() in _PLACES):
        return False
    if first.lower() not in DOUBTFUL:
        return True
    if before in ("a", "the", "s") or (before[:1].isupper() and not before.endswith(("er", "s"))):
        return False  # Boston Marathon and the Fed's Williams, but not Insurer Travelers or Fitch Affirms Target
    return not (at and after[:1].isupper() and is_title_case(text))  # Management of Carrier Ethernet


def _next_to(text: str, tokens: list[re.Match[str]], at: int, step: int) -> str:
    """The word before or after, if only a blank lies between."""
    if not 0 <= at + step < len(tokens):
        return ""
    left, right = (tokens[at], tokens[at + 1]) if step > 0 else (tokens[at - 1], tokens[at])
    return tokens[at + step][0] if text[left.end() : right.start()] == " " else ""


def _gather(rows: Iterable[list[str]]) -> dict[str, _Name]:
    """Full names and aliases, and those short names that fit one company alone."""
    names: dict[str, _Name] = {}
    guesses: dict[str, dict[str, str]] = defaultdict(dict)  # each symbol's company
    plain_words = FAMOUS | DOUBTFUL | COMMON | TRADES | LEGAL
    for symbol, listed, aliases in rows:
        full = list(full_names(listed)) if listed != symbol or len(symbol) > 2 else [()]
        for parts in filter(None, [*full, *map(key_words, aliases.split(";"))]):
            key = "".join(parts)
            ordinary = len(key) < 4 or key.upper() in CAPITALS or plain_words.issuperset(parts)
            names[key] = _Name((*names[key].symbols, symbol) if key in names else (symbol,), len(parts), ordinary)
        for parts in short_names(listed) if full[-1] else ():
            guesses["".join(parts)][symbol] = "".join(full[-1])
    for key, owners in guesses.items():
        parent = min(owners, key=len)  # as GE is to GEV and GEHC
        if len(set(owners.values())) == 1:
            names.setdefault(key, _Name(tuple(owners), 1, True))
        elif all(symbol.startswith(parent) for symbol in owners):
            names.setdefault(key, _Name((parent,), 1, True))
    return names
