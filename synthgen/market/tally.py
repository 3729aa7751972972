"""The distinct times in a long column, in one pass where rows come in runs of rising time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numba
import numpy as np
import pyarrow as pa

BATCH_ROWS = 1 << 17


class Tally(NamedTuple):
    times: np.ndarray  # increasing
    counts: np.ndarray  # rows at each

    def where(self, chosen: np.ndarray) -> "Tally":
        return Tally(self.times[chosen], self.counts[chosen])


@numba.njit(cache=True, nogil=True)
def locate(known: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each time's place among the known ones, or -1. The places next to the previous row's are tried first."""
    places, at = np.empty(len(times), np.int64), 0
    for row, time in enumerate(times):
        if at + 1 < len(known) and known[at + 1] == time:
            at += 1
        elif not len(known) or time > known[-1]:
            at = len(known)
        elif at == len(known) or known[at] != time:
            at = np.searchsorted(known, time)
        places[row] = at if at < len(known) and known[at] == time else -1
    return places


def tally(parts: Iterable[Tally]) -> Tally:
    """The sum of the parts, whose own times may repeat and come in any order."""
    known, waiting, waiting_rows = Tally(np.empty(0, np.int64), np.empty(0, np.int64)), [], 0
    for part in parts:
        part = Tally(*_fold_runs(*part))
        places = locate(known.times, part.times)
        if (new := places < 0).any():
            waiting.append(part.where(new))
            waiting_rows += len(waiting[-1].times)
        _add_known(known.counts, places, part.counts)
        if waiting_rows > len(known.times):  # merging only when the size may double keeps the work linear
            known, waiting, waiting_rows = _merge([known, *waiting]), [], 0
    return _merge([known, *waiting]) if waiting else known


def row_times(rows: pa.Table) -> Iterator[Tally]:
    ones = np.ones(min(BATCH_ROWS, len(rows)), np.int64)
    return (Tally(batch["time"].to_numpy(), ones[: len(batch)]) for batch in rows.to_batches(BATCH_ROWS))


def _merge(parts: list[Tally]) -> Tally:
    times, counts = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(times, kind="stable")
    return Tally(*_fold_runs(times[order], counts[order]))


@numba.njit(cache=True, nogil=True)
def _fold_runs(times: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Adds up neighbouring rows of the same time."""
    distinct, sums, size = np.empty(len(times), np.int64), np.zeros(len(times), np.int64), 0
    for row, time in enumerate(times):
        size += row == 0 or time != times[row - 1]
        distinct[size - 1] = time
        sums[size - 1] += counts[row]
    return distinct[:size], sums[:size]


@numba.njit(cache=True, nogil=True)
def _add_known(sums: np.ndarray, places: np.ndarray, counts: np.ndarray) -> None:
    for row, place in enumerate(places):
        if place >= 0:
            sums[place] += counts[row]


def commonest(values: np.ndarray, weights: np.ndarray | None = None) -> int:
    """The value with most weight; the smallest where several tie."""
    distinct, inverse = np.unique(values, return_inverse=True)
    return int(distinct[np.bincount(inverse, weights).argmax()])
