"""A headline without the marks of the wire that carried it."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from synthgen.progress import Progress

LONGEST = 2_000  # characters read of one text
BATCH = 4_096  # texts between reports of progress
Result = TypeVar("Result")

_TAGS = re.compile(
    r"""^(?:(?:UPDATE|UDPATE|WRAPUP|TOPWRAP|CORRECTED|REFILE)\s?\d+\s?[-:]\s?
      | (?:(?i:brief|rpt|refile|corrected|correction|exclusive|analysis|preview|factbox|timeline|insight|interview
              |airshow|scenarios|breaking|update|table|text|moves|deals|feature|column|buzz|ifr|video|market\ pulse
              |new\ issue|dealtalk|breakingviews|research\ alert|instant\ view|special\ report|stocks\ news\ \w+
              |on\ the\ move|(?:before|after)\ the\ bell|press\ digest|chronology)
          |[A-Z.]+\ (?:STOCKS(?:\ SNAPSHOT)?|PRESS|MARKETS|CREDIT|SUMMIT|VIEW)|REG|FOREX|TREASURIES|NEWSMAKER|[A-Z]*SHOW
          )(?:\ \d+)?(?:\s?:|\s-|--?(?![a-z]{2}))\s?)+""",
    re.VERBOSE,
)
_NOISE = re.compile(r"https?://\S+|</?[a-z][^<>]{0,200}>|(?<=&[A-Z]);")
_MARKS = str.maketrans({"\u2019": "'", "\u2018": "'", "\u201c": '"', "\u201d": '"', "\u2013": "-", "\u2014": " - "})
_PLAIN_WORD = re.compile(r"(?<!\S)(?!(?:and|but|for|from|into|over|per|the|via|with)\b)[a-z]{3}")
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+(?:'t)?|[%;:,.!?]")


def clean(text: str | None) -> str:
    """One line of plain text, less tags such as `UPDATE 2-`, links and markup."""
    text = html.unescape((text or "")[:LONGEST])
    text = _NOISE.sub("", unicodedata.normalize("NFKC", text).translate(_MARKS))
    return _TAGS.sub("", " ".join(text.split()))


def words(text: str) -> list[str]:
    """Words in lower case, numbers and punctuation."""
    return _WORD.findall(text.lower())


def is_title_case(text: str) -> bool:
    """Whether every word that a title would capitalise has a capital, which then tells nothing of names."""
    return not _PLAIN_WORD.search(text)


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def once_each(
    work: Callable[[list[str]], Iterable[Result]],
    texts: Sequence[str],
    progress: Progress | None = None,
    stage: str = "",
) -> list[Result]:
    """A result for every text, with the work done once for those that repeat."""
    distinct = list(dict.fromkeys(texts))
    results: dict[str, Result] = {}
    for start in range(0, len(distinct), BATCH):
        batch = distinct[start : start + BATCH]
        results.update(zip(batch, work(batch), strict=True))
        if progress:
            progress(stage, len(results), len(distinct))
    return [results[text] for text in texts]
