"""What columns are called, by vendor and language."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from synthgen.market.options import FIELDS

# Earlier words win where a table has several for one role. Case, accents, blanks and punctuation do not count.
_WORDS = {
    "symbol": """symbol ticker tickersymbol tradingsymbol tckrsymb tscode secid tic ric sym code stockcode
        securitycode instrument instrumentid pair stock security asset contract símbolo simbolo symbole código codneg
        ativo papel emisora kürzel sembol kod hisse mã тикер 股票代码 证券代码 代码 代碼 證券代號 コード 銘柄コード
        종목코드 issuerticker identifier isin wkn permno name nombre nome nom nazwa 名称 股票名称 銘柄名 종목명""",
    "timestamp": """timeperiodstart opentime starttime timeopen timestamp datetime date tradedate tradingdate
        tradingday traddt datadate date1 dtyyyymmdd gmttime localtime tsevent windowstart datum data fecha dato tarih
        tanggal ngày päivämäärä päivä datahora fechahora zeitstempel дата 日期 交易日期 日付 日付け 年月日 日時
        날짜 일자 ημερομηνία วันที่ تاريخ التاريخ תאריך day dt ts unix unixtime unixtimestamp epoch
        period quarter month week aika begin closetime""",
    "time": "time timeofday hour minute zeit uhrzeit hora heure ora tijd tid czas saat время 时间 時間 時刻 시간",
    "open": """open opening opn opnpric openprc prcod first eröffnung eröffnungskurs erster ouverture ouv premier
        apertura abertura openingskoers öppning öppningskurs öppen åpning åbning avaus otwarcie otwarcia otevření nyitó
        açiliş pembukaan mởcửa mở открытие открытия откр 开盘 开盘价 開盤 開盤價 開市 始値 시가 άνοιγμα ราคาเปิด افتتاح
        الافتتاح פתיחה eroeffnung openp opnprc preabe""",
    "high": """high highest hi hghpric askhi prchd max maximum hoch höchst tageshoch höchstkurs haut plushaut máximo
        máxima massimo hoog hoogste högst högsta høy høj ylin najwyższy maks maksimum yüksek enyüksek tertinggi cao
        caonhất максимум макс 最高 最高价 最高價 高 高値 고가 υψηλό สูงสุด أعلى الأعلى גבוה hgprc hiprc premax""",
    "low": """low lowest lo lwpric bidlo prcld min minimum tief tiefst tagestief tiefstkurs bas plusbas mínimo mínima
        laag laagste lägst lägsta lav alin najniższy düşük endüşük terendah thấp thấpnhất минимум мин 最低 最低价
        最低價 低 安値 저가 χαμηλό ต่ำสุด أدنى الأدنى נמוך lwprc loprc premin""",
    "close": """close closing closelast clspric prccd schluss schlusskurs clôture fermeture cierre fechamento fecho
        chiusura slot slotkoers stängning stängningskurs slutkurs sluttkurs lukkekurs päätös zamknięcie zavření záró
        kapaniş penutupan đóngcửa закрытие 收盘 收盘价 收盤 收盤價 收市 終値 종가 κλείσιμο ราคาปิด إغلاق الإغلاق סגירה
        נעילה clot zamknięcia закрытия closep clsprc preult settle settlement 结算价 trdprc1 latest utolsó
        last ltp zuletzt letzter dernier último laatste senaste siste sidste viimeisin
        ostatnio şimdi son terakhir lầncuối τελευταία ล่าสุด اخرسعر price prc kurs cours precio preço prezzo koers
        cotação fiyat harga цена 价格 현재가 שער nav netassetvalue value rate""",
    "adj_close": """adjclose adjustedclose closeadj closeadjusted adjusted adjustedclosing adj bereinigterschlusskurs
        adjschluss clôtureajustée cierreajustado fechamentoajustado chiusuraaggiustata 調整後終値 复权收盘价
        수정종가 adjustmentclose cierreajus clôtureajusté 終値調整値""",
    "volume": """volume vol totalvolume tradedvolume volumetraded sharestraded noofshares numberofshares cshtrd
        ttltrdqnty tottrdqty ttltradgvol totaltradedquantity quantity qty volumefrom basevolume realvolume stück
        stücke stuecke volumen volumi volym volum wolumen objem hacim hac quantidade khốilượng kl объём 成交量
        交易量 成交股數 总手 出来高 売買高 거래량 όγκος ปริมาณ الحجم נפח acvoluns
        noofshrs trdvol dnshrtrd quatot contracts tickvol tickvolume""",
    "open_interest": """openinterest openint oi opnintrst prevopeninterest prevdayopeninterest previousdayopeninterest
        openposition lop 持仓量 未平倉量 建玉 미결제약정""",
}
_FILLER = re.compile(r"^(price|px|bid|mid|ask|daily|day|cours(de|d)?|precio(de)?|preco(de)?|prezzo(di)?|kurs|gia|цена"
                     r"|ราคา)|(price|px|bid|mid|ask|value|index|usd|eur|fiyat|kurs)+$")  # fmt: skip
_NOT_A_SYMBOL = re.compile(r"prev\w*|pre|change|chg|pct|diff|return|time|date|avg|average|vwap|52\D*|quote|taker.*"
                           r"|implied|reali[sz]ed|historical")  # fmt: skip


class Meaning(NamedTuple):
    role: str
    rank: float  # lower is surer


def plain(text: str) -> str:
    """Lower case, with letters and digits only."""
    folded = unicodedata.normalize("NFKD", text.casefold().replace("\N{LATIN SMALL LETTER DOTLESS I}", "i"))
    return "".join(filter(str.isalnum, folded))


_MEANINGS = {
    plain(word): Meaning(role, rank) for role, words in _WORDS.items() for rank, word in enumerate(words.split())
}


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> Meaning | None:
    """The role that a header gives its column, seeing through numbering, units in brackets and words like "price"."""
    if "%" in name or not any(map(str.isalpha, name)):
        return None
    stem, *aside = re.split(r"(?<=.)[(\[（]", re.sub(r"^\s*\d+[a-z]?\.", "", name), maxsplit=1)  # noqa: RUF001
    word, remark = plain(stem), plain("".join(aside))
    if word + remark in _MEANINGS:
        return _MEANINGS[word + remark]
    if name.endswith(".") and len(word) >= 3:  # an abbreviation
        return next((meaning for known, meaning in _MEANINGS.items() if known.startswith(word)), None)
    found = _MEANINGS.get(word) or _MEANINGS.get(_FILLER.sub("", word))
    if not found or (found.role in FIELDS and _NOT_A_SYMBOL.fullmatch(remark)):  # as in High (52w)
        return None
    return Meaning(found.role, found.rank + 0.5 + ("ask" in word))  # the bare word is surer


def role_of(name: str) -> str | None:
    meaning = meaning_of(name)
    return meaning.role if meaning else None


def meaning_within(name: str) -> Meaning | None:
    """The field that a word of a longer header names, as in CH_TRADE_HIGH_PRICE or DlyClose."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    found = [meaning for meaning in map(_MEANINGS.get, map(plain, words)) if meaning and meaning.role in FIELDS]
    if not found or "%" in name or any(_NOT_A_SYMBOL.fullmatch(plain(word)) for word in words):
        return None
    others = [meaning for meaning in found if meaning.role != "close"]  # "price" and "last" go with any field
    roles = {meaning.role for meaning in others}
    if not others or (roles == {"adj_close"} and found.index(others[0]) > 1):  # "Close price, adjusted for splits"
        return min(meaning for meaning in found if meaning.role == "close")
    return others[0] if len(roles) == 1 else None


def split_owner(name: str) -> tuple[str, str] | None:
    """A header such as AAPL.Close, close_AAPL or "Volume BTC" as (field name, owner)."""
    cuts = [(name[: cut.start()], name[cut.end() :]) for cut in re.finditer(r"[\s._:|-]+", name)]
    pairs = [pair for left, right in cuts for pair in ((left, right), (right, left)) if role_of(pair[0]) and pair[1]]
    pair = max(pairs, key=lambda pair: len(pair[0]), default=None)
    return None if pair is None or "%" in name or _NOT_A_SYMBOL.fullmatch(plain(pair[1])) else pair
