"""A numba type that holds one float32 per scenario of a block, so that scalar-looking code compiles to SIMD.

Lanes never mix, so a scenario's numbers do not depend on its neighbours in the block. The type supports
`+ - * /`, `min`, `max`, `abs`, `math.sqrt` and `np.floor`, against itself or any plain number.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from synthgen.sampling.layout import BLOCK

Lanes = Any  # what annotations call a value of this type
intrinsic: Callable[[Callable], Any] = extending.intrinsic  # callers omit the first parameter
FLOATS = ir.VectorType(ir.FloatType(), BLOCK)
INTEGERS = ir.VectorType(ir.IntType(32), BLOCK)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


LANES = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == LANES:
        return value
    first = builder.insert_element(FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, INTEGERS(0))


def _binary(function: Callable, emit: Callable) -> None:
    type_callable(function)(lambda _: lambda a, b: LANES if LANES in (a, b) else None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_widen(context, builder, *pair) for pair in zip(values, signature.args, strict=True)))

    for kinds in (LANES, LANES), (LANES, types.Number), (types.Number, LANES):
        lower_builtin(function, *kinds)(lower)


def _unary(function: Callable, name: str) -> None:
    type_callable(function)(lambda _: lambda a: LANES if a == LANES else None)

    @lower_builtin(function, LANES)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(FLOATS, [FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{BLOCK}f32"), values)


def _arithmetic(instruction: str) -> Callable:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _choice(comparison: str) -> Callable:
    """The first operand where the comparison holds, else the second: a NaN in the first gives way to a bound."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _binary(getattr(operator, _name), _arithmetic(_instruction))
    _binary(getattr(operator, f"i{_name}"), _arithmetic(_instruction))
_binary(min, _choice("<"))
_binary(max, _choice(">"))
_unary(abs, "fabs")
_unary(math.sqrt, "sqrt")
_unary(np.floor, "floor")


@intrinsic
def fill(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return LANES(number), lambda context, builder, signature, values: _widen(context, builder, values[0], number)


@intrinsic
def as_lanes(_: Any, array: Any) -> Any:
    """A view of a contiguous float32 array whose last axis, of length BLOCK, becomes the lanes."""
    if array.dtype != types.float32 or array.layout != "C":
        return None
    kind = types.Array(LANES, array.ndim - 1, "C", aligned=False)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        old, new = context.make_array(array)(context, builder, values[0]), context.make_array(kind)(context, builder)
        shape, strides = (cgutils.unpack_tuple(builder, x)[:-1] for x in (old.shape, old.strides))
        data = builder.bitcast(old.data, new.data.type)
        populate_array(new, data=data, shape=shape, strides=strides, itemsize=4 * BLOCK, meminfo=None)
        return new._getvalue()

    return kind(array), lower


@intrinsic
def gather(_: Any, table: Any, position: Any, offset: Any) -> Any:
    """Each lane's `table.flat[int(position) + offset]`, unchecked."""
    if table.dtype != types.float32 or table.layout != "C":
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.gep(context.make_array(table)(context, builder, values[0]).data, [values[2]])
        indices, result = builder.fptosi(values[1], INTEGERS), FLOATS(None)
        for lane in map(ir.IntType(32), range(BLOCK)):
            value = builder.load(builder.gep(start, [builder.extract_element(indices, lane)]))
            result = builder.insert_element(result, value, lane)
        return result

    return LANES(table, LANES, types.intp), lower


@intrinsic
def split_exponent(_: Any, value: Any) -> Any:
    """A positive value as (m, e), where it equals m * 2**e and m lies between sqrt(1/2) and sqrt(2)."""
    kind = types.UniTuple(LANES, 2)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], INTEGERS)
        exponent = builder.ashr(builder.sub(bits, INTEGERS(0x3F3504F3)), INTEGERS(23))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, INTEGERS(23))), FLOATS)
        return context.make_tuple(builder, kind, [mantissa, builder.sitofp(exponent, FLOATS)])

    return kind(LANES), lower
