"""One history, real or simulated, in the form that calibration's statistics read."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from synthgen.sampling.parameters import BODY, CHANNEL, GAP, LOWER, UPPER

WINDOW = 21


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
        if not len(ordered):
            return np.zeros(len(levels))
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

    @property
    def whole(self) -> np.ndarray:
        """Log returns from close to close, not standardised."""
        return self.fields[GAP] + self.fields[BODY]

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
    def local(self) -> list[np.ndarray]:
        """Returns, their sizes, ranges, wicks and volumes, each standardised within every window."""
        wicks = self.fields[UPPER] + self.fields[LOWER]
        return [in_windows(x) for x in (self.returns, self.size, self.range, wicks, self.volume)]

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
        return (np.array(pairs) - self.lagged(x, y, lags)) / max(
            np.average(self.frame.crowd - 1, weights=self.frame.crowd), 1
        )

    def _fitting(self, lags: Sequence[int]) -> list[int]:
        return [min(lag, len(self.market) // 2) for lag in lags]


def windows_of(x: np.ndarray) -> np.ndarray:
    size = min(WINDOW, x.shape[-1] // 3)
    return x[..., : x.shape[-1] // size * size].reshape(*x.shape[:-1], -1, size)


def window_mean(windows: np.ndarray) -> np.ndarray:
    return windows @ np.full(windows.shape[-1], 1 / windows.shape[-1], np.float32)


def in_windows(x: np.ndarray) -> np.ndarray:
    """x standardised within each window."""
    windows = windows_of(x)
    windows = windows - window_mean(windows)[..., None]
    windows *= 1 / np.sqrt(window_mean(np.square(windows)) + 1e-14)[..., None]
    return windows.reshape(len(x), -1)
