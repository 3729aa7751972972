import nltk
import pytest
from nltk.corpus import LazyCorpusLoader, VerbnetCorpusReader

from synthgen.errors import SynthgenError
from synthgen.news import language
from synthgen.news.events import Event, extract_events
from synthgen.news.text import clean

pytestmark = pytest.mark.xdist_group("news")


def event(text):
    return next(extract_events([clean(text)]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("UPDATE 1-Oracle sues Google over Android", ("Oracle", "sue", "Google")),
        ("Oracle Sues Google Over Android", ("Oracle", "sue", "Google")),
        ("FORD RECALLS TRUCKS", ("FORD", "recall", "truck")),
        ("Microsoft to buy LinkedIn for $26 bln - sources", ("Microsoft", "buy", "LinkedIn")),
        ("Microsoft agrees to buy Nokia's phone business", ("Microsoft", "buy", "Nokia's phone business")),
        ("Intel profit beats estimates, shares jump", ("Intel profit", "beat", "estimate")),
        ("Ford posts loss, draws credit", ("Ford", "post", "loss")),
        ("Apple sued by Nokia over patents", ("Nokia", "sue", "Apple")),
        ("Boeing says it will cut jobs", ("Boeing", "cut", "job")),
        ("Ford won't cut jobs", ("Ford", "not cut", "job")),
        ("Instant view: Private sector adds 114,000 jobs in July", ("Private sector", "add", "114,000 job")),
        ("Bank of America to buy Countrywide", ("Bank of America", "buy", "Countrywide")),
        ("Merck says FDA approves vaccine", ("FDA", "approve", "vaccine")),
        ("Merck says profit fell", ("Merck profit", "fall", None)),
        ("McDonald's raises dividend", ("McDonald's", "raise", "dividend")),
        ("ON THE MOVE-Morgan Stanley may spin off trading unit-NYT", ("Morgan Stanley", "spin off", "trading unit")),
        ("Ford to cut up to 4,000 jobs", ("Ford", "cut", "4,000 job")),
        ("Amgen drug fails to meet goal", ("Amgen drug", "not meet", "goal")),
        ("Oracle falls as slow spending hurts business", ("Oracle", "fall", None)),
        ("Nike sales up 5 pct", ("Nike sale", "rise", "5 percent")),
    ],
)
def test_headline_grammar(text, expected):
    assert event(text)[:3] == expected


def test_like_verbs_share_a_class():
    soars, plunges, hires = (event(f"Acme {text}").action_class for text in ("stock soars", "stock plunges", "hires"))
    assert soars == plunges == "calibratable_cos-45.6" != hires


@pytest.mark.parametrize(
    "text", ["", "...", "Aktie fällt nach schwachen Zahlen", "株価が急落", pytest.param("x" * 10**6, id="long")]
)
def test_no_english_verb_is_no_event(text):
    assert event(text) == Event()


def test_missing_data_gets_the_commands(monkeypatch):
    monkeypatch.setattr(language, "PARSER", "en_absent")
    monkeypatch.setattr(nltk.data, "path", [])
    monkeypatch.setattr(nltk.corpus, "verbnet", LazyCorpusLoader("verbnet", VerbnetCorpusReader, r".*\.xml"))
    with pytest.raises(SynthgenError, match=r"spacy download en_absent && python -m nltk\.downloader wordnet verbnet"):
        language.check_language()
