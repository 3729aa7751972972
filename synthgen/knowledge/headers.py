"""What a table's headers say: the role of each column, and the size of its unit."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from synthgen.errors import SynthgenError
from synthgen.market.files.numbers import SIZES
from synthgen.market.files.sheets import Sheet
from synthgen.market.files.vocabulary import plain

Vocabulary: TypeAlias = Mapping[str, str]  # for each role, the names that it goes by, the surest first
LONGEST_NAME = 200
_UNITS = {word: size for word, size in SIZES.items() if word not in ("t", "mil")} | {
    **dict.fromkeys(["000", "000s", "thousand", "thousands", "teur"], 1e3),
    **dict.fromkeys(["million", "millions", "musd", "meur"], 1e6),
    **dict.fromkeys(["billion", "billions"], 1e9),
}
_ASIDES = {*_UNITS, "in", "usd", "eur", "gbp", "jpy", "chf", "cny", "inr", "cad", "aud"}  # may follow a name


def find_roles(names: Sequence[str], words: Vocabulary, **known: int) -> dict[str, int]:
    """The column of each role. Case, punctuation and units do not count, and no column has two roles."""
    keys = [(plain(name[:LONGEST_NAME]), split_name(name)[0]) if "%" not in name else () for name in names]
    for role, spellings in words.items():
        fitting = (column for word in spellings.split() for column, key in enumerate(keys) if word in key)
        if (column := next((column for column in fitting if column not in known.values()), None)) is not None:
            known[role] = column
    return known


def split_name(name: str) -> tuple[str, float | None]:
    """A header without its brackets, currency and size, and that size: revenue and 1e6 for revenue_usd_m."""
    stem, *bracketed = re.split(r"(?<=.)[(\[]", name[:LONGEST_NAME].casefold(), maxsplit=1)
    words, asides = re.findall(r"[^\W_]+", stem), re.findall(r"[^\W_]+", "".join(bracketed))
    while len(words) > 1 and words[-1] in _ASIDES:
        asides.append(words.pop())
    return plain("".join(words)), next((_UNITS[word] for word in asides if word in _UNITS), None)


def lacking(sheet: Sheet, *roles: str) -> SynthgenError:
    names = ", ".join(filter(None, sheet.header.names[:8])) or "none that is named"
    return SynthgenError(
        f"{sheet.origin} has no column for {' or '.join(roles)} (it has {names:.120}). Name one {roles[0]}."
    )
