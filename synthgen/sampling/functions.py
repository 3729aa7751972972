"""Elementary functions and matrix products on lanes."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from synthgen.sampling.lanes import Lanes, Width, as_lanes, fma, gather, split_exponent
from synthgen.sampling.parameters import KNOTS

# The kernel allocates nothing, so it needs none of numba's reference counting.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
INLINED_OPTIONS: dict[str, Any] = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
inlined: Callable[[Callable], Any] = numba.njit(**INLINED_OPTIONS)

PANEL = 4  # outputs of a matrix product that are kept in registers together
INLINED_MODULES = "functions", "lanes", "layout", "parameters", "predict", "surprise"  # compiled into other files' code


def compiled(function: Any) -> Any:
    """Compile once and keep on disk. numba watches only a function's own file, so its name carries the others'."""
    sources = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in INLINED_MODULES)
    function.__qualname__ += f"_{zlib.crc32(sources):08x}"
    return numba.njit(function, cache=True, nogil=True, **OPTIONS)


@inlined
def clip(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return min(max(x, low), high)


@inlined
def exp(x: Lanes) -> Lanes:
    """The (3, 3) Padé form of exp(x / 8), squared three times: within 1e-5 for |x| < 5, and 2e-3 for |x| < 12."""
    y = x * 0.125
    even, odd = fma(y * y, 12.0, 120.0), y * fma(y, y, 60.0)
    y = (even + odd) / (even - odd)
    y *= y
    y *= y
    return y * y


@inlined
def log(x: Lanes) -> Lanes:
    mantissa, exponent = split_exponent(x)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    return fma(exponent, 0.6931472, s * fma(fma(s * s, 0.4120199, 0.6665562), s * s, 2.0))


@inlined
def tanh(x: Lanes) -> Lanes:
    """Lambert's continued fraction, within 1e-4."""
    x = clip(x, -4.97, 4.97)
    s = x * x
    return x * fma(fma(s + 378.0, s, 17325.0), s, 135135.0) / fma(fma(fma(s, 28.0, 3150.0), s, 62370.0), s, 135135.0)


@inlined
def sigmoid(x: Lanes) -> Lanes:
    return fma(tanh(0.5 * x), 0.5, 0.5)


@inlined
def interpolate(table: np.ndarray, x: Lanes, row: Lanes) -> Lanes:
    """Read a row of the table, whose KNOTS + 1 values stand evenly from -1 to 1."""
    place = clip(fma(x, KNOTS / 2, KNOTS / 2), 0.0, KNOTS - 0.001)
    knot = fma(row, KNOTS + 1, np.floor(place))
    below, above = gather(table, knot, 0), gather(table, knot, 1)
    return fma(above - below, place - np.floor(place), below)


@inlined
def add_product(sums: np.ndarray, inputs: np.ndarray, matrix: np.ndarray, across: Width) -> None:
    """sums += inputs @ matrix, with `across` neighbouring sums worked out as one."""
    out, weights = as_lanes(sums, across), as_lanes(matrix, across)
    in_panels = len(out) - len(out) % PANEL
    for k in range(0, in_panels, PANEL):
        a, b, c, d = out[k], out[k + 1], out[k + 2], out[k + 3]
        for j in range(len(inputs)):
            x, w = inputs[j], weights[j, k:]
            a, b, c, d = fma(x, w[0], a), fma(x, w[1], b), fma(x, w[2], c), fma(x, w[3], d)
        out[k], out[k + 1], out[k + 2], out[k + 3] = a, b, c, d
    for k in range(in_panels, len(out)):
        a = out[k]
        for j in range(len(inputs)):
            a = fma(inputs[j], weights[j, k], a)
        out[k] = a
