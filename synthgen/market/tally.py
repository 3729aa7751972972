"""The distinct times in a long column, in one pass where rows come in runs of rising time.

Kernels index with unsigned numbers, which spares a test for negative ones at every row.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numba
import numpy as np
import pyarrow as pa

from synthgen.market.threads import in_threads, split

BATCH_ROWS = 1 << 17


class Tally(NamedTuple):
    times: np.ndarray  # increasing
    counts: np.ndarray  # rows at each

    def where(self, chosen: np.ndarray) -> "Tally":
        return Tally(self.times[chosen], self.counts[chosen])


@numba.njit(cache=True, nogil=True, inline="always")
def seek(known: np.ndarray, time: int, at: int) -> int:
    """The first place with this time or a later one, else the last. Those from `at` onwards are tried first."""
    if known[np.uint64(at)] <= time:
        for place in range(at, min(at + 8, len(known))):
            if known[np.uint64(place)] >= time:
                return place
    last = len(known) - 1
    return last if time > known[last] else int(np.searchsorted(known, time))


@numba.njit(cache=True, nogil=True)
def locate(known: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each time's place among the known ones, or -1."""
    places, at = np.full(len(times), -1), 0
    for row in range(len(times) if len(known) else 0):
        at = seek(known, times[row], at)
        if known[at] == times[row]:
            places[row] = at
    return places


def tally(parts: Iterable[Tally]) -> Tally:
    """The sum of the parts, whose own times may repeat and come in any order."""
    known, waiting, waiting_rows = Tally(np.empty(0, np.int64), np.empty(0, np.int64)), [], 0
    for part in parts:
        waiting.append(Tally(*_add_known(*known, *part)))
        waiting_rows += len(waiting[-1].times)
        if waiting_rows > len(known.times):  # merging only when the size may double keeps the work linear
            known, waiting, waiting_rows = _merge([known, *waiting]), [], 0
    return _merge([known, *waiting]) if waiting_rows else known


def tally_rows(rows: pa.Table) -> Tally:
    if len(rows) and rows["symbol"][0] == rows["symbol"][-1]:  # a file for each symbol is mostly in order already
        times = np.array(rows["time"])
        if (times[1:] > times[:-1]).all():
            return Tally(times, np.ones(len(times), np.int64))
    ones = np.ones(min(BATCH_ROWS, len(rows)), np.int64)
    batches = [Tally(batch["time"].to_numpy(), ones[: len(batch)]) for batch in rows.to_batches(BATCH_ROWS)]
    return tally(in_threads(tally, split(batches, pa.cpu_count())))


def _merge(parts: list[Tally]) -> Tally:
    times, counts = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(times, kind="stable")
    return Tally(*_add_known(times[:0], counts[:0], times[order], counts[order]))


@numba.njit(cache=True, nogil=True)
def _add_known(
    known: np.ndarray, sums: np.ndarray, times: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Adds the counts of known times to their sums. Returns the rest, with neighbours of one time added up."""
    rest, size, at, row = np.empty((2, len(times)), np.int64), 0, 0, 0
    while row < len(times):
        time, count = times[np.uint64(row)], 0
        while row < len(times) and times[np.uint64(row)] == time:
            count, row = count + counts[np.uint64(row)], row + 1
        if len(known):
            at = seek(known, time, at)
        if len(known) and known[np.uint64(at)] == time:
            sums[np.uint64(at)] += count
        else:
            rest[0, size], rest[1, size], size = time, count, size + 1
    return rest[0, :size].copy(), rest[1, :size].copy()


def commonest(values: np.ndarray, weights: np.ndarray | None = None) -> int:
    """The value with most weight; the smallest where several tie."""
    if values.min() == values.max():
        return int(values[0])
    distinct, inverse = np.unique(values, return_inverse=True)
    return int(distinct[np.bincount(inverse, weights).argmax()])
