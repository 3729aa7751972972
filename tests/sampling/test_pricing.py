import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.sampling.layout import BLOCK
from synthgen.sampling.pricing import Pricer, Quotes


def priced(size, drift=0.0, bars=2000, close=50.0, tick=(1, 100), softness=0.0, seed=0):
    moves = np.random.default_rng(seed).standard_t(3, (1, bars, 5, BLOCK)).clip(-8, 8) * size
    moves[:, :, 2:] = np.abs(moves[:, :, 2:])
    moves[:, :, :2] += drift / 2
    quotes = Quotes(*(np.array([x], float) for x in (close, softness, tick, (100, 1e6), [1000], [1])))
    return Pricer(quotes, BLOCK).price(moves[None].astype(np.float32))[:, :, 0], moves[0]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(1e-5, 0.5), st.floats(-0.5, 0.5), st.floats(1, 1e4), st.sampled_from([(1, 100), (25, 100), (5, 1)]))
def test_any_moves_make_valid_bars(size, drift, close, tick):
    (open_, high, low, close, volume), _ = priced(size, drift, close=close, tick=tick)
    assert np.isfinite(high).all()
    assert ((low > 0) & (low <= np.minimum(open_, close)) & (high >= np.maximum(open_, close))).all()
    assert (volume == volume.round()).all()


def test_prices_are_the_nearest_ticks_to_the_unrounded_path():
    (_, _, _, close, _), moves = priced(0.002, tick=(25, 100), close=500)
    exact = 500 * np.exp((moves[:, 0] + moves[:, 1]).cumsum(0)).T
    assert np.abs(close - exact).max() < 0.1251
    assert (close * 4 == (close * 4).round()).all()


def test_a_gap_or_wick_of_a_third_of_a_tick_does_not_vanish():
    moves = np.zeros((1, 1, 100, 5, BLOCK), np.float32)
    moves[..., 1, :] = 0.002 * (-1) ** np.arange(100)[:, None]
    moves[:, :, ::2, [0, 2, 3]] = 0.0033 / 50
    quotes = Quotes(*(np.array([x], float) for x in (50, 0, (1, 100), (100, 1e6), [1000], [1])))
    open_, high, low, close = Pricer(quotes, BLOCK).price(moves, in_ticks=True)[:4, 0, 0]
    gaps = open_ - np.r_[5000, close[:-1]]
    for ticks in gaps, high - np.maximum(open_, close), np.minimum(open_, close) - low:
        assert ticks.tolist() == [1, 0] * 50


def test_cents_are_the_floats_that_their_decimals_name():
    prices, _ = priced(0.002)
    assert all(float(f"{price:.2f}") == price for price in prices[:4].ravel()[::37])


def test_a_collapsed_or_soaring_price_keeps_moving():
    for drift in -0.05, 0.05:
        (_, _, _, close, _), _ = priced(0.02, drift, bars=20_000)
        assert np.abs(np.log10(close[:, -1])).min() > 90
        assert np.mean(np.diff(close[:, -500:]) == 0) < 0.2


def test_a_softened_price_passes_through_zero():
    (_, high, low, close, _), _ = priced(0.01, -0.003, softness=5.0)
    assert (close[:, 0] > 0).all()
    assert (close[:, -1] < 0).all()
    assert ((low <= close) & (close <= high)).all()
