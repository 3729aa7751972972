"""Tiles: batches that hold the same run of bars for each of their scenarios and symbols, in that order."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from synthgen.errors import SynthgenError


def scenarios_in(tile: pa.RecordBatch) -> np.ndarray:
    numbers = tile["scenario"].to_numpy()
    return numbers[:: np.searchsorted(numbers, numbers[0], "right")]


def bars_in(tile: pa.RecordBatch) -> int:
    return len(tile) // (len(scenarios_in(tile)) * len(tile["symbol"].dictionary))


def select(tile: pa.RecordBatch, scenarios: Sequence[int], bars: int) -> pa.RecordBatch:
    """The tile cut to these scenarios and to its first `bars` bars."""
    held = scenarios_in(tile)
    if len(scenarios) == len(held) and bars >= bars_in(tile):
        return tile
    rows = np.arange(len(tile)).reshape(len(held), -1, bars_in(tile))
    return tile.take(rows[np.searchsorted(held, scenarios), :, :bars].ravel())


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
    tables = []
    for _, group in groupby(tiles, lambda tile: tile["scenario"][0].as_py()):
        block = list(group)
        table = pa.Table.from_batches(block)
        if len(block) > 1:
            series = [np.arange(len(tile)) // bars_in(tile) for tile in block]
            table = table.take(np.argsort(np.concatenate(series), kind="stable"))
        tables.append(table)
    return pa.concat_tables(tables)
