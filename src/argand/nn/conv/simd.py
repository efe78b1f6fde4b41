"""A register of `LANES` complex64 numbers, as a value inside Numba kernels.

LLVM lowers each operation to whatever the CPU has. Numba's own vectoriser cannot keep a block of
sums in registers, which is where a matrix product gets its speed. `+`, `-` and `*` act on each
part alone, as on real numbers. Indices are flat, count complex entries and are not checked.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.codegen import get_host_cpu_features
from numba.core.datamodel import default_manager
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8 if "+avx512f" in get_host_cpu_features() else 4

_PARTS = 2 * LANES
_FLOATS = ir.VectorType(ir.FloatType(), _PARTS)
_PAIRS = ir.VectorType(ir.DoubleType(), LANES)
_POINTER = _FLOATS.as_pointer()
_INDEX = ir.IntType(32)
_DATA = default_manager[types.float32[::1]].get_field_position("data")  # in any array


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _VectorType("ComplexLanes")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _operation(result: Any, emit: Callable[..., Any]) -> Any:
    """A function for kernels, whose code is `emit(builder, *arguments)`."""

    def typed(context: Any, *arguments: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            unpacked = [builder.extract_value(values[0], i) for i in range(len(arguments))]
            return emit(builder, *unpacked)

        return result(types.StarArgTuple.from_types(arguments)), lower

    return intrinsic(typed)


def _address(builder: Any, array: Any, index: Any, unit: Any = _PAIRS.element) -> Any:
    data = builder.extract_value(array, _DATA)
    return builder.gep(builder.bitcast(data, unit.as_pointer()), [index])


def _lane_address(builder: Any, lane: int, unit: Any, array: Any, *where: Any) -> Any:
    index, step, last = where
    lane = builder.select(builder.icmp_signed("<", last, last.type(lane)), last, last.type(lane))
    return _address(builder, array, builder.add(index, builder.mul(lane, step)), unit)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INDEX, len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


def _repeat(builder: Any, scalar: Any, kind: Any) -> Any:
    first = builder.insert_element(kind(ir.Undefined), scalar, _INDEX(0))
    return builder.bitcast(_shuffle(builder, first, [0] * kind.count), _FLOATS)


def _load(builder: Any, array: Any, index: Any) -> Any:
    return builder.load(builder.bitcast(_address(builder, array, index), _POINTER), align=4)


def _store(builder: Any, array: Any, index: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(_address(builder, array, index), _POINTER), align=4)


def _broadcast(builder: Any, array: Any, index: Any) -> Any:
    return _repeat(builder, builder.load(_address(builder, array, index), align=4), _PAIRS)


def _gather(kind: Any, builder: Any, *where: Any) -> Any:
    vector = kind(None)
    for lane in range(LANES):
        entry = builder.load(_lane_address(builder, lane, kind.element, *where), align=4)
        vector = builder.insert_element(vector, entry, _INDEX(lane * kind.count // LANES))
    return builder.bitcast(vector, _FLOATS)


def _scatter(builder: Any, vector: Any, *where: Any) -> None:
    pairs = builder.bitcast(vector, _PAIRS)
    for lane in reversed(range(LANES)):
        address = _lane_address(builder, lane, _PAIRS.element, *where)
        builder.store(builder.extract_element(pairs, _INDEX(lane)), address, align=4)


def _fill(builder: Any, real: Any, imag: Any) -> Any:
    parts = [_repeat(builder, builder.fptrunc(x, _FLOATS.element), _FLOATS) for x in (real, imag)]
    return builder.select(ir.VectorType(ir.IntType(1), _PARTS)([1, 0] * LANES), *parts)


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _rearranged(first: int, second: int) -> Any:
    order = [2 * lane + part for lane in range(LANES) for part in (first, second)]
    return _operation(_VECTOR, lambda builder, vector: _shuffle(builder, vector, order))


def _arithmetic(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(symbol, _VECTOR, _VECTOR)(
        lambda _, builder, __, values: getattr(builder, instruction)(*values, flags=["contract"])
    )


load = _operation(_VECTOR, _load)  # (array, index): LANES entries in a row
store = _operation(types.none, _store)  # (array, index, vector)
broadcast = _operation(_VECTOR, _broadcast)  # (array, index): one entry, in every lane
fill = _operation(_VECTOR, _fill)  # (real, imag): one number, in every lane
if_less = _operation(_VECTOR, _if_less)  # (a, b, then, otherwise), part by part
# Lane i lies at index + min(i, last)·step. Lanes past the last repeat it, and are not stored.
gather = _operation(_VECTOR, partial(_gather, _PAIRS))  # (array, index, step, last)
gather_real = _operation(_VECTOR, partial(_gather, _FLOATS))  # the same, from real entries
scatter = _operation(types.none, _scatter)  # (vector, array, index, step, last)
swapped = _rearranged(1, 0)  # (im, re) in each lane
reals = _rearranged(0, 0)  # (re, re)
imags = _rearranged(1, 1)  # (im, im)

_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
