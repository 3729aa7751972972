"""Arrays from Arrow's pool, which reuses large blocks where malloc would fault in new pages."""

import math

import numpy as np
import pyarrow as pa


def pooled(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An empty one."""
    return np.ndarray(shape, dtype, pa.allocate_buffer(math.prod(shape) * np.dtype(dtype).itemsize))


def filled(shape: tuple[int, ...], values: np.ndarray, dtype: type) -> np.ndarray:
    """The values, broadcast to the shape and cast."""
    array = pooled(shape, dtype)
    array[...] = values
    return array
