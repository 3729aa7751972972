import pytest

import synthgen
from synthgen.market import read_history
from tests.knowledge.companies import simulated_companies, simulated_ratings, simulated_reports
from tests.markets import simulated_bars, simulated_times

LISTED = [f"S{number:02}" for number in range(60)]  # the market has the first 12


@pytest.fixture(scope="session")
def bars():
    return simulated_bars(symbols=12, times=simulated_times(2100, start="2013-01-01"))


@pytest.fixture(scope="session")
def history(bars):
    return read_history(bars)


@pytest.fixture(scope="session")
def tables(bars):
    """S11 has no reports and S10 no rating."""
    return {
        "companies": simulated_companies(LISTED),
        "fundamentals": simulated_reports(bars).query("Ticker != 'S11'"),
        "esg": simulated_ratings(LISTED).query("symbol != 'S10'"),
    }


@pytest.fixture(scope="session")
def informed(history, tables):
    return synthgen.fit(history, "hawkes", **tables)


@pytest.fixture(scope="session")
def decades(informed, tmp_path_factory):
    """4 scenarios of 40 years, in several shards."""
    return informed.write(tmp_path_factory.mktemp("knowledge") / "run", 4, 10_400, 1, workers=1, shard_rows=300_000)
