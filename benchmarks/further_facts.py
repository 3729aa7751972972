"""Stylized facts that the yardstick lacks, in the form that its Judge takes."""

import numpy as np
from facts import cross_lagged, lagged, summed, unit

FURTHER = {}
TAILS = (0.01, 0.05, 0.95, 0.99)


def fact(function):
    FURTHER[function.__name__] = function
    return function


def each(x, y, lag=0):
    """Per symbol, the correlation of x now with y some bars later."""
    return (unit(x)[: len(x) - lag] * unit(y)[lag:]).mean(0)


def blocks(x, bars):
    return x[: len(x) // bars * bars].reshape(-1, bars, x.shape[1])


def wicks(p):
    top, bottom = np.maximum(p.open, p.close), np.minimum(p.open, p.close)
    return np.log(p.high / top)[1:], np.log(bottom / p.low)[1:]


def body(p):
    return np.log(p.close / p.open)[1:]


def hedged(p):
    r = unit(p.returns)
    market = unit(r.mean(1, keepdims=True))
    return r - market * (r * market).mean(0)


@fact
def dispersion(p):
    r = unit(p.returns)
    spread, market = r.std(1, keepdims=True), np.abs(r.mean(1, keepdims=True))
    quantiles = np.log(np.quantile(spread, (0.05, 0.5, 0.95)) + 0.01)
    return [*quantiles, *lagged(spread, spread, (1, 5, 20)), *lagged(spread, market, (0,))]


@fact
def hedged_returns(p):
    rest = hedged(p)
    size = np.abs(rest)
    return [*np.quantile(unit(rest), TAILS), *lagged(size, size, (1, 5, 20)), *cross_lagged(size, (0,))]


@fact
def long_short(p):
    """Random portfolios with no net position: their risk, tails and clustering."""
    weights = np.random.default_rng(0).standard_normal((p.returns.shape[1], 24))
    gains = unit(p.returns) @ unit(weights) / len(weights) ** 0.5
    size = np.abs(gains)
    return [np.log(gains.std(0)).mean(), *np.quantile(unit(gains), TAILS), *lagged(size, size, (1, 10))]


@fact
def pairs(p):
    """The spread between each symbol and the one it is most correlated with."""
    r = unit(p.returns)
    spread = r - r[:, (r.T @ r / len(r) - 2 * np.eye(r.shape[1])).argmax(1)]
    size = np.abs(spread)
    memory = [*lagged(spread, spread, (1,)), *lagged(size, size, (1, 10))]
    return [np.log(spread.std(0)).mean(), *np.quantile(unit(spread), (0.01, 0.99)), *memory]


@fact
def eigenvalues(p):
    r = unit(p.returns)
    values = np.linalg.eigvalsh(r.T @ r / len(r))[::-1]
    return np.log(np.r_[values[:4], np.median(values)] + 1e-6)


@fact
def down_correlation(p):
    """Average correlation on the market's worst, middling and best bars, and after its falls and rises."""
    r = unit(p.returns)
    market, n = r.mean(1), r.shape[1]
    low, high = np.quantile(market, (0.2, 0.8))
    groups = [market <= low, (market > low) & (market < high), market >= high]
    groups += [np.roll(groups[0], 1), np.roll(groups[2], 1)]
    return [(unit(r[group]).mean(1).var() * n - 1) / (n - 1) for group in groups]


@fact
def drawdowns(p):
    r = unit(p.returns)
    out = []
    for x in (r, unit(r.mean(1, keepdims=True))):
        for bars in (10, 50):
            path = blocks(x, bars).cumsum(1)
            depth = (np.maximum.accumulate(path.clip(0), 1) - path).max(1) / bars**0.5
            out += [depth.mean(), np.quantile(depth, 0.9)]
    return out


@fact
def variance_ratios(p):
    r = unit(p.returns)
    series = (r, unit(r.mean(1, keepdims=True)), unit(hedged(p)))
    return [(summed(x, bars) ** 2).mean() / bars for x in series for bars in (2, 5, 20)]


@fact
def skew(p):
    r = unit(p.returns)
    series = (r, summed(r, 5), r.mean(1, keepdims=True))
    return [(unit(x).clip(-5, 5) ** 3).mean() for x in series] + [(p.returns > 0).mean() - (p.returns < 0).mean()]


@fact
def volatility_of_volatility(p):
    out = []
    for bars in (5, 20):
        level = np.log(np.sqrt((blocks(unit(p.returns), bars) ** 2).mean(1)) + 0.02)
        out += [level.std(0).mean(), np.diff(level, axis=0).std(), level.mean(1).std()]
    return out


@fact
def gap_body_links(p):
    gap, (upper, lower) = p.gap * (~p.opening[:, None] if p.intraday else 1), wicks(p)
    signed = [*lagged(gap, body(p), (0,)), *lagged(body(p), gap, (1,)), *lagged(gap, upper - lower, (0,))]
    return [*signed, *lagged(np.abs(gap), p.range, (0,)), *lagged(np.abs(gap), np.abs(gap), (1,))]


@fact
def wick_shape(p):
    upper, lower = wicks(p)
    sizes = [(x.mean(0) / p.range.mean(0)).mean() for x in (upper, lower)]
    links = [(upper, lower), (body(p), upper - lower), (np.abs(body(p)), upper + lower), (upper + lower, p.log_volume)]
    return sizes + [each(x, y).mean() for x, y in links]


@fact
def shared_gaps_and_wicks(p):
    upper, lower = wicks(p)
    gap = p.gap[p.opening] if p.opening.sum() >= 3 else p.gap
    return [cross_lagged(x, (0,))[0] for x in (gap, np.abs(gap), upper, lower, upper - lower)]


@fact
def zero_shares(p):
    """Square roots, to even out the noise of rare and common cases. Adjustment leaves zeros slightly off."""
    return np.sqrt([(np.abs(x) < 1e-6).mean() + 1e-3 for x in (p.returns, p.gap, *wicks(p), p.range, p.volume)])


@fact
def lead_lag(p):
    r = unit(p.returns)
    return [*cross_lagged(r, (1, 2)), *lagged(r.mean(1, keepdims=True), np.abs(r), (1, 5))]


@fact
def volume_shape(p):
    v, change = unit(p.log_volume), np.diff(p.log_volume, axis=0)
    return [*np.quantile(v, TAILS), change.std(), *cross_lagged(change, (0,)), *lagged(p.returns, v, (0, 1))]


@fact
def each_kurtosis(p):
    return np.log((unit(p.returns) ** 4).mean(0))


@fact
def each_clustering(p):
    size = np.abs(p.returns)
    return np.mean([each(size, size, lag) for lag in range(1, 6)], 0)


@fact
def each_range(p):
    return np.log(p.range.mean(0) / np.abs(p.returns).mean(0))


@fact
def each_volume_memory(p):
    return np.r_[each(p.log_volume, p.log_volume, 1), np.log(p.log_volume.std(0))]
