"""The English parser and dictionaries, which are installed apart from the `news` extra."""

from collections import Counter
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from synthgen.errors import SynthgenError, needs

if TYPE_CHECKING:
    from nltk.corpus.reader import WordNetCorpusReader
    from spacy.language import Language

PARSER = "en_core_web_sm"
CORPORA = ("wordnet", "verbnet")
BUSINESS_CLASSES = ("calibratable_cos", "give-", "obtain-", "say-")  # what "fall" or "report" means in market news


def check_language() -> None:
    """Refuses, with the commands that install what is missing."""
    with needs("news"):
        import nltk.corpus
        import spacy  # noqa: F401
    commands = [] if find_spec(PARSER) else [f"python -m spacy download {PARSER}"]
    try:
        _wordnet()
        nltk.corpus.verbnet.ensure_loaded()
    except LookupError:
        commands.append(f"python -m nltk.downloader {' '.join(CORPORA)}")
    if commands:
        raise SynthgenError(f"Events need English language data that is not installed. Run: {' && '.join(commands)}")


@cache
def parser() -> "Language":
    check_language()
    import spacy

    return spacy.load(PARSER, exclude=["ner", "lemmatizer", "senter"])


@cache
def lemma(word: str, part: str) -> str | None:
    """WordNet's commonest base form of a lower-case word as a noun ("n") or verb ("v"); None if it is no such word."""
    forms = _wordnet()._morphy(word, part)
    return max(forms, key=lambda form: (_uses(form, part), form != word), default=None)


@cache
def verb_share(word: str) -> float:
    """How often this spelling is a verb rather than a noun, by WordNet's counts."""
    verb, noun = lemma(word, "v"), lemma(word, "n")
    as_verb, as_noun = (1 + _uses(base, part) if base else 0 for base, part in ((verb, "v"), (noun, "n")))
    return as_verb / (as_verb + as_noun) if as_verb else 0


@cache
def verb_class(verb: str) -> str:
    """The VerbNet class of a base form's business sense or commonest sense; the verb itself if VerbNet lacks that."""
    from nltk.corpus import verbnet

    senses = [sense.key().removesuffix("::") for sense in _wordnet().lemmas(verb, "v")[:2]]
    usual = [name for name in verbnet.classids(lemma=verb) if name.startswith(BUSINESS_CLASSES)]
    classes = sorted(usual) + [name for sense in senses for name in verbnet.classids(wordnetid=sense)]
    return "-".join(classes[0].split("-")[:2]) if classes else verb


def is_common(word: str) -> bool:
    """Whether WordNet has met this as an ordinary verb or noun."""
    return any(_uses(base, part) > 2 for part in "vn" if (base := lemma(word, part)))


def _uses(base: str, part: str) -> int:
    return _tag_counts()[f"{base}%{1 if part == 'n' else 2}"]


@cache
def _tag_counts() -> Counter[str]:
    """By the start of a sense's key, such as "cut%2". Read whole, since NLTK searches the file anew for each sense."""
    counts = Counter[str]()
    for line in _wordnet().raw("index.sense").splitlines():
        if not line.endswith(" 0"):
            counts[line.partition(":")[0]] += int(line.rpartition(" ")[2])
    return counts


@cache
def _wordnet() -> "WordNetCorpusReader":
    from nltk.corpus import LazyCorpusLoader
    from nltk.corpus.reader import WordNetCorpusReader

    class English(WordNetCorpusReader):
        def map_wn(self, version: str = "") -> None:
            """Only other languages need this map, which takes most of the time to load."""

    reader = LazyCorpusLoader("wordnet", English, omw_reader=False)
    reader.ensure_loaded()
    return reader
