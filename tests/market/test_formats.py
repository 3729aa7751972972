"""The same two bars as vendors and spreadsheets write them."""

# ruff: noqa: RUF001

import gzip
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.errors import SynthgenError
from synthgen.market import ReadOptions, read_history
from synthgen.market.files.sheets import load_sheets
from synthgen.market.notes import Notes
from synthgen.storage import Folder
from tests.markets import simulated_bars

NO_HOLIDAYS = ReadOptions(calendar="none")
BARS = [[1200.5, 1250.25, 1190, 1234.5, 1_500_000], [1234, 1260, 1220.75, 1225, 2_000_000]]
SPELLINGS = {
    "currency, month first, newest first": """Date, Close/Last, Volume, Open, High, Low
        03/15/2024, $1225, 2000000, $1234, $1260, $1220.75
        03/14/2024, $1234.5, 1500000, $1200.5, $1250.25, $1190""",
    "german": """Datum;Eröffn.;Hoch;Tief;Schlusskurs;Stück
        14.03.24;1.200,50;1.250,25;1.190,00;1.234,50 €;1.500.000
        15.03.24;1.234,00;1.260,00;1.220,75;1.225,00 €;2.000.000""",
    "german, with turnover": """Datum;Erster;Hoch;Tief;Schlusskurs;Stuecke;Volumen
        14.03.2024;1200,50;1250,25;1190,00;1234,50;1.500.000;1.851.750.000
        15.03.2024;1234,00;1260,00;1220,75;1225,00;2.000.000;2.450.000.000""",
    "french": """Date;Ouv.;Plus Haut;Plus Bas;Dernier;Vol.;Variation %
        jeu. 14 mars 2024;1 200,5;1 250,25;1 190;1\u202f234,5;1,5M;0,1%
        ven. 15 mars 2024;1 234;1 260;1 220,75;1\u202f225;2M;-0,8%""",
    "russian": """Дата\tОткр.\tМакс.\tМин.\tЦена\tОбъём
        14 марта 2024\t1200,5\t1250,25\t1190\t1234,5\t1,5 млн
        15 марта 2024\t1234\t1260\t1220,75\t1225\t2 млн""",
    "chinese": """日期,开盘价,最高价,最低价,收盘价,前收盘,成交量(股)
        2024年3月14日,1200.5,1250.25,1190,1234.5,1199,150万
        2024年3月15日,1234,1260,1220.75,1225,1234.5,200万""",
    "taiwanese": """日期,成交股數,開盤價,最高價,最低價,收盤價
        113/03/14,1500000,1200.5,1250.25,1190,1234.5
        113/03/15,2000000,1234,1260,1220.75,1225""",
    "korean": '''날짜,종가,시가,고가,저가,거래량
        "2024- 03- 14","1,234.5","1,200.5","1,250.25","1,190","1.50M"
        "2024- 03- 15","1,225","1,234","1,260","1,220.75","2.00M"''',
    "indian": """Date ,series ,OPEN ,HIGH ,LOW ,PREV. CLOSE ,ltp ,close ,52W H ,VOLUME
        14-Mar-2024,EQ,"1,200.50","1,250.25","1,190.00",1,2,"1,234.50",3,"15,00,000"
        15-Mar-2024,EQ,"1,234.00","1,260.00","1,220.75",1,2,"1,225.00",3,"20,00,000"
        """,
    "terminal names": """Dates|PX_OPEN|PX_HIGH|PX_LOW|PX_LAST|PX_VOLUME
        Mar 14, 2024|1200.5|1250.25|1190|1234.5|1500000
        Mar 15, 2024|1234|1260|1220.75|1225|2000000""",
    "single letters, serial dates": """t,o,h,l,c,v
        45365,1200.5,1250.25,1190,1234.5,1.5e6
        45366,1234,1260,1220.75,1225,2e6""",
    "title, units, blanks and a total": """Price history
        Exported,2024-03-16

        <DTYYYYMMDD>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>
        ,USD,USD,USD,USD,shares
        20240314,1200.5,1250.25,1190,1234.5,1500000
        ,,,,,
        20240315,1234,1260,1220.75,1225,2000000,
        20240318,null,null,null,null,null
        Total,2434.5,,,,3500000
        Downloaded from the exchange as of 03-18-2024 03:12pm CST
        """,
    "a total that sums the dates too": """code,date,open,high,low,close,vol
        X,20240314,1200.5,1250.25,1190,1234.5,1500000
        X,20240315,1234,1260,1220.75,1225,2000000
        Total,40480629,2434.5,2510.25,2410.75,2459.5,3500000""",
    "three header rows": """Price,Close,High,Low,Open,Volume
        Ticker,DAY,DAY,DAY,DAY,DAY
        Date,,,,,
        2024-03-14,1234.5,1250.25,1190,1200.5,1500000
        2024-03-15,1225,1260,1220.75,1234,2000000""",
    "symbol in each name": """Index X.Open X.High X.Low X.Close X.Volume
        2024-03-14 1200.5 1250.25 1190 1234.5 1500000
        2024-03-15 1234 1260 1220.75 1225 2000000""",
    "no header, low first": """2024/03/14,1190,1250.25,1200.5,1234.5,1500000
        2024/03/15,1220.75,1260,1234,1225,2000000""",
    "unknown language": """Siku,Mwanzo,Juu,Chini,Mwisho,Kiasi
        2024-03-14,1200.5,1250.25,1190,1234.5,1500000
        2024-03-15,1234,1260,1220.75,1225,2000000""",
    "date in parts, tick volume": """Year,Month,Day,Open,High,Low,Close,real_volume,tick_volume
        2024,3,14,1200.5,1250.25,1190,1234.5,0,1500000
        2024,3,15,1234,1260,1220.75,1225,0,2000000""",
    "long names": """CH_TIMESTAMP,CH_TRADE_HIGH_PRICE,CH_TRADE_LOW_PRICE,CH_OPENING_PRICE,CH_LAST_PRICE,CH_CLOSE,CH_QTY
        2024-03-14,1250.25,1190,1200.5,1230,1234.5,1500000
        2024-03-15,1260,1220.75,1234,1230,1225,2000000""",
    "names that explain themselves": """Date|Open|High|Low|Close Close price adjusted for splits.|Volume
        Mar 14, 2024|1200.5|1250.25|1190|1234.5|1500000
        Mar 15, 2024|1234|1260|1220.75|1225|2000000""",
    "prices first, one like a year and month": """open;close;high;low;volume;when
        1200.50;1234.50;1250.25;1190.00;1500000;2024-03-14
        1234.00;1225;1260;1220.75;2000000;2024-03-15""",
    "no name above the dates": """"X.Open" "X.High" "X.Low" "X.Close" "X.Volume"
        "2024-03-14" 1200.5 1250.25 1190 1234.5 1500000
        "2024-03-15" 1234 1260 1220.75 1225 2000000""",
    "semicolons in a remark": """date,open,high,low,close,volume,remark
        2024-03-14,1200.5,1250.25,1190,1234.5,1500000,final; audited
        2024-03-15,1234,1260,1220.75,1225,2000000,final; revised""",
    "a quote marked by its sign": """date,OPENPRC,ASKHI,BIDLO,PRC,VOL
        20240314,1200.5,1250.25,1190,1234.5,1500000
        20240315,1234,1260,1220.75,-1225,2000000""",
    "asks and bids marked by a letter": """Date,Open,High,Low,Settle,Est. Volume
        03/14/2024,1200.5,1250.25B,1190A,1234.5,0.0015B
        03/15/2024,1234,1260,1220.75,1225,2M""",
    "a dividend across the cells": """Date,Open,High,Low,Close,Volume
        2024-03-14,1200.5,1250.25,1190,1234.5,1500000
        2024-03-15,1234,1260,1220.75,1225,2000000
        2024-03-15,0.24 Dividend,0.24 Dividend,0.24 Dividend,0.24 Dividend,0.24 Dividend""",
    "look-alikes first": """Date,High (52w),Close (prev),implied_vol,Open,High (USD),Low,Close (EUR),Close,TradeVolume
        2024-03-14,1300,1199,0.2,1200.5,1250.25,1190,1100,1234.5,1500000
        2024-03-15,1300,1234.5,0.3,1234,1260,1220.75,1090,1225,2000000""",
    "a printed frame": """Open     High      Low   Close   Volume
        Date
        2024-03-14  1200.5  1250.25     1190  1234.5  1500000
        2024-03-15    1234     1260  1220.75    1225  2000000""",
    "no header, short years": """X,D,240314,1200.5,1250.25,1190,1234.5,1500000
        X,D,240315,1234,1260,1220.75,1225,2000000""",
    "last line cut short": """date,open,high,low,close,volume
        2024-03-14,1200.5,1250.25,1190,1234.5,1500000
        2024-03-15,1234,1260,1220.75,1225,2000000
        2024-03-18,1225,1230,1220,12""",
}


def write(folder, text, name="bars.csv", encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text("\n".join(line.lstrip(" ") for line in text.split("\n")), encoding)
    return path


def values(history):
    return np.hstack([history.open, history.high, history.low, history.close, history.channels["volume"]])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_bars(tmp_path, spelling):
    history = read_history(write(tmp_path, SPELLINGS[spelling]), NO_HOLIDAYS)
    assert history.times.tolist() == list(pd.to_datetime(["2024-03-14", "2024-03-15"]))
    assert values(history).tolist() == BARS


@pytest.mark.parametrize(
    ("header", "stamp", "zone", "hour"),
    [
        ("time", "2024-03-14 13:{}:00", None, 13),
        ("time", "3/14/2024 1:{} PM", None, 13),
        ("time", '"3/14/24, 1:{}\u202fPM"', None, 13),
        ("time", "14/03/2024 01:{}:00 p.\xa0m.", None, 13),
        ("time", "14.3.2024 13.{}", None, 13),
        ("time", "14/03/2024 13.{}.00", None, 13),
        ("time", "14MAR2024:13:{}:00", None, 13),
        ("time", "2024.03.14D13:{}:00.000000000", None, 13),
        ("time", "Thu Mar 14 13:{}:00 2024", None, 13),
        ("time", "Thu Mar 14 13:{}:00 +0000 2024", "UTC", 13),
        ("time", "13:{} 14/03/2024", None, 13),
        ("time", "20240314 13{}", None, 13),
        ("time", "20240314T13{}00Z", "UTC", 13),
        ("time", "14.03.2024 13:{} Uhr", None, 13),
        ("time", "9:{} AM ET Thu 14 March 2024", "America/New_York", 13),
        ("date,heure", "14/03/2024,13h{}", None, 13),
        ("date,time", "14/03/2024,13.{}.00", None, 13),
        ("date,time", "14/03/2024,1:{} p. m.", None, 13),
        ("time", "20240314 13{}00", None, 13),
        ("time", "2024031413{}", None, 13),
        ("time", "2024031413{}00", None, 13),
        ("date,time", "2024.03.14,13:{}", None, 13),
        ("date,time", "240314,13{}00", None, 13),
        ("date,time", "14/03/2024,9{}", None, 9),
        ("time", "2024-03-14T13:{}:00.000Z", "UTC", 13),
        ("Gmt time", "14.03.2024 13:{}:00.000 GMT+0530", "Asia/Kolkata", 8),
        ("time", "2024-03-14 09:{}:00-04:00", "America/New_York", 13),
        ("time", "20240314 09:{}:00 US/Eastern", "US/Eastern", 13),
        ("time", "Thu 14 Mar 2024 09:{}:00 EDT", "America/New_York", 13),
    ],
)
def test_times_of_day_and_zones(tmp_path, header, stamp, zone, hour):
    text = "\n".join([f"{header},close", *(f"{stamp.format(minute)},5" for minute in (30, 35, 40))])
    history = read_history(write(tmp_path, text), ReadOptions(calendar="none"))
    start = pd.Timestamp(2024, 3, 14, hour, 0 if zone == "Asia/Kolkata" else 30)
    assert history.times.tolist() == list(pd.date_range(start, periods=3, freq="5min"))
    assert history.calendar.zone == zone


@pytest.mark.parametrize(
    ("units", "mark"),
    [((1, 1), ""), ((10**3, 10**3), ""), ((10**3, 10**3), ","), ((10**3, 10**6), ""), ((10**9, 10**9), "")],
)
def test_epoch_counts_of_any_unit(tmp_path, units, mark):
    text = f"{1710423000 * units[0]:{mark}};50;52;49;51;10\n{1710423060 * units[1]:{mark}};51;52;49;50;10"
    history = read_history(write(tmp_path, text), NO_HOLIDAYS)
    assert history.times.tolist() == list(pd.to_datetime(["2024-03-14 13:30", "2024-03-14 13:31"]))


@pytest.mark.parametrize(
    ("text", "remedy", "option", "first_date", "first_close"),
    [
        ("date,close\n01/02/2024,5\n02/02/2024,6", "--day-first", {"day_first": True}, "2024-02-01", 5),
        ("date,close\n01/02/2024,5\n01/03/2024,6", "--month-first", {"day_first": False}, "2024-01-02", 5),
        ("date;close\n2024-01-02;1.234\n2024-01-03;1.235", "--decimal", {"decimal": ","}, "2024-01-02", 1234),
        ("date;close\n2024-01-02;1,234\n2024-01-03;1,235", "--decimal", {"decimal": ","}, "2024-01-02", 1.234),
        ("date,ticker,a,b\n2024-01-02,X,5,7", "--column close=", {"columns": {"close": "b"}}, "2024-01-02", 7),
        ("date,clôture\n2024-01-02,5", "--encoding", {"encoding": "cp1252"}, "2024-01-02", 5),
        ("Date,NAV,KO\n2024-01-02,5,7", "--column close=NAV", {"columns": {"close": "NAV"}}, "2024-01-02", 5),
        ("Date,NAV,KO\n2024-01-02,5,7", "--wide", {"wide": True}, "2024-01-02", 7),
        ("date,close\n2024-01-02 10:00 CST,5", "--timezone", {"timezone": "Asia/Shanghai"}, "2024-01-02", 5),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(tmp_path, text, remedy, option, first_date, first_close):
    path = write(tmp_path, text, encoding="cp1252")
    with pytest.raises(SynthgenError, match=remedy):
        read_history(path)
    history = read_history(path, ReadOptions(**option))
    assert (str(history.times[0])[:10], history.close[0, 0]) == (first_date, first_close)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "date,close", "no rows"),
        ("a.csv", "date,open,high,low,volume\n2024-01-02,1,2,1,5", "no column of closing prices"),
        ("a.csv", "date,open,high,low,adj close\n2024-01-02,8,9,7,5", "no column of closing prices"),
        ("a.csv", "DATE,OPEN,HIGH,LOW,CLS\n2024-01-02,8,9,7,8", "no column of closing prices"),
        ("a.csv", "date,Sista kr,Maximum kr,Minimum kr,Antal\n2024-01-02,8,9,7,80", "no column of closing prices"),
        ("a.csv", "date,close\n1100104,5\n1100105,6", "1100104"),
        ("a.csv", "week,close\n2024-W10,5\n2024-W11,6", "2024-W10"),
        ("a.csv", "open,close\n1,2", "no column of dates"),
        ("a.csv", "date,close\n2024-01-02,5\n2024-02-31,6", "2024-02-31"),
        ("a.csv", "date,close\n13/01/2024,5\n01/14/2024,6", "cannot read"),
        ("a.csv", "date,close\n2024-01-02,5.5\n2024-01-03,1.2.3", "1.2.3"),
        ("a.csv", "date,close\n2024-01-02,998\n2024-01-03,999\n2024-01-04,1,002", "3 cells"),
        ("a.csv", "date,close\n2024-01-02,0\n2024-01-03,0", "is zero"),
        ("a.csv", "date,close\n2024-01-02,450'2\n2024-01-03,451'6", "eighths"),
        ("a.csv", "date,high,low,trade_price,total_price\n2024-01-02,9,7,8,800", "no column of closing prices"),
        ("a.csv", "scenario,date,close\n0,2024-01-02,5\n1,2024-01-02,6", "several scenarios"),
        ("a.json", '[\n{"date": "2024-01-02", "close": 5}\n]', "is JSON"),
        ("a.txt", '{"date": "2024-01-02", "close": 5}\n{"date": "2024-01-03", "close": 6}', "is JSON"),
        ("a.csv", "<!DOCTYPE html>\n<p>Too many requests</p>", "is a web page"),
        ("a.parquet", "not Parquet", "Cannot read"),
        ("a.xlsx", "not a workbook", "Cannot read"),
        ("a.csv.gz", "not compressed", "Cannot read"),
        ("a.csv.xz", "not compressed", "Cannot read"),
        ("a.zip", "not an archive", "Cannot read"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(SynthgenError, match=cause):
        read_history(write(tmp_path, text, name))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_needs_its_name(tmp_path, encoding):
    path = write(tmp_path, "date,close\n2024-01-02,5", encoding=encoding)
    with pytest.raises(SynthgenError, match="--encoding"):
        read_history(path)
    assert read_history(path, ReadOptions(encoding=encoding)).close[0, 0] == 5


@pytest.mark.parametrize("header", ["DATE,NAV,AUM,DIFF", "DATE,NAV,Assets,DIFF", "DATE,LAST,BID,DIFF"])
def test_one_series_beside_figures_that_are_no_prices_needs_no_option(tmp_path, header):
    history = read_history(write(tmp_path, f"{header}\n2024-01-02,5,7,-0.1", "FUND.csv"))
    assert (history.symbols, history.close[0, 0]) == (("FUND",), 5)


def test_a_time_of_day_that_a_spreadsheet_shows_as_a_fraction(tmp_path):
    path = write(tmp_path, "date,time,close\n2024-03-14,0.5625,5\n2024-03-14,0.565972222,6")
    assert read_history(path, NO_HOLIDAYS).times.tolist() == list(pd.date_range("2024-03-14 13:30", None, 2, "5min"))


def test_with_no_header_the_mean_price_is_not_the_close_nor_a_return_the_volume(tmp_path):
    bars = simulated_bars(1, 60).drop(columns="symbol")
    bars.insert(4, "mean", (bars.high + bars.low) / 2)
    bars.insert(6, "return", bars.close / bars.open - 1)
    history = read_history(write(tmp_path, bars.to_csv(header=False, index=False)), NO_HOLIDAYS)
    assert np.array_equal(values(history), bars[["open", "high", "low", "close", "volume"]])


def test_free_text_keeps_its_cells_and_their_order(tmp_path):
    path = write(tmp_path, 'News; all\nTime,Title\n1,a; b | c \n2\n3,"""d"", e; f"')
    (sheet,) = load_sheets(path, "utf-8", Notes(), header_words=frozenset({"time", "title"}))
    assert (sheet.header.names, sheet.columns[1].to_pylist()) == (["Time", "Title"], ["a; b | c ", "", '"d", e; f'])


@pytest.mark.parametrize("option", [{"timezone": "Mars"}, {"encoding": "x"}, {"decimal": ";"}, {"columns": {"x": "y"}}])
def test_bad_options_are_refused(option):
    with pytest.raises(SynthgenError, match=f"--{next(iter(option)).removesuffix('s')}"):
        ReadOptions(**option)


@pytest.fixture(scope="module")
def market():
    bars = simulated_bars(3, 40)
    return bars.assign(symbol=bars.symbol.map({"S00": "000001", "S01": "LOW", "S02": "NA"}))


def one_file_each(market, folder, name):
    for symbol, bars in market.groupby("symbol"):
        for half, rows in enumerate((bars[:25], bars[25:]) if "{half}" in name else [bars]):
            path = folder / name.format(symbol=symbol, half=half)
            path.parent.mkdir(exist_ok=True, parents=True)
            rows = rows.drop(columns="symbol")
            packing = {"method": "zip", "archive_name": "bars.csv"} if path.suffix == ".zip" else "infer"
            rows.to_parquet(path) if path.suffix == ".parquet" else rows.to_csv(path, compression=packing)


@pytest.mark.parametrize(
    "name",
    [
        "{symbol}.csv",
        "{symbol}.csv.gz",
        "{symbol}.csv.xz",
        "{symbol}.csv.zip",
        "{symbol}-202{half}.zip",
        "{symbol}/prices.csv",
        "{symbol}_202{half}.csv",
        "{symbol}_01.01.202{half}-to-31.12.202{half}.csv",
        "202{half}/{symbol}.parquet",
        "symbol={symbol}/part-{half}.parquet",
    ],
)
def test_a_folder_names_symbols_after_its_files(tmp_path, market, name):
    one_file_each(market, tmp_path, name)
    write(tmp_path, "Prices from the vendor, daily", "README.txt")
    history = read_history(tmp_path)
    assert history.symbols == ("000001", "LOW", "NA")
    assert np.array_equal(values(history), values(read_history(market)))
    assert "Tables with no prices, left out (README.txt)" in history.notes


def test_globs_and_missing_paths(tmp_path, market):
    one_file_each(market, tmp_path, "{symbol}.csv")
    assert read_history([str(tmp_path / "[LN]*.csv"), tmp_path / "NA.csv"]).symbols == ("LOW", "NA")
    with pytest.raises(SynthgenError, match="No file matches"):
        read_history(tmp_path / "*.parquet")


def test_s3_gives_what_a_disk_gives(tmp_path, market, s3):
    one_file_each(market[market.symbol == "NA"], tmp_path, "a b/symbol={symbol}/part-{half}.parquet")
    one_file_each(market[market.symbol == "LOW"], tmp_path, "a b/{symbol}.csv.gz")
    one_file_each(market[market.symbol == "000001"], tmp_path, "a bc/{symbol}.csv.zip")
    write(tmp_path, "date,close\n2024-01-02,5", "a b/_temporary/X.csv")
    for name in Folder.at(tmp_path).files():
        Folder.at(s3).write(name, (tmp_path / name).read_bytes())
    wanted = {"": 3, "a b": 2, "a b/LOW.csv.gz": 1, "a*/*.csv.*": 2, "**/*.parquet": 1, "a b/sym*": 1}
    for part, symbols in wanted.items():
        there, here = read_history(f"{s3}/{part}"), read_history(tmp_path / part)
        assert there.symbols == here.symbols
        assert len(there.symbols) == symbols
        assert np.array_equal(values(there), values(here))
    for missing in (f"{s3}/a", f"{s3}/*.csv", f"{s3}x/a.csv"):
        with pytest.raises(SynthgenError, match="No file matches"):
            read_history(missing)


@pytest.mark.parametrize("save", ["frame", "csv", "parquet", "excel"])
@pytest.mark.parametrize("shape", ["long", "fields over symbols", "symbols over fields", "closes"])
def test_every_shape_in_every_format(tmp_path, market, shape, save):
    wide = market.pivot(index="timestamp", columns="symbol")
    frame = {
        "long": market.sample(frac=1, random_state=0),
        "fields over symbols": wide,
        "symbols over fields": wide.swaplevel(axis=1).sort_index(axis=1),
        "closes": wide["close"],
    }[shape]
    path = tmp_path / f"bars.{save.replace('excel', 'xlsx')}"
    if save != "frame":
        getattr(frame, f"to_{save}")(path)
    history = read_history(frame if save == "frame" else path)
    assert history.symbols == ("000001", "LOW", "NA")
    assert np.array_equal(history.close, wide["close"])
    assert np.array_equal(history.open[1:], wide["close"][:-1] if shape == "closes" else wide["open"][1:])


@pytest.mark.parametrize(
    "symbols", [("SP500",), tuple("ACHLOTV"), ("AAPL", "SON"), ("LOW", "MSFT", "OPEN"), ("MAX", "SYM", "T")]
)
def test_a_wide_table_keeps_names_that_look_like_something_else(tmp_path, symbols):
    rows = [["observed", *symbols], ["2024-01-01", *"." * len(symbols)], ["2024-01-02", *"5172839"[: len(symbols)]]]
    assert read_history(write(tmp_path, "\n".join(map(",".join, rows)))).symbols == symbols


@pytest.mark.parametrize(
    "header", ["Date,A,,Date,B", "Date,A,,Date.1,B", ",A,,,B", "A,,,B,\nDate,PX_LAST,,Date,PX_LAST"]
)
def test_tables_side_by_side_keep_their_own_dates(tmp_path, header):
    history = read_history(write(tmp_path, f"{header}\n2024-01-02,5,,2024-01-03,7\n2024-01-03,6,,,"), NO_HOLIDAYS)
    assert history.symbols == ("A", "B")
    assert np.array_equal(history.close, [[5, np.nan], [6, 7]], equal_nan=True)


@pytest.mark.parametrize("header", ["Name,Bond,Stock A", "Date,Bond,Stock"])
def test_dates_and_prices_are_no_symbols_whatever_their_header(tmp_path, header):
    assert read_history(write(tmp_path, f"{header}\n2024-01-02,5.25,7.5")).close.tolist() == [[5.25, 7.5]]


def test_a_column_left_out_of_a_wide_table_is_named(tmp_path):
    assert "(Oil)" in read_history(write(tmp_path, "Date,Gold Price,Tin Price,Oil\n2024-01-02,5,6,7")).notes[0]


def test_one_symbol_spelled_like_a_field_keeps_its_name(market):
    assert read_history(market[market.symbol == "LOW"].pivot(index="timestamp", columns="symbol")).symbols == ("LOW",)


def test_spreadsheet_marks_are_not_part_of_a_code(tmp_path):
    text = """code,date,close\n'000001,2024-01-02,5\n="000002",2024-01-02,6\n7203.0,2024-01-02,7"""
    assert read_history(write(tmp_path, text)).symbols == ("000001", "000002", "7203")


def test_a_last_row_with_a_date_is_no_total(tmp_path):
    text = "code,date,close\nTATA,20240102,5\nTOTAL,20240102,6"
    assert read_history(write(tmp_path, text)).symbols == ("TATA", "TOTAL")


def test_a_symbol_typed_another_way_is_joined_unless_both_trade_at_once(market):
    typed = market.copy()
    typed.loc[[40, 50, 100], "symbol"] = ["low", "LOW.", "Na"]
    assert np.array_equal(values(read_history(typed)), values(read_history(market)))
    assert "low" in read_history(pd.concat([market, typed[40:41]])).symbols


def test_control_characters_in_a_symbol_stay_out_of_the_notes(market):
    notes = read_history(market.assign(symbol=market.symbol + "\x1b[2J", volume=0)).notes
    assert "\\x1b" in notes[0] and notes[0].isprintable()


def test_an_archive_has_a_symbol_in_each_file(tmp_path, market):
    with ZipFile(tmp_path / "prices.zip", "w") as archive:
        for symbol, bars in market.groupby("symbol"):
            archive.writestr(f"daily/{symbol}.csv", bars.drop(columns="symbol").to_csv())
    history = read_history(tmp_path / "prices.zip")
    assert history.symbols == ("000001", "LOW", "NA")
    assert np.array_equal(values(history), values(read_history(market)))
    with ZipFile(tmp_path / "prices.zip") as archive:
        archive.extractall(tmp_path)
    folder = read_history(tmp_path)  # each file once
    assert (folder.symbols, folder.notes) == (history.symbols, history.notes)


def test_tables_in_memory_of_any_kind(market):
    frames = {symbol: bars.drop(columns="symbol").set_index("timestamp") for symbol, bars in market.groupby("symbol")}
    closes = [frame.close.rename(f"X{symbol}") for symbol, frame in frames.items()]
    for source in (frames, pa.table(market), closes, market.set_index(["timestamp", "symbol"]).close):
        assert np.array_equal(read_history(source).close, read_history(market).close)
    assert read_history(frames).symbols == ("000001", "LOW", "NA")
    with pytest.raises(SynthgenError, match="several symbols"):
        read_history({"stocks": market})


def test_returns_are_not_taken_for_prices():
    closes = simulated_bars(2, 200).pivot(index="timestamp", columns="symbol", values="close")
    with pytest.raises(SynthgenError, match="as returns do"):
        read_history(closes.pct_change())
    assert (read_history(closes - closes.median()).close < 0).any()


def test_unknown_columns_are_named_where_a_field_is_missing(market):
    assert any(
        "unknown" in note and "(Lots)" in note for note in read_history(market.rename(columns={"volume": "Lots"})).notes
    )


def test_prices_under_unknown_names_are_told_from_their_look_alikes(market):
    decoys = {"ceiling": market.close * 1.1, "floor": market.close * 0.9, "mean": (market.high + market.low) / 2}
    bars = market.assign(**decoys, seller=market.close + 0.01, buyer=market.close - 0.01).sort_values("timestamp")
    history = read_history(bars.rename(columns={"open": "buka", "high": "tinggi", "low": "rendah"}))
    assert np.array_equal(values(history), values(read_history(market)))
    assert "open=buka, high=tinggi, low=rendah" in history.notes[0]
    assert read_history(bars.drop(columns=["open", "high", "low"])).notes[0].startswith("Columns of unknown meaning")


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        ("Year,Month,Close\n2023,11,5\n2023,12,6\n2024,1,7", "MS"),
        ("Quarter,Close\n2023Q4,5\n2024-Q1,6\nQ2 2024,7", "QE"),
    ],
)
def test_months_and_quarters_are_dates(tmp_path, text, dates):
    assert read_history(write(tmp_path, text)).times.tolist() == list(pd.date_range("2023-11", periods=3, freq=dates))


def test_closes_alone_say_what_is_assumed(market):
    history = read_history(market[["symbol", "timestamp", "close"]])
    assert np.array_equal(history.high, np.maximum(history.open, history.close))
    assert not history.channels["volume"].any()
    assert all(word in " ".join(history.notes) for word in ("previous close", "highs or lows", "no volume"))


def test_a_workbook_has_a_symbol_on_each_tab(tmp_path, market):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Daily prices"]}).to_excel(book, sheet_name="Cover", index=False)
        for symbol, bars in market.groupby("symbol"):
            bars.drop(columns="symbol").to_excel(book, sheet_name=symbol, startrow=2, startcol=1, index=False)
    history = read_history(tmp_path / "book.xlsx")
    assert history.symbols == ("000001", "LOW", "NA")
    assert np.array_equal(values(history), values(read_history(market)))


def test_a_symbol_column_of_any_name_is_found(market):
    assert read_history(market.rename(columns={"symbol": "underlying"})).symbols == ("000001", "LOW", "NA")


def test_symbols_in_digits_are_found_by_their_place_or_by_a_name_like_a_code(tmp_path, market):
    bars = market.assign(symbol=market.index // 40 + 7201)
    headerless = write(tmp_path, bars.to_csv(header=False, index=False))
    named = bars.rename(columns={"symbol": "Stkcd"}).reset_index(names="row_id")
    for source in (headerless, named, bars.rename(columns={"symbol": "PERMNO"}).assign(TICKER="BRK")):
        assert read_history(source).symbols == ("7201", "7202", "7203")


def test_contracts_are_one_series_only_where_they_follow_each_other(market):
    front = market[:40].assign(symbol=np.repeat(["CLZ20", "CLF21"], 20))
    history = read_history(front)
    assert (history.symbols, history.close[:, 0].tolist()) == (("CL1!",), front.close.tolist())
    assert read_history(pd.concat([front, front[19:20].assign(symbol="CLF21")])).symbols == ("CLF21", "CLZ20")


def test_series_that_cannot_be_told_apart_are_refused(market):
    with pytest.raises(SynthgenError, match="--column symbol="):
        read_history(market.drop(columns="symbol"))
    with pytest.raises(SynthgenError, match="S07 has 40 rows that repeat"):
        read_history(simulated_bars(9, 40).replace({"symbol": {"S08": "S07"}}))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    cents=st.lists(st.integers(90_000, 200_000), min_size=20, max_size=20),
    marks=st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]),
    layout=st.sampled_from(["%d/%m/%Y", "%m/%d/%y", "%y/%m/%d", "%d %B %Y", "%d-%b-%y", "%Y%m%d", "%d%m%Y"]),
    start=st.dates(pd.Timestamp("1975-01-01").date(), pd.Timestamp("2024-01-01").date()),
)
def test_any_convention_reads_back(tmp_path_factory, cents, marks, layout, start):
    days, closes = pd.date_range(start, periods=20), np.array(cents) / 100
    numbers = [f"{close:,.2f}".translate(str.maketrans({",": marks[0], ".": marks[1]})) for close in closes]
    text = "\n".join(["date;close", *map(";".join, zip(days.strftime(layout), numbers, strict=True))])
    path = tmp_path_factory.mktemp("text") / "bars.csv.gz"
    path.write_bytes(gzip.compress(text.encode()))
    history = read_history(path, NO_HOLIDAYS)
    assert history.times.tolist() == list(days)
    assert np.array_equal(history.close[:, 0], closes)


@pytest.mark.parametrize(("money", "units"), [("Volume USD", "Volume BTC"), ("Volume", "Quantidade")])
def test_turnover_is_not_taken_for_volume_unless_asked(money, units):
    bars = simulated_bars(1, 60)
    turnover = (bars.volume * (bars.high + bars.low) / 2).round()
    frame = bars.drop(columns="volume").assign(**{money: turnover, units: bars.volume})
    assert np.array_equal(read_history(frame).channels["volume"][:, 0], bars.volume)
    asked = read_history(frame, ReadOptions(columns={"volume": money}))
    assert np.array_equal(asked.channels["volume"][:, 0], turnover)
