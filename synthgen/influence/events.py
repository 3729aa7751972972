"""Significant rises, falls, volatility spells and volume bursts."""

from dataclasses import dataclass

import numpy as np

from synthgen.influence.signals import MEAN_SIZE, Signals

KINDS = ("rise", "fall", "spell", "burst")
LARGE_MOVE = 2.0  # standard deviations
SPELL_BARS, SPELL_LEVEL = 5, 1.6  # a spell starts when moves of the last bars average this multiple of the usual
BURST_LEVEL = 2.0  # multiple of the usual volume


@dataclass(frozen=True)
class Events:
    """Bars give tied times: events of one bar are simultaneous, and none is taken to have caused another."""

    fired: np.ndarray  # (symbols, kinds, bars) bool, with kinds as in KINDS
    watched: np.ndarray  # (symbols, bars) bool: where an event could have been seen

    def __getitem__(self, bars: slice) -> "Events":
        return Events(self.fired[..., bars], self.watched[..., bars])

    def log_likelihood(self, intensity: np.ndarray) -> np.ndarray:
        """Of each bar, under intensities shaped like `fired`."""
        return np.sum((self.fired * np.log(intensity + 1e-9) - intensity) * self.watched[:, None], axis=(0, 1))


def detect_events(signals: Signals) -> Events:
    """Like the signals, a bar's events depend on no later bar and on no other symbol."""
    watched = ~np.isnan(signals.move)
    excess = np.nan_to_num(np.abs(signals.move) / MEAN_SIZE - 1)
    recent = np.apply_along_axis(np.convolve, 1, excess, np.full(SPELL_BARS, 1 / SPELL_BARS))[:, : 1 - SPELL_BARS]
    stormy = 1 + recent > SPELL_LEVEL
    spell = stormy & np.diff(stormy, prepend=False)
    kinds = signals.move > LARGE_MOVE, signals.move < -LARGE_MOVE, spell, signals.volume > np.log(BURST_LEVEL)
    return Events(np.stack(kinds, axis=1) & watched[:, None], watched)
