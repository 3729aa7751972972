"""A numba type that holds several float32 side by side, so that scalar-looking code compiles to SIMD.

It supports `+ - * /`, `fma`, `min`, `max`, `abs`, `math.sqrt` and `np.floor`. A plain number, or a single lane, stands
for the same value in every lane. Lanes never mix and the compiler may not regroup or fuse operations, so a scenario's
numbers depend neither on its neighbours nor on how many lanes there are.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable
from numba.np.arrayobj import populate_array

Lanes = Any  # what annotations call a value of this type
Width = tuple[int, ...]  # a number of lanes, as a tuple that long: numba knows its length when it compiles
intrinsic: Callable[[Callable], Any] = extending.intrinsic  # callers omit the first parameter
INDEX = ir.IntType(32)


class LanesType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes({width})")
        self.width = width
        self.floats, self.integers = (x if width == 1 else ir.VectorType(x, width) for x in (ir.FloatType(), INDEX))

    def can_convert_to(self, context: Any, other: Any) -> Conversion | None:
        return Conversion.promote if self.width == 1 and isinstance(other, LanesType) else None


register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.floats))


def _widest(*kinds: Any) -> LanesType | None:
    return max((kind for kind in kinds if isinstance(kind, LanesType)), key=lambda kind: kind.width, default=None)


@lower_cast(LanesType, LanesType)
def _widen(context: Any, builder: Any, kind: Any, wanted: LanesType, value: Any) -> Any:
    if not isinstance(kind, LanesType):
        kind, value = LanesType(1), context.cast(builder, value, kind, types.float32)
    if kind == wanted:
        return value
    first = builder.insert_element(wanted.floats(None), value, INDEX(0))
    return builder.shuffle_vector(first, first, wanted.integers(0))


def _lanewise(emit: Callable) -> Callable:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(signature.args, values, strict=True)
        return emit(builder, *(_widen(context, builder, kind, signature.return_type, x) for kind, x in operands))

    return lower


def _binary(function: Callable, emit: Callable) -> None:
    type_callable(function)(lambda _: lambda a, b: _widest(a, b))
    for kinds in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *kinds)(_lanewise(emit))


def _built_in(name: str) -> Callable:
    def emit(builder: Any, *values: Any) -> Any:
        floats = values[0].type
        full_name = f"llvm.{name}.v{floats.count}f32" if isinstance(floats, ir.VectorType) else f"llvm.{name}.f32"
        kind = ir.FunctionType(floats, [floats] * len(values))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), values)

    return emit


def _choice(comparison: str) -> Callable:
    """The first operand where the comparison holds, else the second: a NaN in the first gives way to a bound."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _binary(getattr(operator, _name), getattr(ir.IRBuilder, _instruction))
    _binary(getattr(operator, f"i{_name}"), getattr(ir.IRBuilder, _instruction))
_binary(min, _choice("<"))
_binary(max, _choice(">"))
for _function, _name in (abs, "fabs"), (math.sqrt, "sqrt"), (np.floor, "floor"):
    type_callable(_function)(lambda _: lambda a: _widest(a))
    lower_builtin(_function, LanesType)(_lanewise(_built_in(_name)))


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one step where the CPU has one."""
    return (_widest(a, b, c) or LanesType(1))(a, b, c), _lanewise(_built_in("fmuladd"))


@intrinsic
def fill(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return LanesType(1)(number), _lanewise(lambda builder, value: value)


@intrinsic
def as_lanes(_: Any, array: Any, width: Any) -> Any:
    """A view of a contiguous array, of float32 or of lanes, that joins each `width` neighbours on its last axis."""
    if array.layout != "C" or not (array.dtype == types.float32 or isinstance(array.dtype, LanesType)):
        return None
    kind = types.Array(LanesType(getattr(array.dtype, "width", 1) * len(width)), array.ndim, "C", aligned=False)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        old, new = context.make_array(array)(context, builder, values[0]), context.make_array(kind)(context, builder)
        (*shape, last), (*strides, _) = (cgutils.unpack_tuple(builder, x) for x in (old.shape, old.strides))
        size, data = last.type(4 * kind.dtype.width), builder.bitcast(old.data, new.data.type)
        shape.append(builder.udiv(last, last.type(len(width))))
        populate_array(new, data=data, shape=shape, strides=[*strides, size], itemsize=size, meminfo=None)
        return new._getvalue()

    return kind(array, width), lower


@intrinsic
def gather(_: Any, table: Any, position: Any, offset: Any) -> Any:
    """Each lane's `table.flat[int(position) + offset]`, unchecked."""
    if table.dtype != types.float32 or table.layout != "C":
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.gep(context.make_array(table)(context, builder, values[0]).data, [values[2]])
        indices, result = builder.fptosi(values[1], position.integers), position.floats(None)
        if position.width == 1:
            return builder.load(builder.gep(start, [indices]))
        for lane in map(INDEX, range(position.width)):
            value = builder.load(builder.gep(start, [builder.extract_element(indices, lane)]))
            result = builder.insert_element(result, value, lane)
        return result

    return position(table, position, types.intp), lower


@intrinsic
def split_exponent(_: Any, value: Any) -> Any:
    """A positive value as (m, e), where it equals m * 2**e and m lies between sqrt(1/2) and sqrt(2)."""
    kind, floats, integers = types.UniTuple(value, 2), value.floats, value.integers

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], integers)
        exponent = builder.ashr(builder.sub(bits, integers(0x3F3504F3)), integers(23))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, integers(23))), floats)
        return context.make_tuple(builder, kind, [mantissa, builder.sitofp(exponent, floats)])

    return kind(value), lower
