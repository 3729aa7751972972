"""The statistics that calibration matches. They run hundreds of times a fit, so they keep to float32 dot products."""

from collections.abc import Callable, Sequence

import numpy as np

from synthgen.models.sample import WINDOW, Sample, in_windows, window_mean, windows_of
from synthgen.sampling.parameters import BODY, GAP, LOWER, UPPER

Statistic = Callable[[Sample], Sequence[float] | np.ndarray]
STATISTICS: dict[str, Statistic] = {}


def statistic(function: Statistic) -> Statistic:
    STATISTICS[function.__name__] = function
    return function


def _correlation(x: np.ndarray, y: np.ndarray, lag: int = 0) -> float:
    x, y = x - x.mean(), y - y.mean()
    return x[: len(x) - lag] @ y[lag:] / np.sqrt((x @ x) * (y @ y) + 1e-20)


@statistic
def level(s: Sample) -> list[float]:
    return [np.average(np.log(s.volatility[:, 0]), weights=s.frame.counts - 0.999)]


@statistic
def tails(s: Sample) -> np.ndarray:
    return np.r_[s.frame.quantiles(s.returns, (0.001, 0.01, 0.05, 0.25, 0.75, 0.95, 0.99, 0.999)), kurtosis(s).mean()]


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
    windows = windows_of(s.returns)
    deviation = np.sqrt(window_mean(np.square(windows)))
    crowd = np.maximum((deviation > 1e-6).sum(0), 1)
    together = (windows_of(s.local[0].sum(0)) / crowd[:, None]).var(1)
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
    return [
        *sizes,
        np.square(gap.mean(0)).mean(),
        (size * s.size[:, gapped]).mean(),
        (size[:, 1:] * size[:, :-1]).mean(),
    ]


@statistic
def volume_memory(s: Sample) -> list[float]:
    return [s.frame.deviation(s.levels[0]).mean(), *s.lagged(s.volume, s.volume, (1, 2, 5, 20, 100))]


@statistic
def volume_links(s: Sample) -> list[float]:
    own = [*s.lagged(s.size, s.volume, (0, 1, 20)), *s.lagged(s.range, s.volume, (0,))]
    return [*own, *s.lagged(s.volume, s.size, (1,)), *s.crossed(s.volume, s.volume, (0, 1, 20))]


# Statistics within short windows describe the usual month, where the others lean on the few wild ones.


@statistic
def local_links(s: Sample) -> list[float]:
    _, size, _, wicks, volume = s.local
    body = in_windows(np.abs(s.fields[BODY]))
    return [
        *s.lagged(size, volume, (0, 1)),
        *s.lagged(body, volume, (0,)),
        *s.lagged(wicks, volume, (0,)),
        *s.lagged(size, wicks, (0,)),
    ]


@statistic
def local_memory(s: Sample) -> list[float]:
    returns, _, range_, _, volume = s.local
    return [value for x in (returns, range_, volume) for value in s.lagged(x, x, (1, 2, 5))]


@statistic
def local_comovement(s: Sample) -> list[float]:
    together = [window_mean(np.square(windows_of(x.mean(0)))) for x in s.local]
    return [*(x.mean() for x in together), together[2].std(), together[4].std()]


@statistic
def local_dispersion(s: Sample) -> list[float]:
    apart = np.abs(s.returns - s.market).mean(0, keepdims=True)
    link = np.mean(in_windows(apart) * in_windows(np.abs(s.market)[None]))
    return [link, np.mean(windows_of(apart).std(2) / (window_mean(windows_of(apart)) + 0.01))]


@statistic
def local_spread(s: Sample) -> list[float]:
    ranges, levels = windows_of(s.scaled_range), windows_of(s.levels[0])
    usual = window_mean(ranges) + 0.02
    uneven = np.sqrt(window_mean(np.square(ranges - usual[..., None]))) / usual
    steps = np.log(window_mean(np.abs(np.diff(levels))) + 0.02)
    spread = np.log(window_mean(np.abs(levels - window_mean(levels)[..., None])) + 0.02)
    return [uneven.mean(), uneven.std(), steps.mean(), steps.std(1).mean(), spread.mean()]


def measure(sample: Sample, further: Sequence[Statistic] = ()) -> list[np.ndarray]:
    return [np.nan_to_num(np.array(function(sample), np.float64)) for function in (*STATISTICS.values(), *further)]


def kurtosis(sample: Sample) -> np.ndarray:
    """Each symbol's, as a log."""
    squares = np.square(sample.returns)
    return np.log(np.vecdot(squares, squares) / sample.frame.counts + 1e-6)


def character(sample: Sample) -> np.ndarray:
    """(fields + 1, symbols): the log size of each field of each symbol, and last of its opening gaps."""
    fields, frame = sample.fields, sample.frame
    gap = np.abs(fields[GAP])
    wick = frame.mean(fields[UPPER] + fields[LOWER])
    sizes = [frame.mean(gap * ~frame.opening), sample.volatility, wick, wick, *map(frame.deviation, sample.levels)]
    return np.log(np.stack([*sizes, frame.mean(gap * frame.opening)])[..., 0] + 1e-12)
