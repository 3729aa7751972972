"""The names that the columns of tables about companies go by: for each role, the surest first."""

COMPANY = {
    "name": """longname fullname companyname company securityname security name shortname issuer issuername conm
        comnam unternehmen firma nom nombre nome empresa société 名称""",
    "sector": "gicssector sector sectorname gsector icbsupersector economicsector sektor secteur setor settore",
    "industry": """gicssubindustry subindustry gsubind gicsindustry industry industryname gind subsector industrygroup
        peergroup branche industrie industria 行业""",
    "aliases": "aliases alias othernames alsoknownas brands",
    "exchange": "exchange primaryexchange listingexchange exchangeshortname exchangename mic börse",
}
FIGURES = {
    "revenue": """totalrevenue totalrevenues revenue revenues netrevenue netsales sales revt revtq sale saleq umsatz
        salesrevturn""",
    "cost_of_revenue": "costofrevenue costofrevenues costofgoodssold costofsales cogs cogsq cor",
    "gross_profit": "grossprofit grossincome gp",
    "operating_income": """operatingincome operatingincomeloss operatingprofit opinc oiadp oiadpq ebit
        earningsbeforeinterestandtax""",
    "net_income": """netincome netincomeloss netprofit netearnings netinc profitaftertax netincomeaftertaxes ni niq
        nincome earnings profit""",
    "operating_cash_flow": """operatingcashflow netcashflowoperating cashflowfromoperations cashfromoperations
        netcashfromoperatingactivities netcashprovidedbyoperatingactivities totalcashfromoperatingactivities ncfo cfo
        oancf""",
    "total_assets": "totalassets assetstotal totalassetsreported bstotasset assets at atq bilanzsumme",
    "total_liabilities": "totalliabilities totalliabilitiesnetminorityinterest totalliab liabilities lt ltq",
    "total_equity": """totalequity totalstockholdersequity totalstockholderequity totalshareholdersequity
        totalshareholderequity stockholdersequity shareholdersequity bookequity equity seq seqq ceq ceqq""",
    "shares_outstanding": """sharesoutstanding estimatedsharesoutstanding commonstocksharesoutstanding
        commonsharesoutstanding weightedaverageshsout sharesbasic sharesdiluted numberofshares shares csho cshoq""",
    "earnings_per_share": "earningspershare eps basiceps epsbasic dilutedeps epsdiluted epspx epspxq",
}
_PERIOD = {"year": "fiscalyear foryear fyear year", "quarter": "fiscalquarter quarter fqtr"}
REPORT = FIGURES | _PERIOD | {
    "period_end": """periodend periodending periodended periodenddate fiscalperiodend fiscaldateending fiscalyearend
        quarterend yearend reportperiod enddate datadate asofdate calendardate date reportdate period timestamp""",
    "timestamp": """timestamp published publishdate publicationdate publication filingdate fillingdate filed
        announcementdate anndate datekey rdq reportdate""",
    "span": "fiscalperiod period periodtype fp",
}  # fmt: skip


def _score(*stems: str) -> str:
    return " ".join(stem + end for end in ("score", "riskscore", "pillarscore", "risk", "rating", "") for stem in stems)


GRADES = {
    "environment_score": _score("environment", "environmental", "env", "e"),
    "social_score": _score("social", "soc", "s"),
    "governance_score": _score("governance", "gov", "g"),
    "total_score": _score("totalesg", "esg", "esgtotal", "esgcombined", "total") + " overallscore score",
    "controversy": "highestcontroversy controversy controversyscore controversylevel controversies",
}
RATING = GRADES | COMPANY | {
    "timestamp": "timestamp ratingdate scoredate asofdate date lastprocessingdate lastupdated datum",
    "year": "ratingyear year fiscalyear",
    "month": "ratingmonth month",
}  # fmt: skip
