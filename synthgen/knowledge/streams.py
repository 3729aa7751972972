"""Random numbers for the tables beside the bars: SplitMix64, in NumPy and in compiled code alike.

Any number of a stream follows from its key and its place, so a million short scenarios cost nothing to seed.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable


def stream_keys(block: range, seed: int, table: str) -> np.ndarray:
    """One for each scenario."""
    root = np.random.SeedSequence(seed, spawn_key=tuple(table.encode())).generate_state(1, np.uint64)
    return bits(root, np.arange(block.start, block.stop))


@register_jitable
def bits(key: Any, place: Any) -> Any:
    """64 of them, which can be the key of a further stream."""
    z = key + np.uint64(place) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@register_jitable
def uniform(key: Any, place: Any) -> Any:
    return np.int64(bits(key, place) >> np.uint64(11)) * 2.0**-53


class Draws:
    """Each scenario's uniform numbers, in turn."""

    def __init__(self, block: range, seed: int, table: str) -> None:
        self._keys, self._taken = stream_keys(block, seed, table)[:, None], 0

    def take(self, *shape: int) -> np.ndarray:
        """(scenarios, *shape)"""
        places = self._taken + np.arange(np.prod(shape))
        self._taken += len(places)
        return uniform(self._keys, places).reshape(len(self._keys), *shape)
