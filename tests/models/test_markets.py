"""Markets of awkward shapes fit, and what is particular to them comes out again."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from synthgen.errors import SynthgenError
from synthgen.market import read_history
from synthgen.models.misfit import Misfit, look
from synthgen.models.standard import Bars
from synthgen.models.training import fit_model
from synthgen.models.trials import Trials
from tests.markets import simulated_bars
from tests.models.runs import assert_valid, mean_correlation, run

PRICES = ["open", "high", "low", "close"]
every_dynamics = pytest.mark.parametrize("kind", ["gnn-lstm", "hawkes"])
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def fitted(bars, kind="gnn-lstm"):
    return fit_model(read_history(bars), kind, effort=0.05)


def volatility(bars):
    return np.log(bars.close).groupby(bars.symbol).diff().groupby(bars.symbol).std().to_numpy()


SHAPES = {
    "one symbol": lambda: simulated_bars(1, 400),
    "a hundred bars": lambda: simulated_bars(2, 100),
    "more symbols than are tuned at once": lambda: simulated_bars(70, 150),
    "closes alone": lambda: simulated_bars(3, 400)[["symbol", "timestamp", "close"]],
    "one price a bar": lambda: (bars := simulated_bars(3, 400)).assign(**dict.fromkeys(PRICES, bars.close)),
    "three sessions": lambda: simulated_bars(2, 234, "5min"),
    "a late listing, a delisting and holes": lambda: (
        simulated_bars(4, 500).drop([*range(470), *range(700, 1000)]).sample(frac=0.95, random_state=0).sort_index()
    ),
}


@every_dynamics
@pytest.mark.parametrize("shape", SHAPES)
def test_awkward_shapes(shape, kind):
    real = SHAPES[shape]()
    bars = run(fitted(real, kind), 16, 500)
    assert_valid(bars)
    ratios = np.median(bars.returns.std(2), 0) / volatility(real)
    assert 0.6 < ratios.min() <= ratios.max() < 1.6
    assert bars.volume.any() == ("volume" in real)


@every_dynamics
def test_a_spread_crosses_zero_and_its_neighbours_do_not(kind):
    real = simulated_bars(3, 800)
    first = real.symbol == real.symbol[0]
    real.loc[first, PRICES] = (real.loc[first, PRICES] - real.close[first].iloc[-1]).round(2)
    bars = run(fitted(real, kind), 32, 800)
    assert_valid(bars)
    assert bars.close[:, 0].min() < 0 < bars.close[:, 0].max()
    assert np.median(np.diff(bars.close[:, 0]).std(1)) == pytest.approx(real.close[first].diff().std(), rel=0.5)
    assert bars.low[:, 1:].min() > 0


@every_dynamics
def test_symbols_with_too_little_to_learn_from_are_left_out_with_a_note(kind):
    real = simulated_bars(4, 300)
    new, weekly = (real.symbol == "S02") & (real.index % 300 < 298), (real.symbol == "S03") & (real.index % 5 > 0)
    model = fitted(real[~new & ~weekly], kind)
    assert model.symbols == ("S00", "S01")
    assert "left out: 2 (S02, S03)" in model.notes[-1]


@every_dynamics
def test_symbols_with_hours_of_their_own(kind):
    real = simulated_bars(2, 24 * 40, "1h", round_the_clock=True)
    hour = real.timestamp.dt.hour
    assert_valid(
        run(fitted(real[np.where(real.symbol == "S00", hour.between(8, 15), hour.between(14, 20))], kind), 4, 200)
    )


@every_dynamics
def test_volume_that_is_reported_from_halfway_keeps_its_level(kind):
    real = simulated_bars(2, 800)
    volume = run(fitted(real.assign(volume=real.volume * (real.index % 800 > 400)), kind), 16, 400).volume
    assert np.median(volume) == pytest.approx(real.volume.median(), rel=0.5)


@every_dynamics
def test_an_illiquid_symbol_keeps_its_flat_bars(kind):
    real = simulated_bars(2, 800)
    idle = (np.random.default_rng(0).random(len(real)) < 0.4) & (real.index % 800 > 0)
    stale = real.close.mask(idle).ffill()
    real.loc[idle] = real.assign(**dict.fromkeys(PRICES, stale), volume=0)[idle]
    bars = run(fitted(real, kind), 16, 800)
    assert np.mean(bars.returns == 0) == pytest.approx(0.4, abs=0.1)
    assert np.mean(bars.volume == 0) == pytest.approx(0.4, abs=0.15)


def test_price_limits_hold(history):
    previous = np.vstack([history.open[:1], history.close[:-1]])
    ratios = {name: (getattr(history, name) / previous).clip(0.96, 1.04) for name in PRICES}
    base = 500 * ratios["close"].cumprod(0) / ratios["close"]
    limited = replace(history, **{name: (base * ratio).round(2) for name, ratio in ratios.items()})
    bars = run(fit_model(limited, effort=0.05), 16, 500)
    assert 1.0395 < (bars.high[..., 1:] / bars.close[..., :-1]).max() < 1.041
    assert 0.959 < (bars.low[..., 1:] / bars.close[..., :-1]).min() < 0.9605


def test_a_monthly_roll_and_open_interest_come_out_again():
    real = simulated_bars(2, 1500)
    rolling = real.timestamp.dt.is_month_start | (real.timestamp.dt.day <= 3)
    bars = run(fitted(real.assign(open_interest=np.where(rolling, 100, 1000) + real.index % 7)), 16, 500)
    day = (bars.timestamp - bars.timestamp.astype("M8[M]")).astype("m8[D]").astype(int)
    assert np.median(bars.open_interest[day == 0]) < 300
    assert np.median(bars.open_interest[day > 8]) > 800


def test_twin_listings_stay_twins_among_many():
    real = simulated_bars(8, 1000)
    twin = real[real.symbol == real.symbol[0]].assign(symbol="TWIN")
    twin[PRICES] = twin[PRICES].mul(np.exp(np.random.default_rng(0).normal(0, 0.002, 1000).cumsum()), axis=0).round(2)
    model = fitted(pd.concat([real, twin]))
    pair = [model.symbols.index(name) for name in (real.symbol[0], "TWIN")]
    assert mean_correlation(run(model, 16, 1000).returns[:, pair]) > 0.93


def test_the_same_seed_fits_the_same_model(daily_bars, daily_model):
    assert fitted(daily_bars).digest == daily_model.fitted.digest


def test_calibration_brings_free_runs_closer_to_history(history):
    trials = Trials(history, Bars.of(history), 10**6)
    misfit, errors = Misfit(trials), []
    for effort in 0.24, 0.25:  # the second is the least that calibrates
        dynamics = fit_model(history, effort=effort).dynamics
        seen = [one for block in range(500, 504) for one in trials.block(dynamics, look, block)]
        errors.append(misfit.by_group(misfit.errors(seen)).mean())
    assert errors[1] < 0.9 * errors[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda bars: bars.groupby("symbol").head(60), "too short"),
        (lambda bars: bars.assign(**dict.fromkeys(PRICES, 5.0)), "constant"),
    ],
)
def test_a_history_with_nothing_to_learn_is_refused(daily_bars, change, message):
    with pytest.raises(SynthgenError, match=message):
        fitted(change(daily_bars))
