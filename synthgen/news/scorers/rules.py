"""The default scorer: a lexicon, and rules for what moves which way. A narrower loss is good news."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from synthgen.news.scorers.lexicon import LEXICON, Part
from synthgen.news.text import words

REACH = 12  # words between a move and what it moves
SIDE_REMARK = 0.4  # the weight of a cause or a concession, against the main clause's 1
BUT = 1.5  # the weight of what follows a "but"
_STARTS = {phrase[0] for phrase in LEXICON}
_BREAKS = {";", ":", "!", "?", "but", "while", "whereas", "however", "yet"}
_ASIDES = {"despite", "although", "though", "amid", "after", "as", "due", "because"}
_JOINS = {",", "and", "."}
_QUANTITIES = (Part.ASSET, Part.BURDEN)
_MOVES = {phrase[0] for phrase, (part, _) in LEXICON.items() if part is Part.MOVE}
_LEADING = re.compile(r".*(?:er|est|ing)|record|high|low|less")  # moves that come before their noun
_TRANSITIVE = re.compile(r"(?:ease|raise|boost|lift|cut|trim|slash|reduce|lower|pare|curb)s?")  # take an object
_TROUBLES = {"lawsuit", "probe", "investigation", "suit", "ban", "recall", "fine", "fines", "penalty", "crisis", "woes"}
_IDIOMS = re.compile(  # in which a word of the lexicon does not have its usual sense
    r"""\b(?:(?:set|make|made|making|take|sign|start|team|line|wrap|follow|shake|tie|back|open|step|gear|give|turn|break)
        (?:s|ed|ting)?[ -](?:up|down) | up\ to | (?:high|low)-\w+ | as\ well\ as | such\ as | not\ only | best\ buy
      | no\.\ ?\d | (?:per|a)\ share | in\ order\ to | as\ a\ result | stock\ exchange | share\ capital
      | (?:after|before)\ tax\w* | record\ date | of\ record | (?:one\ of\ the|'s)\ biggest
      | decline[ds]?\ (?:to\ )?comment | high\ (?:court|street) | added(?=\ ?\.|\ that)
      | (?<=shut\ )down | (?<=shuts\ )down)\b""",
    re.VERBOSE,
)
_SWING = re.compile(r"\b(?:swing|swung|slip|slid|fall|fell|sink|sank|turn|return|plunge|back)\w* (?:back )?(?:in)?to "
                    r"(?:[\w-]+ ){0,3}?(profit|loss)\b")  # fmt: skip
_EXPECTED = r"(?:wall st\w* |analysts?'? |market )?(?:expect\w+|estimat\w+|forecasts?|consensus|views?|street)\b"
_EXPECTATIONS = [  # what was expected is a yardstick, not a quantity that moves
    (re.compile(rf"\b(?:fall|fell|drop|declin|slip|dip)\w* less than {_EXPECTED}"), "beats"),
    (re.compile(rf"\b(?:rise|rose|grow|grew|increas|climb)\w* less than {_EXPECTED}"), "misses"),
    (re.compile(rf"\b(?:above|ahead of(?! expected)) {_EXPECTED}"), "beats"),
    (re.compile(rf"\bbelow {_EXPECTED}"), "misses"),
    (re.compile(rf"[ -]than[ -]{_EXPECTED}"), ""),
]
_BASELINE = re.compile(  # what the new figure is set against
    r"\b(?:compared (?:to|with)|versus|vs|against|from) (?:\S+ ){0,4}?(?:loss|profit|negative)\b(?! (?:warn|fall|rise))"
)
_COMPARISON = re.compile(r"\b(?:compared (?:to|with)|versus|vs|against|from)\b")
_AMOUNT = re.compile(
    r"(?P<sign>negative |(?<![\w-])-)?(?P<currency>(?:[$€£¥]|\b(?:eur|usd|gbp|sek)) ?)?(?P<minus>-)?"
    r"(?<![\d,.])(?P<digits>\d[\d,]{0,20}(?:\.\d{1,9})?)"
    r" ?(?P<unit>(?:m|mn|mln|million|bn|bln|billion|pct|percent|cents|euros?)\b|%)?(?(currency)|(?(unit)|(?!)))"
)
_UNITS = {"m": 1e6, "b": 1e9, "c": 0.01}


class _Cue(NamedTuple):
    at: int
    phrase: int  # counts the commas and "and"s before it
    word: str
    part: Part
    tone: float


class RuleScorer:
    def score(self, texts: Sequence[str]) -> np.ndarray:
        return np.tanh(0.6 * np.array([_tone(text) for text in texts], float))


def _tone(text: str) -> float:
    text = _SWING.sub(r"swings to \1", _IDIOMS.sub(" ", text.lower()))
    for pattern, plain in _EXPECTATIONS:
        text = pattern.sub(plain, text)
    clauses = [(weight, list(_cues(clause))) for weight, clause in _clauses(words(_BASELINE.sub(" ", text)))]
    if not any(cue.part is Part.MOVE for _, cues in clauses for cue in cues) and (change := _compared(text)):
        return change
    tones = [(weight, _clause_tone(cues)) for weight, cues in clauses]
    has_main = any(tone and weight >= 1 for weight, tone in tones)
    return sum(tone * (weight if has_main else 1) for weight, tone in tones)


def _clauses(tokens: list[str]) -> Iterator[tuple[float, list[str]]]:
    weight, start = 1.0, 0
    for at, word in enumerate(tokens):
        is_cause = word == "on" and any(earlier in _MOVES for earlier in tokens[max(start, at - 4) : at])
        if word in _BREAKS or word in _ASIDES or is_cause:
            yield weight, tokens[start:at]
            weight, start = BUT if word == "but" else 1.0 if word in _BREAKS else SIDE_REMARK, at + 1
    yield weight, tokens[start:]


def _cues(tokens: list[str]) -> Iterator[_Cue]:
    at = phrase = 0
    while at < len(tokens):
        phrase, length = phrase + (tokens[at] in _JOINS), 1
        for size in (3, 2, 1) if tokens[at] in _STARTS else ():
            if entry := LEXICON.get(found := tuple(tokens[at : at + size])):
                yield _Cue(at, phrase, " ".join(found), *entry)
                length = len(found)
                break
        at += length


def _clause_tone(cues: list[_Cue]) -> float:
    tones: dict[_Cue, float] = {}
    spent: set[_Cue] = set()  # what another cue has already spoken for
    for cue in cues:
        if cue.part is Part.MOVE:
            moved = _moved(cue, cues)
            tones[cue] = cue.tone * (np.sign(moved.tone) if moved else 0.6)
            spent.update([moved] if moved else [])
        elif cue.part is Part.VERDICT:
            tones[cue] = cue.tone
            if cue.tone == 1:  # "loss beats estimates" is about the beating
                spent.update(other for other in cues if other.part is Part.BURDEN and abs(other.at - cue.at) <= 3)
    for cue in cues:
        if cue.part is Part.BURDEN and cue not in spent and not any(c.word == cue.word for c in spent):
            tones[cue] = -0.7 if cue.word.startswith(("loss", "lay", "job", "write", "default", "redund")) else -0.2
        elif cue.word == "profit" and not tones:
            tones[cue] = 0.3
    for cue in cues:
        for later in (other for other in tones if 0 < other.at - cue.at <= 4 and other.phrase == cue.phrase):
            if cue.part is Part.DENIAL or (cue.part is Part.END and tones[later] < 0):
                tones[later] *= -0.7
    if not tones and any(cue.word.startswith(("fail", "unable")) for cue in cues):  # "fails to meet its goal"
        return -1
    return sum(tone for cue, tone in tones.items() if cue not in spent)


def _moved(move: _Cue, cues: list[_Cue]) -> _Cue | None:
    """What a move applies to: the quantity or trouble just after it, or else the nearest before it."""

    def distance(cue: _Cue) -> float:
        gap = cue.at - move.at
        apart = 6 * abs(cue.phrase - move.phrase)
        if gap > 0 and not apart and _TRANSITIVE.fullmatch(move.word):
            return gap / 10
        if gap > 0:
            return apart + gap - (2.5 if _LEADING.fullmatch(move.word) else 0.5 if gap < 3 else -2)
        return apart - gap / 2

    near = [
        cue
        for cue in cues
        if (cue.part in _QUANTITIES and abs(cue.at - move.at) <= REACH)
        or (cue.part is Part.VERDICT and cue.word in _TROUBLES and abs(cue.at - move.at) <= 3)
    ]
    nearest = min(near, key=distance, default=None)
    # In "loss forecast", "cost growth" and "cuts loss outlook", the burden decides.
    burdens = (cue for cue in near if nearest and cue.part is Part.BURDEN and abs(cue.at - nearest.at) == 1)
    return next(burdens, nearest)


def _compared(text: str) -> float:
    """The tone of "profit was 5 mln, against 3 mln" or "a loss, against a profit". Zero where there is no such pair."""
    sides = _COMPARISON.split(text, maxsplit=1)
    if len(sides) < 2:
        return 0
    kinds = [[cue for cue in _cues(words(side)) if cue.part in _QUANTITIES] for side in sides]
    if not kinds[0]:
        return 0
    now = min(cue.tone for cue in kinds[0])
    then = min((cue.tone for cue in kinds[1]), default=now)
    if now != then and any(cue.word == "loss" for cue in kinds[0] + kinds[1]):
        return now
    new, old = map(_amount, sides)
    return 0 if new is None or old is None else now * np.sign(new - old)


def _amount(text: str) -> float | None:
    """The first sum of money or percentage."""
    if not (found := _AMOUNT.search(text)):
        return None
    size = float(found["digits"].replace(",", "")) * _UNITS.get((found["unit"] or " ")[0], 1)
    return -size if found["sign"] or found["minus"] else size
