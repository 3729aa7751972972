import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.news.linking import Linker
from synthgen.news.text import clean

LISTED = """AAPL Apple Inc.
|GOOGL Alphabet Inc. (Class A)|GS Goldman Sachs Group|WMT Walmart|T AT&T|JNJ Johnson & Johnson
|JCI Johnson Controls|TGT Target Corporation|F Ford Motor Company|USB U.S. Bancorp|LLY Lilly (Eli)|XOM ExxonMobil
|BBY Best Buy|ALL Allstate|A Agilent Technologies|GM General Motors|GIS General Mills|MCD McDonald's|V Visa Inc.
|EL Estée Lauder Companies (The)|BRK-B Berkshire Hathaway|TSLA Tesla, Inc.|AMD Advanced Micro Devices
|MRK Merck & Co.|C Citigroup|BAC Bank of America|DOW Dow Inc.|WMB Williams Companies|DD DuPont"""
COMPANIES = pd.DataFrame([row.strip().split(" ", 1) for row in LISTED.split("|")], columns=["symbol", "name"])
LINKER = Linker(COMPANIES)


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("UPDATE 2-Apple sues Google over patents", "AAPL GOOGL"),
        ("Goldman upgrades Wal-Mart, Exxon", "GS WMT XOM"),
        ("AT&T; and J&J; raise dividends", "T JNJ"),
        ("Johnson and Johnson outbids Johnson Controls", "JNJ JCI"),
        ("Eli Lilly, Estee Lauder, McDonald\u2019s gain", "LLY EL MCD"),
        ("Target's sales lag those of Best Buy", "TGT BBY"),
        ("GM and AMD slide", "GM AMD"),
        ("FORD RECALLS ALL TRUCKS", "F"),
        ("loading up on $a, $BRK.B and tesla", "TSLA A BRK-B"),
        ("Carmaker (NYSE: F) gains", "F"),
        ("本日Teslaの株価が急落", "TSLA"),
        ("U.S. Bancorp names chief", "USB"),
        ("Citi, Bank of America back big Tesla bid", "C BAC TSLA"),
        ("Dow Chemical sues pipeline owner Williams", "DOW WMB"),
        ("Dow ends higher; Fed's Williams meets Serena Williams and Bob McDonald", ""),
        ("Form 8 (DD) for Eagle Ford well", ""),
        ("U.S. general says a visa is the best buy of all", ""),
        ("Target price for oil is raised", ""),
        ("Harrison Ford bakes apple pie", ""),
        ("Merck KGaA hires Johnson", ""),
        ("Pineapple prices rise in Oxford", ""),
    ],
)
def test_links(text, symbols):
    assert LINKER.link(clean(text)) == symbols.split()


def test_aliases_and_bare_symbols():
    linker = Linker(pd.DataFrame({"symbol": ["NEE", "XYZW"], "aliases": ["FPL; Florida Power", None]}))
    assert linker.link("Florida Power buys XYZW") == ["NEE", "XYZW"]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text(max_size=60), st.text(max_size=20))
def test_any_text_and_any_name(text, name):
    linker = Linker(pd.DataFrame({"symbol": ["TSLA", "QQQQ"], "name": ["Tesla", name]}))
    found = linker.link(clean(f"Today Tesla gains; {text}"))
    assert found[0] == "TSLA" and len(found) == len(set(found))
