"""A row of WIDTH float32 numbers that numba keeps in the processor's vector registers.

Plain loops send each partial sum through memory, and BLAS spends longer packing a small matrix than multiplying it.
Lanes add, subtract, multiply and divide; wherever lanes are taken, a number stands for itself in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # numba's annotation wrongly has callers pass the typing context

WIDTH = 64
VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
INDICES = ir.VectorType(ir.IntType(32), WIDTH)
FAST = ["fast"]  # lets a product and a sum become one instruction


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


LANES = Lanes()


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of a place in a C-ordered float32 array, counted through all of its rows."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), VECTOR.as_pointer())


@intrinsic
def load(_typing: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return LANES(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, place: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(array, types.intp, LANES), generate


def _lane_by_lane(operation: Callable[..., Any], *kinds: Any) -> tuple[Any, Any]:
    """An intrinsic's signature and code, from an operation that takes the builder and then vectors."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def vector(value: Any, kind: Any) -> Any:
            if kind == LANES:
                return value
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(VECTOR(None), number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, INDICES(None))

        return operation(builder, *map(vector, arguments, kinds))

    return LANES(*kinds), generate


@intrinsic
def repeated(_typing: Any, number: Any) -> Any:
    return _lane_by_lane(lambda _builder, lanes: lanes, number)


@intrinsic
def larger(_typing: Any, first: Any, second: Any) -> Any:
    return _lane_by_lane(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), first, second)


@intrinsic
def if_positive(_typing: Any, lanes: Any, then: Any, otherwise: Any) -> Any:
    def choose(builder: Any, tested: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", tested, VECTOR(None)), *choices)

    return _lane_by_lane(choose, lanes, then, otherwise)


@intrinsic
def summed(_typing: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        while (half := sums.type.count // 2) > 0:
            halves = (ir.VectorType(ir.IntType(32), half)(list(range(at, at + half))) for at in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, each) for each in halves), flags=FAST)
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(LANES), generate


def _define(sign: Any, instruction: str) -> None:
    @intrinsic
    def apply(_typing: Any, first: Any, second: Any) -> Any:
        return _lane_by_lane(lambda b, x, y: getattr(b, instruction)(x, y, flags=FAST), first, second)

    @overload(sign, jit_options={"forceinline": True})
    def _on_lanes(first, second):  # type: ignore[no-untyped-def]  # numba wants the lambda's very signature
        return (lambda first, second: apply(first, second)) if LANES in (first, second) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
