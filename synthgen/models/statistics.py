"""The statistics that calibration matches. They run hundreds of times a fit, so they keep to float32 dot products."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from synthgen.sampling.parameters import BODY, CHANNEL, GAP, LOWER, UPPER

Statistic = Callable[["Sample"], Sequence[float] | np.ndarray]
STATISTICS: dict[str, Statistic] = {}
WINDOW = 21


def statistic(function: Statistic) -> Statistic:
    STATISTICS[function.__name__] = function
    return function


class Frame:
    """Which bars exist. Simulated runs borrow history's frame, so that holes bias both alike."""

    def __init__(self, present: np.ndarray, opening: np.ndarray) -> None:
        """`present` is (symbols, bars); `opening` marks the bars that open an intraday session."""
        self.present, self.opening = np.ascontiguousarray(present), opening
        self.mask = None if present.all() else self.present.astype(np.float32)
        self.weights = np.ones(len(opening), np.float32) if self.mask is None else self.mask
        self.counts, self.crowd = (np.maximum(present.sum(axis), 1).astype(np.float32) for axis in (1, 0))
        self.gapped = np.flatnonzero(opening) if opening.sum() >= 3 else slice(None)
        self.time = self.standard(np.tile(np.arange(present.shape[1], dtype=np.float32), (len(present), 1)))

    def masked(self, x: np.ndarray) -> np.ndarray:
        return x if self.mask is None else x * self.mask

    def mean(self, x: np.ndarray) -> np.ndarray:
        return (np.vecdot(x, self.weights) / self.counts)[:, None]

    def centred(self, x: np.ndarray) -> np.ndarray:
        return self.masked(x - self.mean(x))

    def deviation(self, centred: np.ndarray) -> np.ndarray:
        return np.sqrt(np.vecdot(centred, centred) / self.counts + 1e-24)[:, None]

    def standard(self, x: np.ndarray) -> np.ndarray:
        x = self.centred(x)
        x *= 1 / self.deviation(x)
        return x

    def quantiles(self, x: np.ndarray, levels: Sequence[float], bars: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Of x, which holds the given bars alone."""
        ordered = np.sort(x if self.mask is None else x[self.present[:, bars]], None)
        places = np.array(levels) * (len(ordered) - 1)
        return (ordered[np.floor(places).astype(int)] + ordered[np.ceil(places).astype(int)]) / 2


class Sample:
    """One history, as (fields, symbols, bars) with zeros for missing bars. Its series are standardised."""

    def __init__(self, fields: np.ndarray, frame: Frame) -> None:
        self.fields, self.frame = fields, frame
        raw = frame.centred(fields[BODY] + fields[GAP] * (~frame.opening).astype(np.float32))
        self.volatility = frame.deviation(raw)
        self.returns = raw * (1 / self.volatility)
        self.size = frame.standard(np.abs(self.returns))
        self.market = self.returns.sum(0) / frame.crowd
        self.scaled_range = (np.abs(fields[BODY]) + fields[UPPER] + fields[LOWER]) * (1 / self.volatility)
        self.range = frame.standard(self.scaled_range)

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """Each channel's log, less its trend."""
        frame = self.frame
        logs = [frame.centred(np.log(x + (0.02 * frame.mean(x) + 1e-12))) for x in self.fields[CHANNEL:]]
        return [x - frame.time * (np.vecdot(x, frame.time) / frame.counts)[:, None] for x in logs]

    @cached_property
    def volume(self) -> np.ndarray:
        return self.levels[0] * (1 / np.maximum(self.frame.deviation(self.levels[0]), 1e-3))

    @cached_property
    def hedged(self) -> np.ndarray:
        market = self.frame.masked(self.market[None])
        beta = np.vecdot(self.returns, market) / (np.vecdot(market, market) + 1e-12)
        return self.returns - beta[:, None] * market

    @cached_property
    def local_returns(self) -> np.ndarray:
        return _in_windows(self.returns)

    @cached_property
    def totals(self) -> np.ndarray:
        return np.cumsum(self.returns, 1)

    def summed(self, bars: int) -> tuple[np.ndarray, slice]:
        """Returns over that many bars, in overlapping windows, and the bars at which they end."""
        ends = slice(bars, None, max(bars // 3, 1))
        return (self.totals[:, ends] - self.totals[:, : -bars : ends.step]) * bars**-0.5, ends

    def lagged(self, x: np.ndarray, y: np.ndarray, lags: Sequence[int]) -> list[float]:
        """The correlation of x with the same symbol's y, some bars later."""
        bars, total = x.shape[1], self.frame.counts.sum()
        return [np.vecdot(x[:, : bars - k], y[:, k:]).sum() / (total * (1 - k / bars)) for k in self._fitting(lags)]

    def crossed(self, x: np.ndarray, y: np.ndarray, lags: Sequence[int]) -> np.ndarray:
        """The correlation of x with the other symbols' y, some bars later."""
        pairs = self.lagged(x.sum(0)[None], y.sum(0)[None], lags)
        return (np.array(pairs) - self.lagged(x, y, lags)) / max(np.average(self.frame.crowd - 1, weights=self.frame.crowd), 1)

    def _fitting(self, lags: Sequence[int]) -> list[int]:
        return [min(lag, len(self.market) // 2) for lag in lags]


def _windows(x: np.ndarray) -> np.ndarray:
    size = min(WINDOW, x.shape[-1] // 3)
    return x[..., : x.shape[-1] // size * size].reshape(*x.shape[:-1], -1, size)


def _window_mean(windows: np.ndarray) -> np.ndarray:
    return windows @ np.full(windows.shape[-1], 1 / windows.shape[-1], np.float32)


def _in_windows(x: np.ndarray) -> np.ndarray:
    """x standardised within each window."""
    windows = _windows(x)
    windows = windows - _window_mean(windows)[..., None]
    windows *= 1 / np.sqrt(_window_mean(np.square(windows)) + 1e-14)[..., None]
    return windows.reshape(len(x), -1)


def _correlation(x: np.ndarray, y: np.ndarray, lag: int = 0) -> float:
    x, y = x - x.mean(), y - y.mean()
    return x[: len(x) - lag] @ y[lag:] / np.sqrt((x @ x) * (y @ y) + 1e-20)


@statistic
def level(s: Sample) -> list[float]:
    return [np.average(np.log(s.volatility[:, 0]), weights=s.frame.counts - 0.999)]


@statistic
def tails(s: Sample) -> np.ndarray:
    return s.frame.quantiles(s.returns, (0.001, 0.01, 0.05, 0.25, 0.75, 0.95, 0.99, 0.999))


@statistic
def horizon_tails(s: Sample) -> np.ndarray:
    sums = (s.summed(min(bars, len(s.market) // 3)) for bars in (5, WINDOW))
    return np.concatenate([s.frame.quantiles(x, (0.01, 0.05, 0.95, 0.99), ends) for x, ends in sums])


@statistic
def return_memory(s: Sample) -> list[float]:
    ratios = [np.square(s.summed(min(bars, len(s.market) // 3))[0]).mean() for bars in (10, 60)]
    return [*s.lagged(s.returns, s.returns, (1, 2, 3, 5)), *s.crossed(s.returns, s.returns, (1,)), *ratios]


@statistic
def clustering(s: Sample) -> list[float]:
    return s.lagged(s.size, s.size, (1, 2, 5, 10, 20, 50, 100, 200))


@statistic
def leverage(s: Sample) -> list[float]:
    return [*s.lagged(s.returns, s.size, (1, 2, 5, 10, 20)), *s.crossed(s.returns, s.size, (1, 10))]


@statistic
def comovement(s: Sample) -> list[float]:
    return [*s.crossed(s.returns, s.returns, (0,))]


@statistic
def joint_extremes(s: Sample) -> list[float]:
    ordered, shares = np.sort(s.returns), []
    for share in 0.01, 0.05:
        places = np.ceil(share * s.frame.counts).astype(int)[:, None]
        low, high = (np.take_along_axis(ordered, at, 1) for at in (places, -1 - places))
        for hits in s.returns < low, s.returns > high:
            count = hits.sum(0, np.int16).astype(np.float32)
            shares.append(count @ (count - 1) / max(count @ (s.frame.crowd - 1), 1))
    return shares


@statistic
def spillover(s: Sample) -> np.ndarray:
    return s.crossed(s.size, s.size, (0, 1, 5, 20, 50))


@statistic
def regimes(s: Sample) -> list[float]:
    """How correlation and volatility move from window to window, and together."""
    windows = _windows(s.returns)
    deviation = np.sqrt(_window_mean(np.square(windows)))
    crowd = np.maximum((deviation > 1e-6).sum(0), 1)
    together = (_windows(s.local_returns.sum(0)) / crowd[:, None]).var(1)
    heat = np.log(deviation.sum(0) / crowd + 1e-3)
    logs = np.log(deviation[deviation > 1e-6] + 0.05)
    moving = [together.mean(), together.std(), _correlation(together, heat), _correlation(together, together, 1)]
    return [*moving, heat.std(), logs.std()]


@statistic
def portfolio(s: Sample) -> np.ndarray:
    totals = np.cumsum(s.market)
    horizon = min(10, len(totals) // 3)
    ordered = np.sort(s.market), np.sort(totals[horizon:] - totals[:-horizon])
    return np.concatenate([x[(np.array([0.01, 0.05, 0.95, 0.99]) * len(x)).astype(int)] for x in ordered])


@statistic
def dispersion(s: Sample) -> list[float]:
    """What is left when the market is hedged away."""
    left = np.abs(s.hedged)
    spread, size = np.log(left.sum(0) / s.frame.crowd + 0.01), s.frame.standard(left)
    links = [_correlation(spread, spread, 1), _correlation(spread, np.abs(s.market))]
    return [spread.mean(), spread.std(), *links, *s.lagged(size, size, (1, 20))]


@statistic
def bar_shape(s: Sample) -> list[float]:
    body, upper, lower = s.fields[BODY], s.fields[UPPER], s.fields[LOWER]
    place = (body + lower - upper) / (np.abs(body) + upper + lower + 1e-12)
    ranges = s.frame.quantiles(s.scaled_range, (0.05, 0.5, 0.95))
    return [*ranges, *s.lagged(place, place, (0,)), *s.lagged(s.range, s.size, (0,))]


@statistic
def wicks(s: Sample) -> list[float]:
    upper, lower = s.frame.standard(s.fields[UPPER]), s.frame.standard(s.fields[LOWER])
    across = [*s.crossed(upper, upper, (0,)), *s.crossed(lower, lower, (0,))]
    return [*across, *s.lagged(upper, lower, (0, 1)), *s.lagged(lower, s.size, (0,)), *s.lagged(upper, s.size, (0,))]


@statistic
def range_memory(s: Sample) -> list[float]:
    return [*s.lagged(s.range, s.range, (1, 5, 20, 100)), *s.crossed(s.range, s.range, (0,))]


@statistic
def gaps(s: Sample) -> list[float]:
    gapped = s.frame.gapped
    gap = s.fields[GAP][:, gapped] / s.volatility
    sizes = np.log(s.frame.quantiles(np.abs(gap), (0.5, 0.9, 0.99), gapped) + 0.02)
    gap /= np.sqrt(np.square(gap).mean(1, keepdims=True) + 1e-12)
    size = np.abs(gap) - np.abs(gap).mean()
    return [*sizes, np.square(gap.mean(0)).mean(), (size * s.size[:, gapped]).mean(), (size[:, 1:] * size[:, :-1]).mean()]


@statistic
def volume_memory(s: Sample) -> list[float]:
    return [s.frame.deviation(s.levels[0]).mean(), *s.lagged(s.volume, s.volume, (1, 2, 5, 20, 100))]


@statistic
def volume_links(s: Sample) -> list[float]:
    own = [*s.lagged(s.size, s.volume, (0, 1, 20)), *s.lagged(s.range, s.volume, (0,))]
    return [*own, *s.lagged(s.volume, s.size, (1,)), *s.crossed(s.volume, s.volume, (0, 1, 20))]


@statistic
def locally(s: Sample) -> list[float]:
    """Links within short windows. These describe the usual week, where the rest lean on the few wild ones."""
    wicks = s.fields[UPPER] + s.fields[LOWER]
    series = s.size, s.range, wicks, s.volume
    returns, size, range_, wicks, volume = local = [s.local_returns, *map(_in_windows, series)]
    links = [*s.lagged(size, volume, (0,)), *s.lagged(wicks, volume, (0,)), *s.lagged(size, wicks, (0,))]
    memory = [value for x in (returns, range_, volume) for value in s.lagged(x, x, (1, 2))]
    return [*links, *memory, *(s.crossed(x, x, (0,))[0] for x in local)]


@statistic
def local_spread(s: Sample) -> list[float]:
    ranges, levels = _windows(s.scaled_range), _windows(s.levels[0])
    usual = _window_mean(ranges) + 0.02
    uneven = np.sqrt(_window_mean(np.square(ranges - usual[..., None]))) / usual
    steps = np.log(_window_mean(np.abs(np.diff(levels))) + 0.02)
    spread = np.log(_window_mean(np.abs(levels - _window_mean(levels)[..., None])) + 0.02)
    return [uneven.mean(), uneven.std(), steps.mean(), steps.std(1).mean(), spread.mean()]


def measure(sample: Sample) -> list[np.ndarray]:
    return [np.nan_to_num(np.array(function(sample), np.float64)) for function in STATISTICS.values()]


def character(sample: Sample) -> np.ndarray:
    """(fields + 1, symbols): the log size of each field of each symbol, and last of its opening gaps."""
    fields, frame = sample.fields, sample.frame
    gap = np.abs(fields[GAP])
    wick = frame.mean(fields[UPPER] + fields[LOWER])
    sizes = [frame.mean(gap * ~frame.opening), sample.volatility, wick, wick, *map(frame.deviation, sample.levels)]
    return np.log(np.stack([*sizes, frame.mean(gap * frame.opening)])[..., 0] + 1e-12)
