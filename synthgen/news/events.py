"""(actor, action, object) from a headline.

A parser trained on prose takes the verb of "Ford profit beats estimates" for a noun. So the headline is first made
more like prose, and the verb is chosen by the parse and the dictionary together.
"""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from synthgen.news.language import is_common, lemma, parser, verb_class, verb_share
from synthgen.news.text import is_title_case, word_set

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

MOST_WORDS = 40  # parsed of one text
# Verbs of headlines that prose mostly knows as nouns.
HEADLINE_VERBS = word_set("""post top beat miss eye name plan ink axe ax hike up sue fine probe slump surge jump gain
    drop slip slide plunge tumble dip rally recall report forecast launch target back tap mull slash halt price
    face file sign rate downgrade upgrade boost cut delay debut order offer swing exit bid trim lift fall rise climb
    sink soar hit weigh drag end settle team partner award charge block ban vow pledge question widen narrow slow
    release issue update present host invest review resume test rule defeat sack nix unite""")
_MOVES = word_set("rise fall jump drop slip slide surge soar plunge tumble climb sink dip rally slump gain")
_NEVER_VERBS = word_set("shares stock stocks results profits bonds talks off up down net")
_DIRECTIONS = {"up": "rise", "down": "fall"}
_REPORTING = word_set("say report confirm announce")
_REFUSALS = word_set("fail refuse decline")
_HELPERS = _REFUSALS | word_set("agree plan seek aim set want expect look offer vow prepare start begin continue hope")
_PARTICLES = word_set("up down off out back")
_SOURCE = re.compile(
    r"(?:\s*[:-]\s*(?i:sources?|reports?|paper|media|filing|wsj|ft|bloomberg|cnbc)|\s-\s?\w+|(?<=[a-z]{3})-[A-Z]{2,4})$"
)
_SHORT_FORMS = {"oks": "approves", "okays": "approves", "mln": "million", "bln": "billion", "pct": "percent"}
_CLAUSE_STARTS = word_set("as after amid despite but while if because when")


class Event(NamedTuple):
    actor: str | None = None
    action: str | None = None  # the verb's base form, after "not " if it is denied
    object: str | None = None
    action_class: str | None = None  # its VerbNet class


def extract_events(texts: Sequence[str]) -> Iterator[Event]:
    """The main event of each cleaned text. One without an English verb has an empty event."""
    for doc in parser().pipe(map(_as_prose, texts), batch_size=256):
        yield _event(doc)


def _as_prose(text: str) -> str:
    parts = [word[:40] for word in _SOURCE.sub("", text).split()[:MOST_WORDS]]
    if is_title_case(" ".join(parts)):
        parts[1:] = [word.lower() if _is_ordinary(word, text.isupper()) else word for word in parts[1:]]
    return " ".join(_SHORT_FORMS.get(word.lower(), word) for word in parts)


def _is_ordinary(word: str, shouted: bool) -> bool:
    bare = word.lower().strip(",;:.")
    known = bare in parser().Defaults.stop_words or lemma(bare, "v") in HEADLINE_VERBS or is_common(bare)
    return known and (shouted or not word.isupper())


def _event(doc: "Doc") -> Event:
    for clause in _clauses(doc):
        verb, way = _main_verb(clause), next((token for token in clause[1:] if token.text in _DIRECTIONS), None)
        if verb and not (way and way.i < verb.i and not _is_particle(way)):
            return _event_at(clause, verb)
        if way:  # "Ford sales up 3 pct"
            move = _DIRECTIONS[way.text]
            before, after = doc[clause.start : way.i], doc[way.i + 1 : clause.end]
            return Event(_phrase(before, whole=True), move, _object(after), verb_class(move))
    return Event()


def _is_particle(token: "Token") -> bool:
    """As in "lays off", where the two words are one verb."""
    word, is_bound = token.nbor(-1).lower_, re.match(r"up to \W?\d", token.doc[token.i :].text)
    verb = lemma(word, "v") if token.lower_ in _PARTICLES and word not in _NEVER_VERBS and not is_bound else None
    return bool(verb and verb not in _MOVES and lemma(f"{verb}_{token.lower_}", "v"))


def _clauses(doc: "Doc") -> Iterator["Span"]:
    start = 0
    for token in doc:
        if token.text in (";", ":", "?", "!") or (token.text == "." and token.i > start + 2):
            yield doc[start : token.i]
            start = token.i + 1
    yield doc[start:]


def _main_verb(clause: "Span", least: float = 0.5) -> "Token | None":
    """The likeliest verb that has a subject before it; an earlier one wins a close call."""
    best, passed = None, 0.0
    for token in clause[1:]:
        passed += 0.8 * (token.lower_ in _CLAUSE_STARTS or token.tag_ in ("WDT", "WP"))
        passed += 0.8 * (token.text == "," and best is not None)
        if (likelihood := _verb_likelihood(token) - passed) > least:
            best, least = token, likelihood + 0.6
    return best


def _verb_likelihood(token: "Token") -> float:
    word, before = token.lower_, token.nbor(-1)
    base = lemma(word, "v") if token.is_lower and token.is_alpha and word not in _NEVER_VERBS else None
    after = token.nbor().text if token.i + 1 < len(token.doc) else ""
    if not base or "-" in (before.text, after) or token.dep_ in ("aux", "auxpass"):
        return 0
    if word.endswith("ing") and base != word:  # "Amazon expanding delivery"
        return 0.6 * (token.tag_ == "VBG" and (token.dep_ == "ROOT" or not before.is_lower))
    if (
        before.tag_ in ("DT", "PRP$", "$")
        or (before.tag_ == "POS" and not _follows_owner(token))
        or (before.tag_ == "IN" and before.lower_ != "to")
        or (after == "of" and not word.endswith("ed"))
    ):
        return 0
    inflected, is_root = base != word, token.dep_ == "ROOT"
    parsed = (token.pos_ in ("VERB", "AUX")) * (0.6 + 0.4 * is_root)
    if before.lower_ == "to" or before.tag_ == "MD":  # "Ford to cut jobs"
        return 0 if inflected else parsed + 0.4 * verb_share(word) + 0.4 * (base in HEADLINE_VERBS)
    agrees = before.tag_ != "NNS" if word.endswith("s") else inflected or before.lower_.endswith("s")
    usual = max(verb_share(word), 0.8 * (base in HEADLINE_VERBS))
    follows_name = not before.is_lower and before.is_alpha and word.endswith("s") and base in HEADLINE_VERBS
    usual += 0.7 * (follows_name and lemma(after, "v") not in _MOVES and after not in _DIRECTIONS)
    return parsed + usual * (1 if agrees else 0.4) - 0.3 * (before.tag_ == "JJ")


def _follows_owner(token: "Token") -> bool:
    """A name may end in 's, and be the subject: "Moody's cuts Ford", but not "Ford's plans worry investors"."""
    later = token.doc[token.i + 1 : token.i + 2]
    return token.i == 2 and token.text.endswith("s") and not any(one.pos_ in ("VERB", "AUX", "ADP") for one in later)


def _event_at(clause: "Span", verb: "Token") -> Event:
    doc = clause.doc
    before, after = doc[clause.start : verb.i], doc[verb.i + 1 : clause.end]
    base = lemma(verb.lower_, "v") or verb.lower_
    actor = _phrase(before, whole=True)
    denied = any(token.dep_ == "neg" or token.lower_ in ("not", "n't", "never") for token in before[-3:])
    rest = doc[verb.i : clause.end]
    if base in _HELPERS and len(after) > 1 and after[0].lower_ == "to" and lemma(after[1].lower_, "v"):
        denied ^= base in _REFUSALS
        verb, base, after = after[1], lemma(after[1].lower_, "v") or "", after[2:]  # "agrees to buy"
    elif base in _REPORTING and (said := _gerund(after) or _main_verb(rest, 0.9)):
        inner = _event_at(after, said)  # "says it will cut", "says profit fell"
        if inner.actor is None or inner.actor.lower() in ("it", "they", "he", "she"):
            return inner._replace(actor=actor)
        if actor and re.match(r"[a-z]|[QH]\d|FY", inner.actor):  # its own profit, but another's name
            return inner._replace(actor=f"{actor} {inner.actor}")
        if base == "say":
            return inner
    if len(after) and _is_particle(after[0]):
        base, after = f"{base} {after[0].lower_}", after[1:]
    target = _object(after)
    if verb.lower_ != base and verb.tag_ in ("VBN", "VBD") and len(after) and after[0].lower_ == "by":
        actor, target = target, actor  # "Apple sued by Nokia"
    return Event(
        actor,
        "not " * denied + base,
        target,
        "not " * denied + verb_class("rise" if base in _MOVES else base.replace(" ", "_")),
    )


def _gerund(span: "Span") -> "Token | None":
    """The verb of "says restoring output" or "says not seeking a loan"."""
    first = next((token for token in span if token.lower_ != "not"), None)
    return first if first and first.tag_ == "VBG" and span.doc[span.start - 1].lower_ == "says" else None


def _object(span: "Span") -> str | None:
    """A verb that ends its clause has none: "shares fall as rivals gain"."""
    return None if len(span) and span[0].lower_ in _CLAUSE_STARTS | {","} else _phrase(span)


def _phrase(span: "Span", whole: bool = False) -> str | None:
    """The first noun phrase, with common nouns in their base form. `whole` keeps lists: "Intel, AMD"."""
    kept: list[Token] = []
    for token in span:
        is_link = token.pos_ in ("ADP", "SCONJ", "AUX") or token.tag_ in ("TO", "WDT", "WP", "WRB", "RB")
        is_glued = token.i and not token.nbor(-1).whitespace_ and token.text not in ",.)"
        is_glued = is_glued or (not token.whitespace_ and token.i + 1 < span.end and token.nbor().text == "-")
        ends = (is_link and not is_glued and not (kept and token.lower_ == "of")) or (
            not whole and token.text in (",", "(", ".")
        )
        if kept and (ends or token.lower_ in ("n't", "wo", "never")):
            break
        if not ends and (kept or token.lower_ == "no" or token.tag_ not in ("DT", "PRP$", "``", "HYPH")):
            kept.append(token)
    parts = ((lemma(t.lower_, "n") if t.tag_ == "NNS" and t.is_lower else None, t) for t in kept)
    return (
        "".join((base or token.text) + token.whitespace_ for base, token in parts).replace('"', "").strip(" ,-'")
        or None
    )
