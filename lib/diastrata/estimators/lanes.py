"""A row of float32 numbers that numba keeps in the processor's vector registers.

Plain loops send each partial sum through memory, and BLAS spends longer packing a small matrix than multiplying it.
Lanes add, subtract, multiply and divide; wherever lanes are taken, a number stands for itself in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # numba's annotation wrongly has callers pass the typing context

FAST = ["fast"]  # lets a product and a sum become one instruction
FLOAT, INDEX = ir.FloatType(), ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes({width})")
        self.width = width


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(FLOAT, kind.width))


def of_width(width: int) -> tuple[Any, Any]:
    """Two ways to make lanes: `load(array, place)`, and `repeated(number)`."""

    @intrinsic
    def load(_typing: Any, array: Any, place: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.load(_address(context, builder, array, arguments, width), align=4)

        return Lanes(width)(array, types.intp), generate

    @intrinsic
    def repeated(_typing: Any, number: Any) -> Any:
        return _lane_by_lane(lambda _builder, lanes: lanes, number, width=width)

    return load, repeated


@intrinsic
def store(_typing: Any, array: Any, place: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments, lanes.width), align=4)

    return types.none(array, types.intp, lanes), generate


@njit
def aligned_zeros(size: int) -> np.ndarray:
    """They start on a cache line: lanes that lie across two take twice as long to load."""
    zeros = np.zeros(size + 16, np.float32)
    start = -np.int64(zeros.ctypes.data) % 64 // 4
    return zeros[start : start + size]


def _address(context: Any, builder: Any, kind: Any, arguments: Any, width: int) -> Any:
    """Of a place in a C-ordered float32 array, counted through all of its rows."""
    data = context.make_array(kind)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), ir.VectorType(FLOAT, width).as_pointer())


def _lane_by_lane(operation: Callable[..., Any], *kinds: Any, width: int = 0) -> tuple[Any, Any]:
    """An intrinsic's signature and code, from an operation that takes the builder and then vectors."""
    width = width or next(kind.width for kind in kinds if isinstance(kind, Lanes))

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def vector(value: Any, kind: Any) -> Any:
            if isinstance(kind, Lanes):
                return value
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(ir.VectorType(FLOAT, width)(None), number, INDEX(0))
            return builder.shuffle_vector(first, first, ir.VectorType(INDEX, width)(None))

        return operation(builder, *map(vector, arguments, kinds))

    return Lanes(width)(*kinds), generate


@intrinsic
def lane(_typing: Any, lanes: Any, place: Any) -> Any:
    return types.float32(lanes, types.intp), lambda _c, builder, _s, given: builder.extract_element(*given)


@intrinsic
def larger(_typing: Any, first: Any, second: Any) -> Any:
    return _lane_by_lane(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), first, second)


@intrinsic
def smaller(_typing: Any, first: Any, second: Any) -> Any:
    return _lane_by_lane(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y), first, second)


@intrinsic
def if_positive(_typing: Any, lanes: Any, then: Any, otherwise: Any) -> Any:
    def choose(builder: Any, tested: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", tested, tested.type(None)), *choices)

    return _lane_by_lane(choose, lanes, then, otherwise)


@intrinsic
def positive_lanes(_typing: Any, lanes: Any) -> Any:
    """A word with a bit set for each."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_ordered(">", arguments[0], arguments[0].type(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(lanes.width)), ir.IntType(64))

    return types.uint64(lanes), generate


@intrinsic
def lowest_bit(_typing: Any, word: Any) -> Any:
    """The place of a word's lowest set bit, in one instruction."""
    return types.int64(types.uint64), lambda _c, builder, _s, given: builder.cttz(*given, ir.IntType(1)(0))


@intrinsic
def summed(_typing: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        while (half := sums.type.count // 2) > 0:
            halves = (ir.VectorType(INDEX, half)(list(range(at, at + half))) for at in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, each) for each in halves), flags=FAST)
        return builder.extract_element(sums, INDEX(0))

    return types.float32(lanes), generate


def _define(sign: Any, instruction: str) -> None:
    @intrinsic
    def apply(_typing: Any, first: Any, second: Any) -> Any:
        return _lane_by_lane(lambda b, x, y: getattr(b, instruction)(x, y, flags=FAST), first, second)

    @overload(sign, jit_options={"forceinline": True})
    def _on_lanes(first, second):  # type: ignore[no-untyped-def]  # numba wants the lambda's very signature
        has_lanes = isinstance(first, Lanes) or isinstance(second, Lanes)
        return (lambda first, second: apply(first, second)) if has_lanes else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
