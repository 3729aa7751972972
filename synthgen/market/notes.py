"""The record of what was repaired, assumed or left out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter


class Notes:
    """Gathers like events into one line each, so that a thousand files still make a few lines."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._subjects: dict[str, dict[str, None]] = defaultdict(dict)

    def say(self, what: str, *subjects: str) -> None:
        self._subjects[what].update(dict.fromkeys(subjects))

    def count(self, what: str, count: int, *subjects: str) -> None:
        if count:
            self._counts[what] += int(count)
            self.say(what, *subjects)

    def count_each(self, what: str, counts: Iterable[int], subjects: Sequence[str]) -> None:
        for count, subject in sorted(
            filter(itemgetter(0), zip(counts, subjects, strict=True)), key=lambda pair: -pair[0]
        ):
            self.count(what, count, subject)

    def add(self, other: "Notes") -> None:
        """A count with no subjects is of the whole market, so it is not added up."""
        for what, subjects in other._subjects.items():
            self._counts[what] = other._counts[what] + (self._counts[what] if subjects else 0)
            self.say(what, *subjects)

    def lines(self) -> tuple[str, ...]:
        return tuple(
            what + (f": {self._counts[what]:,}" if self._counts[what] else "") + (f" ({some(who)})" if who else "")
            for what, who in self._subjects.items()
        )


def some(names: Iterable[str], shown: int = 4) -> str:
    """The first few names. Control characters are spelled out, so that none reaches a terminal."""
    names = [name if name.isprintable() else repr(name) for name in names]
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")
