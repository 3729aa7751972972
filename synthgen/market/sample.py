"""Real prices for the demo: five US stocks, daily, 2000 to 2013 (Quandl WIKI Prices, public domain)."""

from importlib.metadata import distribution
from pathlib import Path


def sample_path() -> Path:
    return Path(str(distribution("bokeh_sampledata").locate_file("bokeh_sampledata/_data/stocks.csv.gz")))
