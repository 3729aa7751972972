"""Fits the Coverage of a market, so that drawn news has the covariances with returns that real news has."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from synthgen.market.history import History
from synthgen.news import coverage as at
from synthgen.news.coverage import GRID, LAGS, PHASES, SLOW, Coverage, Norms
from synthgen.news.timing import Flow

MOST_CELLS = 200_000  # with news, and without, that a regression samples
SHOWN, TRADABLE = 2.0, 3.0  # standard errors that a link needs; more where tone foretells returns, which is money
ROUNDS = 5  # of correction for what the floor on rates and the bounds on tone take from a link
NOISE_POINTS = 8
NEGLIGIBLE = 1e-15  # a variance
HAZARDS = np.geomspace(0.01, 0.9, 30)


class _Links(NamedTuple):
    """A weighted regression on the taps that the data supports."""

    taps: np.ndarray  # (channel, lag) of each
    design: np.ndarray  # (cells, taps)
    solver: np.ndarray  # (taps, cells)

    @classmethod
    def found(
        cls, x: np.ndarray, cells: tuple[np.ndarray, ...], y: np.ndarray, weight: np.ndarray, stories: int
    ) -> "_Links":
        """The least sure tap is dropped, until all that are left are sure."""
        reach = min(LAGS, stories // 100)
        allowed = np.zeros((4, 2 * LAGS + 1), bool)
        allowed[: at.SIZE + 1, LAGS - reach : LAGS + reach + 1] = stories >= 30
        allowed[at.JUMP, LAGS - 1 : LAGS + 2] = allowed[at.CLIMATE, 0] = reach == LAGS
        taps = np.argwhere(allowed)
        design = x[taps[:, 0], cells[0][:, None] + taps[:, 1], cells[1][:, None]].astype(float)
        centred = design - np.average(design, 0, weight)
        weighted, y = centred * weight[:, None], y - np.average(y, None, weight)
        gram, sums = weighted.T @ centred + 1e-6 * np.eye(len(taps)), weighted.T @ y
        scores = weighted * y[:, None]
        spreads = scores.T @ scores, weighted.T @ weighted * np.average(y**2, None, weight)  # robust, and plain
        needed = np.where((taps[:, 0] == at.MOVE) & (taps[:, 1] > LAGS), TRADABLE, SHOWN)
        kept = np.arange(len(taps))
        while True:
            inverse = np.linalg.inv(gram[np.ix_(kept, kept)])
            errors = np.max([np.diag(inverse @ spread[np.ix_(kept, kept)] @ inverse) for spread in spreads], 0) ** 0.5
            sureness = np.abs(inverse @ sums[kept]) / (needed[kept] * errors + 1e-12)
            if (sureness >= 1).all():
                return cls(taps[kept], design[:, kept], inverse @ weighted[:, kept].T)
            kept = np.delete(kept, sureness.argmin())

    def table(self, slopes: np.ndarray) -> np.ndarray:
        table = np.zeros((4, 2 * LAGS + 1))
        table[*self.taps.T] = slopes
        return table


def fit_coverage(history: History, flow: Flow, running: np.ndarray) -> Coverage:
    """`running` tells the bars at which the feed ran. Some symbol must have news at a bar that it trades in."""
    seen = history.present & running[:, None]
    places = np.flatnonzero((flow.count * seen).any(0))
    close, phase = history.close[:, places], at.phases(history.calendar, history.times)
    returns = at.changes(np.vstack([history.open[0, places], close[:-1]]), close)
    # Scenarios are like the whole history, so they are measured against it; the news's own years are against theirs.
    first, last = np.flatnonzero(running)[[0, -1]]
    span, norms = slice(max(first - 2 * SLOW, 0), last + LAGS + 1), _norms(returns, phase)
    returns, phase, seen = returns[span], phase[span], seen[span][:, places]
    channels = np.nan_to_num(_norms(returns, phase).channels(returns, phase))
    x = at.with_climate(np.pad(channels, ((0, 0), (SLOW + LAGS, LAGS), (0, 0))))
    count, tone, rng = flow.count[span][:, places] * seen, flow.tone[span][:, places], np.random.default_rng(0)
    return Coverage(
        places, **norms._asdict(), **_fit_counts(x, count, seen, phase, rng), **_fit_tone(x, count, tone, rng)
    )


def _norms(returns: np.ndarray, phase: np.ndarray) -> Norms:
    known, returns = np.isfinite(returns), np.nan_to_num(returns)
    bars = known.sum(0).clip(1)
    scale = np.sqrt((returns**2).sum(0) / bars).clip(1e-9)
    squares = np.minimum(np.abs(returns / scale), at.WILDEST) ** 2
    phase_scale = np.sqrt(_by_phase(squares, known, phase, 5))
    plain = Norms(scale, phase_scale, np.zeros((3, len(scale))))
    return plain._replace(centre=plain.channels(returns, phase).sum(1, float) / bars)


def _by_phase(found: np.ndarray, expected: np.ndarray, phase: np.ndarray, credit: float) -> np.ndarray:
    return (np.bincount(phase, found.sum(1), PHASES) + credit) / (np.bincount(phase, expected.sum(1), PHASES) + credit)


def _sample(chosen: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Flat indices of at most about MOST_CELLS of the chosen cells, and how many each stands for."""
    cells = np.flatnonzero(chosen)
    weight = max(len(cells) / MOST_CELLS, 1)
    return cells[rng.random(len(cells)) * weight < 1], weight


def _fit_counts(
    x: np.ndarray, count: np.ndarray, seen: np.ndarray, phase: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    rate = count.sum(0) / seen.sum(0)
    season = _by_phase(count, seen * rate, phase, 1)
    usual = rate * season[phase, None] * seen
    (busy, busy_weight), (quiet, quiet_weight) = _sample(count > 0, rng), _sample(seen & (count == 0), rng)
    cells = np.divmod(np.concatenate([busy, quiet]), len(rate))
    weight = np.repeat([busy_weight, quiet_weight], [len(busy), len(quiet)]) * usual[cells] / (1 + usual[cells])
    multiple, symbol = count[cells] / usual[cells], cells[1]
    links = _Links.found(x, cells, multiple, weight, len(busy))
    slopes = links.solver @ multiple
    signal = links.design @ slopes
    signal -= (np.bincount(symbol, weight * signal, len(rate)) / np.bincount(symbol, weight, len(rate)).clip(1e-12))[
        symbol
    ]
    gain = (1 + _shrunk_slopes(symbol, signal, multiple - 1 - signal, weight, len(rate))).clip(0)
    for _ in range(ROUNDS):
        drawn = at.excitement(links.design @ slopes, gain[symbol])
        means = np.bincount(symbol, weight * drawn, len(rate)) / np.bincount(symbol, weight, len(rate)).clip(1e-12)
        slopes += links.solver @ (multiple - drawn / means[symbol])
    expected = usual * at.excitement(at.filtered(x, links.table(slopes)), gain)
    mend = count.sum(0) / expected.sum(0)
    expected *= mend
    hazard, spread = _persistence((count - expected) / rate**0.5, expected / rate**0.5)
    excess = ((count - expected) ** 2 - expected).sum(0) / (expected**2).sum(0)
    trust = (count > 0).sum(0) / ((count > 0).sum(0) + 20)
    excess = trust * excess + (1 - trust) * np.median(excess)
    return {
        "rate": rate * mend,
        "season": season,
        "gain": gain,
        "burst": ((1 + excess) / (1 + spread) - 1).clip(1e-3, 100),
        "count_taps": links.table(slopes),
        "attention": np.array([hazard, spread]),
    }


def _fit_tone(x: np.ndarray, count: np.ndarray, tone: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    cells = np.unravel_index(_sample(count > 0, rng)[0], count.shape)
    real, stories, symbol, symbols = tone[cells], count[cells], cells[1], count.shape[1]
    ones, sizes = np.ones(len(real)), np.bincount(symbol, minlength=symbols).clip(1)
    means = real.mean() + _shrunk_slopes(symbol, ones, real - real.mean(), ones, symbols)
    links = _Links.found(x, cells, real - means[symbol], ones, len(real))
    noise = ndtri((np.arange(NOISE_POINTS)[:, None] + rng.uniform(1e-6, 1, len(real))) / NOISE_POINTS)
    slopes, level = np.zeros(len(links.taps)), np.zeros(symbols)
    for round_ in range(2 * ROUNDS + 1):
        latent = level[symbol] + links.design @ slopes + noise
        spread = latent.std()
        quantiles = _quantiles(latent / spread, real, stories)
        drawn = at.tone_of(latent / spread, stories, quantiles)
        if round_ < 2 * ROUNDS:
            step, mean = spread / (real.std() + 1e-9), drawn.mean(0)
            slopes += step * links.solver @ (real - mean)
            level += step * np.bincount(symbol, means[symbol] - mean, symbols) / sizes
    # What is left of the tone persists. The latent noise does so more, since its quantiles blur it.
    left, has_news = np.zeros(count.shape), np.zeros(count.shape)
    left[cells], has_news[cells] = real - drawn.mean(0), 1
    hazard, shared = _persistence(left, has_news)
    share = np.clip(shared / (np.mean(drawn * noise) ** 2 + 1e-12), NEGLIGIBLE, 0.95)
    return {
        "level": level / spread,
        "tone_taps": links.table(slopes / spread),
        "mood": np.array([hazard, share / spread**2]),
        "noise": np.array([(1 - share) ** 0.5 / spread]),
        "quantiles": quantiles,
    }


def _quantiles(latent: np.ndarray, tone: np.ndarray, count: np.ndarray) -> np.ndarray:
    """For each size of crowd, the real tone that has the rank of each point of GRID among the latent values."""
    crowd, rows = np.searchsorted(at.CROWDS, count, "right"), []
    for size in range(len(at.CROWDS) + 1):
        own = crowd == size if (crowd == size).sum() >= 30 else crowd >= 0
        ranks = np.searchsorted(np.sort(latent[:, own], None), GRID) / latent[:, own].size
        rows.append(np.sort(tone[own])[(ranks * (own.sum() - 1)).round().astype(int)])
    return np.array(rows)


def _shrunk_slopes(symbol: np.ndarray, x: np.ndarray, y: np.ndarray, weight: np.ndarray, symbols: int) -> np.ndarray:
    """Each symbol's slope of y on x, drawn towards 0 by as much as it may be chance."""
    squares = np.bincount(symbol, weight * x**2, symbols) + 1e-12
    slopes = np.bincount(symbol, weight * x * y, symbols) / squares
    robust = np.bincount(symbol, (weight * x * (y - slopes[symbol] * x)) ** 2, symbols)
    errors = np.maximum(robust, np.bincount(symbol, (weight * x) ** 2, symbols) * np.average(y**2, None, weight) / 4)
    errors = errors / squares**2 + 1e-12
    between = max(np.average(slopes**2 - errors, None, 1 / (errors + np.median(errors))), 0)
    return slopes * between / (between + errors)


def _persistence(left: np.ndarray, scale: np.ndarray) -> tuple[float, float]:
    """The hazard and variance for which left[t] left[t + k] is variance (1 - hazard)^k scale[t] scale[t + k]."""
    lags = np.arange(1, 11)
    products, scales = (np.array([np.vdot(x[lag:], x[:-lag]) for lag in lags]) for x in (left, scale))
    found, decays = products / (scales + 1e-12), (1 - HAZARDS[:, None]) ** lags
    chance = np.sqrt(np.vdot(left[1:] ** 2, left[:-1] ** 2)) / (scales[0] + 1e-12)
    if found[:3].sum() <= SHOWN * chance * 3**0.5:
        return HAZARDS[0], NEGLIGIBLE
    variances = (decays @ found / (decays**2).sum(1)).clip(NEGLIGIBLE, 2 * found.max())
    best = ((variances[:, None] * decays - found) ** 2 / lags).sum(1).argmin()
    return HAZARDS[best], variances[best]
