"""Small fitted models and a dataset, shared so that the suite fits only a few. Tests must not change them."""

import pytest

import synthgen
from tests.markets import simulated_bars

EFFORT = 0.05


@pytest.fixture(scope="session")
def daily_bars():
    return simulated_bars(symbols=4, bars=600)


@pytest.fixture(scope="session")
def daily_model(daily_bars):
    """A `synthgen.Model`; its `.fitted` is the FittedModel."""
    return synthgen.fit(daily_bars, effort=EFFORT)


@pytest.fixture(scope="session")
def intraday_bars():
    """Half-hour bars in New York's zone, with fractional volume and open interest."""
    bars = simulated_bars(symbols=3, bars=780, interval="30min", seed=1)
    return bars.assign(
        timestamp=bars.timestamp.dt.tz_localize("America/New_York"),
        volume=bars.volume / 1000,
        open_interest=bars.groupby("symbol").volume.transform(lambda volume: volume.rolling(50, 1).mean()).round(),
    )


@pytest.fixture(scope="session")
def intraday_model(intraday_bars):
    return synthgen.fit(intraday_bars, "hawkes", effort=EFFORT)


@pytest.fixture(scope="session")
def model_folder(daily_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared") / "model"
    daily_model.save(folder)
    return folder


@pytest.fixture(scope="session")
def daily_dataset(daily_model, tmp_path_factory):
    """40 scenarios of 300 bars with seed 1, in three shards."""
    return daily_model.write(tmp_path_factory.mktemp("shared") / "dataset", 40, 300, 1, workers=1, shard_rows=20_000)


@pytest.fixture(scope="session")
def intraday_dataset(intraday_model, tmp_path_factory):
    """3 scenarios of 2,600 bars with seed 1. They cross a clock change."""
    return intraday_model.write(tmp_path_factory.mktemp("shared") / "dataset", 3, 2600, 1, workers=1)
