import pandas as pd
import pytest

from synthgen.errors import SynthgenError
from synthgen.knowledge.sources import Tables, read_companies, read_esg, read_fundamentals
from synthgen.knowledge.spellings import respell
from synthgen.market.notes import Notes

REPORTS = (
    "symbol,period_end,revenue,total_assets,total_equity\nNA,2020-12-31,1500.5,4000,-250\nDAY,2021-03-31,20,30,10\n"
)


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "table.csv").write_text(text)
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "Annual reports\n\nTICKER;Period Ending;Total Revenue (USD);TotalAssets;Stockholders' Equity\n"
        "NA;31.12.2020;1.500,5;4.000;-250\n;;;;\nDAY;31.03.2021;20;30;10\n",
        ",tic,datadate,revt,at,seq\n0,DAY,20210331,20,30,10\n"
        ',tic,datadate,revt,at,seq\n1,NA,20201231,"$1,500.50",4000,(250)\n',
        "symbol,period,revenue,assets,equity\nNA,2020Q4,1500.5,4000,-250\nDAY,Q1 2021,20,30,10\n",
        "Symbol\tFiscal Year\tQuarter\tSales\tAssets\tLiabilities\nNA\tFY2020\tQ4\t1500.5\t4000\t4250\n"
        "DAY\t2021\t1\t20\t30\t20\n",
        "symbol,quarter,revenue_usd_m,Assets (bn),Equity ($000)\nNA,2020Q4,1500.5,4,-250000\nDAY,2021Q1,20,.03,10000\n",
        "symbol,fiscal_period,revenue,assets,equity\nNA,2020-12-31,1500.5,4000,-250\nDAY,2021-03-31,20,30,10\n",
    ],
)
def test_reports_read_alike_however_they_were_saved(saved, text):
    clean = read_fundamentals(saved(REPORTS))
    assert clean[["symbol", "revenue", "total_liabilities"]].to_numpy().tolist() == [
        ["DAY", 20, 20],
        ["NA", 1500.5, 4250],
    ]
    pd.testing.assert_frame_equal(read_fundamentals(saved(text)), clean)


def test_thousands_are_not_decimals_and_shares_take_the_amounts_unit(saved):
    (report,) = read_fundamentals(
        saved('symbol,year,sales,profit,shares,eps\nA,2020,"1,500",160,80000000,2')
    ).itertuples()
    assert (report.revenue, report.shares_outstanding) == (1500, 80)


def test_a_period_may_only_say_annual(saved):
    assert read_fundamentals(saved("symbol,year,period,sales\nA,2020,annual,5")).period_end.eq("2020-12-31").all()


@pytest.mark.parametrize(
    ("written", "day"),
    [
        *((month, "09-30") for month in ("2023-09", "Sep 2023", "202309", "09/2023")),
        ("2023", "12-31"),
        ("20230901", "09-01"),
    ],
)
def test_a_rating_is_known_only_when_its_month_or_year_ends(saved, written, day):
    assert read_esg(saved(f"symbol,date,esg\nA,{written},5")).timestamp.eq(f"2023-{day}").all()


def test_a_sector_is_one_however_it_is_typed(saved):
    text = "symbol,sector\nA,Santé\nB,SANTE\u0301.\n\uff23,\uff33anté\nD,"
    assert read_companies(saved(text)).set_index("symbol").sector.dropna().to_dict() == dict.fromkeys("ABC", "Santé")


def test_a_bare_list_names_companies(saved):
    assert read_companies(saved("symbol\nNA\n007\n")).symbol.tolist() == ["NA", "007"]


def test_a_ticker_may_look_like_a_header_and_a_total_is_no_company(saved):
    ratings = read_esg(saved("Ticker,E,S,G,Year,Month\nS,1,2,3,2023,9\nG,4,5,N/A,2023,9\nTotal,5,7,3,,\n"))
    assert ratings[["symbol", "social_score"]].to_numpy().tolist() == [["G", 5], ["S", 2]]
    assert ratings.timestamp.eq("2023-09-30").all()


def test_companies_prefer_a_ticker_to_a_name_and_the_finer_industry(saved):
    table = read_companies(saved("Security,Symbol,Industry,GICS Sub-Industry\nAcme,AC,Machines,Anvils\nBe,B,,ANVILS\n"))
    assert table.industry.nunique() == 1
    assert table.loc[0, ["symbol", "name", "industry"]].tolist() == ["AC", "Acme", "Anvils"]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_fundamentals, "", "no column for symbol"),
        (read_fundamentals, "symbol,date,colour\nA,2020-12-31,red\n", "no column for total_assets or revenue"),
        (read_fundamentals, REPORTS.replace("2021-03-31", "2021-02-31"), "'2021-02-31' is not a date"),
        (read_fundamentals, REPORTS + "NA,2020-12-31,400,4000,-250\n", "either the quarterly or the yearly"),
        (read_fundamentals, "symbol,year,period,sales\nA,2020,Q3,5\nA,2020,FY,20\n", "either the quarterly"),
        (read_fundamentals, "symbol,date,fp,sales\nA,2020-09-30,Q3,5\nA,2020-12-31,FY,20\n", "either the quarterly"),
        (read_esg, "symbol,esg\nA,AAA\n", "letter grades"),
        (read_companies, "symbol,sector\n", "no row with a symbol"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(saved, read, text, message):
    with pytest.raises(SynthgenError, match=message):
        read(saved(text))


@pytest.mark.parametrize("name", ["BRK.B", "brk/b", "BRK B", "NYSE:BRK.B", "BRK-B.US", "BRK/B US Equity"])
def test_vendors_spellings_match(name):
    assert respell([name, "BRKB"], ["BRK-A", "BRK-B"]) == {name: "BRK-B"}


def test_the_plain_spelling_wins_and_a_doubtful_one_matches_nothing():
    assert respell(["LSE:BA", "BA", "ba"], ["BA"]) == {"BA": "BA", "ba": "BA"}
    assert respell(["a/b"], ["A-B", "A.B"]) == {}


def test_rows_from_after_the_last_bar_are_left_out_or_reported(history, tables):
    notes = Notes()
    fitted = Tables.read(None, tables["fundamentals"], tables["esg"], None).fitted_to(history[:1000], notes)
    assert fitted.fundamentals.period_end.max() == pd.Timestamp("2015-12-31")
    assert any("--esg until after the last bar, a look ahead: 11" in line for line in notes.lines())


def test_a_table_of_other_companies_is_refused(history, saved):
    with pytest.raises(SynthgenError, match="none of the market's symbols: it has DAY, NA"):
        Tables.read(None, saved(REPORTS), None, None).fitted_to(history, Notes())
