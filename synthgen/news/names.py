"""The names by which a company appears in the news."""

import re
import unicodedata
from collections.abc import Iterator

from synthgen.news.text import word_set

LEGAL = word_set("""the inc incorporated corp corporation co cos company companies ltd limited plc llc lp ag se sa nv
    spa ab asa oyj oy kgaa gmbh adr class cl a b c com common stock new holding holdings group and &""")
# What a company does: headlines leave these out.
TRADES = word_set("""aerospace air airlines airways automotive bancorp bancshares bank beauty beverage brands capital
    chemical chemicals communications devices electric electronics energy enterprise enterprises entertainment
    financial foods global health healthcare hotels industries instruments insurance interactive international intl
    laboratories labs lines management markets materials media mining motor motors networks oil partners petroleum
    pharmaceutical pharmaceuticals platforms products properties realty resorts resources restaurants sciences
    semiconductor semiconductors services software solutions stores systems technologies technology therapeutics trust
    us wholesale wireless worldwide""")
# Ordinary words that may well be a whole name. With a capital, the first are nearly always the company.
FAMOUS = word_set("alphabet amazon apple caterpillar chevron dell ford oracle prudential shell visa")
DOUBTFUL = word_set("""align apache apollo arch ares ball block booking cadence carnival carrier charter coach coherent
    continental corning cooper crown delta discover discovery dominion dover dow duke flex fox gap globe hartford
    marathon meta micron monster mosaic next orange paramount progressive rockwell sage snap southern southwest square
    staples tapestry target total travelers unity vertex waters williams workday zebra zoom""")
# Before a surname.
PERSONAL = word_set("""mr mrs ms dr pm mayor minister senator governor andrew anna betty brian charles chris christopher
    daniel david edward elizabeth eric george gerald greg harrison harry henry jack james jane jeff jennifer jim joe
    john joseph kevin laura lisa mary matt matthew michael mike paul peter richard rob robert sarah scott stephen
    steve susan thomas tim tom tony william""")
# Words, places and given names that begin many names, and are none by themselves.
COMMON = word_set("""advanced alexandria alliance allied america american analog applied archer arthur asia atlantic
    australian auto automatic avery baker banco bed best better big bio black blue boston british brown builders buy
    california camden canada canadian cardinal center central charles china church cincinnati citizens city clean
    comfort commerce commonwealth community consolidated constellation consumer core credit crowd data desk deutsche
    devon diamond digital direct dollar dr dynamics east eastern edison edwards electronic equity essex euro european
    everest expand express extra fair family fast federal fidelity fifth first foot franklin frontier gen general
    genuine gold golden good grand great green hain harris henry home hong host huntington illinois imperial income
    india indian industrial intercontinental intuitive invitation iron jack james japan john johnson kansas key korea
    las legal level liberty life lincoln live london main marine marsh martin medical michael micro mid monolithic
    morgan mountain nation national natural news nordic norfolk north northern norwegian ocean office old on one open
    pacific packaging palo paper parker parts payments peoples philip phillips pinnacle pioneer power premier prime
    principal procter public pure quest ralph range raymond real red regency regions reliance republic rio robert rock
    ross royal san scripps sea sealed security service shanghai silver simon smart smith solar south space standard
    stanley star state steel storage street sun super supply swiss take tech texas time tokyo toronto tractor trade
    tyler under union united universal urban valley vegas virgin walt warner waste water wells west western white whole
    willis world""")
# Words that are in capitals for another reason than being a ticker.
CAPITALS = word_set("""ADP AI AIR ALL AND ANY APP ARE ATM BALL BBC BIG BOE BOJ BUY CAN CAR CASH CAT CDS CEO CFO CMS COIN
    COO COP COST CPI CRM DASH DAY DNA DOC DOE DOJ DOW EAT ECB ECHO EPA EPS ETF FAA FANG FAST FBI FCC FDA FED FIX FOR FOX
    FTC FUN GAS GDP GEN GOLD GOOD HAS HOOD ICE IMF IPO IRS JOB KEY LIFE LITE LNG LOVE LOW LUV MAN MAR MAS MET NET NEW
    NEXT NOW OIL ONE OPEN OUT PAY PEG PLAY PMI PSA REAL REG RUN SBA SEC SEE TAP TECH TEL THE TOP TWO UAE UAW USA USB USD
    WELL WHO WIN YOU""")
# Brands and nicknames that no rule gives, by the start of the listed name.
NICKNAMES = {
    "alphabet": ("Google", "YouTube"),
    "americanexpress": ("AmEx",),
    "bankofamerica": ("BofA",),
    "bankofnewyork": ("BNY Mellon",),
    "citigroup": ("Citi", "Citibank"),
    "cocacola": ("Coke",),
    "deere": ("John Deere",),
    "dowinc": ("Dow Chemical",),
    "elililly": ("Lilly",),
    "geaerospace": ("General Electric",),
    "hpinc": ("Hewlett-Packard",),
    "metaplatforms": ("Facebook", "Instagram", "WhatsApp"),
    "pepsico": ("Pepsi",),
    "procter": ("Procter",),
    "waltdisney": ("Disney",),
    "charlesschwab": ("Schwab",),
}
TOKEN = re.compile(r"[^\W_\u3040-\u9fff]+|[\u3040-\u9fff&]")  # Chinese and Japanese have no blanks between words
LONGEST_NAME = 200


def fold(word: str) -> str:
    """Lower case, without accents."""
    if word.isascii():
        return "&" if (word := word.lower()) == "and" else word
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.casefold())))


def key_words(name: str) -> tuple[str, ...]:
    return tuple(map(fold, TOKEN.findall(name[:LONGEST_NAME])))


def full_names(listed: str) -> Iterator[tuple[str, ...]]:
    """The name with and without its legal form, and its nicknames."""
    listed = listed[:LONGEST_NAME]
    if turned := re.fullmatch(r"(\w+) \((?!The|Class|New)([A-Z][a-z]+)\)(.*)", listed):  # as in Lilly (Eli)
        listed = f"{turned[2]} {turned[1]}{turned[3]}"
    parts = key_words(re.sub(r"^The |\(.*?\)", "", listed))
    for start, nicknames in NICKNAMES.items():
        if "".join(parts).startswith(start):
            yield from map(key_words, nicknames)
    yield parts
    while len(parts) > 1 and parts[-1] in LEGAL:
        parts = parts[:-1]
        if parts[-1] != "&" and (len(parts) > 1 or parts[0] not in COMMON):
            yield from (*((*parts, form) for form in ("co", "corp", "inc")), parts)


def short_names(listed: str) -> Iterator[tuple[str, ...]]:
    """Guesses: Valero from Valero Energy, Goldman from Goldman Sachs, Exxon from ExxonMobil, J&J from its initials."""
    parts = list(full_names(listed))[-1]
    if len(parts) == 3 and parts[1] == "&":
        yield parts[0][0], "&", parts[2][0]
    if len(parts) > 2 and all(len(part) > 2 for part in parts[:2]) and not COMMON.issuperset(parts[:2]):
        yield parts[:2]
    while len(parts) > 2 and parts[-1] in TRADES and sum(map(len, parts[:-1])) > 3:
        yield (parts := parts[:-1])
    if re.match(r"\w{2,}['\u2019]s\b", listed):  # Domino's, but not Domino
        yield parts[:2]
        return
    joined = re.match(r"([A-Z][a-z]{4,})[A-Z][a-z]{4,}", listed)
    first = fold(joined[1]) if joined else parts[0] if parts else ""
    is_initials = re.match(r"[A-Z]{2,3} ", listed) and first.upper() not in CAPITALS
    if first not in COMMON | TRADES and (len(first) > 3 or is_initials):
        yield (first,)
