"""File names for symbols, which are users' text."""

import re
from collections.abc import Sequence
from urllib.parse import quote

LONGEST = 200
WINDOWS_DEVICE = r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)"


def file_stems(symbols: Sequence[str]) -> list[str]:
    """Distinct names that stay inside their folder on any system, and that no spreadsheet takes for a formula.

    Unsafe characters are percent-encoded. A name that would clash or be too long ends in `@` and its symbol's number.
    """
    stems, taken = [], set()
    for number, symbol in enumerate(symbols):
        stem = quote(symbol, safe="=^")
        if re.match(rf"[-.=~]|{WINDOWS_DEVICE}", stem, re.IGNORECASE):
            stem = f"%{ord(stem[0]):02X}{stem[1:]}"
        if not stem or len(stem) > LONGEST or stem.lower() in taken:
            stem = f"{stem[:LONGEST] or 'symbol'}@{number}"
        taken.add(stem.lower())
        stems.append(stem)
    return stems
