"""Tiles: batches that hold the same run of bars for each of their scenarios and symbols, in that order."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from synthgen.errors import SynthgenError


def scenarios_in(tile: pa.RecordBatch) -> np.ndarray:
    numbers = tile["scenario"].to_tensor().to_numpy()
    return numbers[:: np.searchsorted(numbers, numbers[0], "right")]


def bars_in(tile: pa.RecordBatch) -> int:
    return len(tile) // (len(scenarios_in(tile)) * len(tile["symbol"].dictionary))


def select(tile: pa.RecordBatch, scenarios: Sequence[int], bars: int) -> pa.RecordBatch:
    """The tile cut to these scenarios, which ascend, and to its first `bars` bars."""
    places = np.searchsorted(held := scenarios_in(tile), scenarios)
    if bars >= bars_in(tile) and places[-1] - places[0] < len(places):
        each = len(tile) // len(held)
        return tile.slice(places[0] * each, len(places) * each)
    return tile.take(np.arange(len(tile)).reshape(len(held), -1, bars_in(tile))[places, :, :bars].ravel())


def by_block(scenarios: Sequence[int], block: int, available: int) -> Iterator[tuple[int, list[int]]]:
    """Each block that holds some of these scenarios, with those in order. Bad numbers are refused at once."""
    if not (isinstance(scenarios, range) and scenarios.step > 0):
        try:
            scenarios = sorted(set(map(operator.index, scenarios)))
        except TypeError:
            raise SynthgenError("Give scenarios as a list or a range of whole numbers, such as [0, 3].") from None
    if not scenarios or scenarios[0] < 0 or scenarios[-1] >= available:
        raise SynthgenError(f"Scenarios are numbered 0 to {available - 1:,}. Choose one or more of those.")
    return ((number, list(group)) for number, group in groupby(scenarios, lambda scenario: scenario // block))


def to_table(tiles: Iterable[pa.RecordBatch]) -> pa.Table:
    """All the rows, ordered by scenario, symbol and time."""
    blocks = groupby(tiles, lambda tile: tile["scenario"][0].as_py())
    return pa.Table.from_batches(_joined(list(block)) for _, block in blocks)


def _joined(block: list[pa.RecordBatch]) -> pa.RecordBatch:
    """One tile, of all these tiles' bars."""
    if len(block) == 1:
        return block[0]
    series = len(block[0]) // bars_in(block[0])

    def join(parts: Sequence[pa.Array]) -> pa.Array:
        if isinstance(first := parts[0], pa.DictionaryArray):
            return pa.DictionaryArray.from_arrays(join([part.indices for part in parts]), first.dictionary, safe=False)
        return pa.array(np.hstack([part.to_numpy().reshape(series, -1) for part in parts]).ravel(), first.type)

    return pa.record_batch([join([tile[name] for tile in block]) for name in block[0].schema.names], block[0].schema)
