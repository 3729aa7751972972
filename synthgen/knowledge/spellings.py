"""One symbol under the spellings of different vendors."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from unicodedata import normalize

_VENUE = re.compile(r"^\w+:|[. ](US|UN|UW|UQ|O|OQ|N)( EQUITY)?$| [A-Z]{2} EQUITY$")


def respell(names: Iterable[str], symbols: Sequence[str]) -> dict[str, str]:
    """The market's symbol for each name that stands for one: BRK.B for brk-b, BRK/B, NYSE:BRK.B or BRK-B.US.

    A name with a venue counts only where none without one fits, and a name that fits several symbols stands for none.
    """
    found: dict[str, str] = {}
    names = list(dict.fromkeys(names))
    for form in (str, _uniform, _without_venue):
        free, taken = defaultdict(list), set(found.values() if form is _without_venue else ())
        for symbol in symbols:
            free[form(symbol)].append(symbol)
        for name in names:
            fitting = free.get(form(name), [])
            if name not in found and len(fitting) == 1 and fitting[0] not in taken:
                found[name] = fitting[0]
    return found


def _uniform(name: str) -> str:
    return re.sub(r"[-./_ ]+", ".", normalize("NFKC", name).upper()).strip(".").lstrip("0")  # spreadsheets drop zeros


def _without_venue(name: str) -> str:
    return _uniform(_VENUE.sub("", name.strip().upper()))
