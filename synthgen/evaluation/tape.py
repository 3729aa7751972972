"""One run of a market, real or synthetic, in the form that every statistic reads."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from synthgen.evaluation.statistics import standardised
from synthgen.market.history import History
from synthgen.market.moves import to_moves

FIELDS = ("gap", "body", "upper", "lower", "volume")


@dataclass(frozen=True)
class Tape:
    """The log parts of each bar (see `Moves`) and its volume: (bars, symbols), NaN where there is no bar."""

    gap: np.ndarray
    body: np.ndarray
    upper: np.ndarray
    lower: np.ndarray
    volume: np.ndarray
    overnight: np.ndarray  # (bars,): an intraday bar that follows a closed market
    time_of_day: np.ndarray  # (bars,): in [0, 1), and 0 for daily bars

    @classmethod
    def of(cls, history: History, softness: np.ndarray | None = None) -> "Tape":
        moves, calendar = to_moves(history, softness), history.calendar
        positions = calendar.positions(history.times)
        volume = np.where(history.present, history.channels["volume"], np.nan)
        overnight, time_of_day = positions.opening & calendar.intraday, positions.slot / calendar.slots
        return cls(moves.gap, moves.body, moves.upper, moves.lower, volume, overnight, time_of_day)

    def __len__(self) -> int:
        return len(self.body)

    def __getitem__(self, bars: slice | np.ndarray) -> "Tape":
        return Tape(*(getattr(self, name)[bars] for name in (*FIELDS, "overnight", "time_of_day")))

    def masked_like(self, other: "Tape") -> "Tape":
        """Drop what `other` lacks, so that late listings and missing bars weigh on both alike."""
        kept = {name: np.where(np.isnan(getattr(other, name)), np.nan, getattr(self, name)) for name in FIELDS}
        return replace(self, **kept)

    @property
    def width(self) -> int:
        return self.body.shape[-1]

    @cached_property
    def returns(self) -> np.ndarray:
        """Log returns from close to close. Intraday bars leave the overnight gap out."""
        return self.body + np.where(self.overnight[..., None], 0, self.gap)

    @cached_property
    def log_volume(self) -> np.ndarray:
        """Less its linear trend, and floored so that idle bars do not dominate. NaN where nothing ever trades."""
        level = np.nanmean(self.volume, 0)
        logs = np.log(self.volume / np.where(level > 0, level, np.nan) + 0.02)
        logs -= np.nanmean(logs, 0)
        time = standardised(np.arange(len(self))[:, None] + 0 * logs)
        return logs - time * np.nanmean(time * logs, 0)

    @cached_property
    def range(self) -> np.ndarray:
        return np.abs(self.body) + self.upper + self.lower
