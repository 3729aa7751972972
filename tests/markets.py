"""Simulated markets for tests."""

import numpy as np
import pandas as pd


def simulated_times(bars, interval="1D", round_the_clock=False, start="2021-01-04"):
    """Weekdays, or 09:30 to 16:00 on weekdays; round the clock, every interval in UTC."""
    if round_the_clock:
        return pd.date_range(start, periods=bars, freq=interval, tz="UTC", unit="us")
    if pd.Timedelta(interval) >= pd.Timedelta("1D"):
        return pd.bdate_range(start, periods=bars, unit="us")
    session = pd.timedelta_range("9h30min", "15h59min59s", freq=interval).to_numpy()
    days = pd.bdate_range(start, periods=bars // len(session) + 1).to_numpy()
    return pd.DatetimeIndex((days[:, None] + session).ravel()[:bars]).as_unit("us")


def simulated_bars(symbols=4, bars=600, interval="1D", seed=0, round_the_clock=False, times=None):
    """Long-form bars of S00, S01, ... with a common factor, volatility clustering, cent prices and volume.

    `times` replaces the stamps that `bars`, `interval` and `round_the_clock` would give.
    """
    times = simulated_times(bars, interval, round_the_clock) if times is None else pd.DatetimeIndex(times)
    rng, shape = np.random.default_rng(seed), (len(times), symbols)

    def correlated():
        return 0.6 * rng.standard_normal((shape[0], 1)) + 0.8 * rng.standard_normal(shape)

    log_volatility = 0.1 * correlated()
    for bar in range(1, len(times)):
        log_volatility[bar] += 0.96 * log_volatility[bar - 1]
    days_per_bar = min(pd.Timedelta(interval) / pd.Timedelta("6h30min"), 1)
    volatility = 0.012 * days_per_bar**0.5 * np.exp(log_volatility)
    gap, body = 0.3 * volatility * correlated(), volatility * correlated()
    close = rng.uniform(50, 200, symbols) * np.exp(np.cumsum(gap + body, 0))
    open_ = close * np.exp(-body)
    high = np.maximum(open_, close) * np.exp(0.5 * volatility * rng.exponential(size=shape))
    low = np.minimum(open_, close) * np.exp(-0.5 * volatility * rng.exponential(size=shape))
    volume = 1e6 * days_per_bar * np.exp(log_volatility + 0.3 * np.abs(body / volatility) + 0.25 * correlated())
    prices = {"open": open_, "high": high, "low": low, "close": close}
    return pd.DataFrame(
        {
            "symbol": np.repeat([f"S{number:02}" for number in range(symbols)], len(times)),
            "timestamp": times[np.tile(np.arange(len(times)), symbols)],
            **{name: values.T.ravel().round(2) for name, values in prices.items()},
            "volume": volume.T.ravel().astype(np.int64),
        }
    )
