"""Numbers as people write them: either decimal mark, thousands, currencies and sizes such as 3,31B."""

import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from synthgen.errors import SynthgenError

SIZES = {
    **dict.fromkeys(["k", "tsd", "mil", "тыс", "千"], 1e3),
    **dict.fromkeys(["m", "mm", "mn", "mi", "mio", "mln", "млн"], 1e6),
    **dict.fromkeys(["b", "bn", "bi", "md", "mrd", "mld", "млрд"], 1e9),
    **{"t": 1e12, "万": 1e4, "萬": 1e4, "만": 1e4, "亿": 1e8, "億": 1e8, "억": 1e8, "lakh": 1e5, "cr": 1e7},
}
_BLANKS = "[\\s\xa0\u202f\u2009'\u2019]"
_BLANK = re.compile(_BLANKS)
_REMARKS = r"^#.*|^.*(?i:divid|split).*"  # as in #DIV/0! or 0.24 Dividend
_PARTS = r"^(?P<before>[^\d.,]*(?:[A-Za-z]\.)?)(?P<digits>[.,]?\d[\d.,]*)(?P<power>(?:[eE][-+]?\d+)?)(?P<after>[^\d]*)$"
_NUMBER = re.compile(r"[-+−(]*(?:[A-Z]{3}|[A-Z]{0,2}[^\w.,])?[-−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\D{0,4}")


def is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string(), pa.string_view())


def looks_like_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_BLANK.sub("", cell)))


def _valid(mark: str) -> str:
    """Digits with this decimal mark, and the other mark between thousands or Indian lakhs."""
    point, group = ("\\.", ",") if mark == "." else (",", "\\.")
    return rf"^(\d*|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})({point}\d*)?$"


def decimal_mark(prices: list[str], others: list[str], delimiter: str | None) -> str:
    """The mark that cells of the price columns, or else of the rest of the table, allow."""
    doubtful = []
    for cells in (prices, others):
        parts = [re.match(_PARTS, _BLANK.sub("", cell)) for cell in cells if looks_like_number(cell)]
        digits = [part["digits"] for part in parts if part and not part["power"]]
        allowed = {mark: sum(map(bool, map(re.compile(_valid(mark)).match, digits))) for mark in ".,"}
        if allowed["."] != allowed[","]:
            return max(allowed, key=allowed.__getitem__)
        doubtful += [number for number in digits if re.fullmatch(r"\d+[.,]\d{3}|\d{4,}", number)]
    marked = [number for number in doubtful if not number.isdigit()]
    commas, dots = (any(mark in number for number in marked) for mark in ",.")
    if not commas and (not dots or delimiter != ";"):
        return "."
    if commas != dots and len(marked) < len(doubtful) and any(re.search(r"\d[.,]\d", cell) for cell in prices):
        return "," if commas else "."  # thousands elsewhere in the table go unmarked
    raise SynthgenError(
        f"{marked[0]!r} may have a decimal mark or a thousands mark, and no other number tells. "
        "Pass --decimal . or --decimal ,"
    )


def to_numbers(column: pa.ChunkedArray, mark: str, name: str) -> pa.ChunkedArray:
    """Numbers, with null for a cell that holds no digit, such as N/A or a dash."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    column = column.cast(pa.string())
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.float64())
    if pc.any(fraction := pc.match_substring_regex(column, r"^\d+('\d\d?|-\d{1,3})[+s]?$")).as_py():
        raise SynthgenError(
            f"{column.filter(fraction)[0].as_py()!r} in column {name!r} may be in eighths or in 32nds. "
            "Export the prices as decimals."
        )
    text = pc.replace_substring_regex(pc.utf8_normalize(column, "NFKC"), f"{_REMARKS}|{_BLANKS}", "")
    parts = pc.extract_regex(text, _PARTS)
    before, digits, power, after = (pc.struct_field(parts, part) for part in ("before", "digits", "power", "after"))
    scientific = pc.and_(pc.not_equal(power, ""), pc.match_substring_regex(digits, r"^\d*[.,]?\d*$"))
    valid = pc.or_(scientific, pc.match_substring_regex(digits, _valid(mark))).fill_null(False)
    wrong = pc.and_not(has_digit(text), valid)
    if pc.any(wrong).as_py():
        raise SynthgenError(
            f"{column.filter(wrong)[0].as_py()!r} in column {name!r} is not a number with the decimal mark {mark!r}. "
            "Mend that cell, or pass the right mark to --decimal."
        )
    ungrouped = pc.if_else(scientific, digits, pc.replace_substring(digits, "," if mark == "." else ".", ""))
    size = pc.binary_join_element_wise(pc.replace_substring(ungrouped, ",", "."), power, "").cast(pa.float64())
    suffix = pc.utf8_lower(pc.replace_substring_regex(after, r"[^\pL]", ""))
    scale = (
        pa.array(SIZES.values()).take(pc.index_in(suffix, pc.utf8_normalize(pa.array(SIZES), "NFKC"))).fill_null(1.0)
    )
    negative = pc.or_(pc.match_substring_regex(before, "[-−–(]"), pc.equal(after, "-"))
    size = pc.if_else(pc.equal(scale, 1.0), size, pc.round(pc.multiply(size, scale), 6))
    return pc.if_else(negative, pc.negate(size), size)


def has_digit(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.match_substring_regex(text, r"\d").fill_null(False)
