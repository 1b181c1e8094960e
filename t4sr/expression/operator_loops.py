"""Each operator as a vectorised loop, compiled by itself. The interpreter calls it by its address.

numba optimises a function again in each of its callers, which for all operators would take most of a minute.
"""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from t4sr.expression.operators import OPERATORS, Operator
from t4sr.runtime.compiled import by_address, elementwise

BLOCK = 64  # rows evaluated together: all of a formula's values stay in the first-level cache
_SIGNATURE = types.void(*[types.CPointer(types.float64)] * 5)


def _loop(operator: Operator) -> Any:
    value_and_slopes = elementwise(operator.value_and_slopes)

    def unary(result: Any, a: Any, b: Any, by_a: Any, by_b: Any) -> None:
        for row in range(BLOCK):
            result[row], by_a[row] = value_and_slopes(a[row])

    def binary(result: Any, a: Any, b: Any, by_a: Any, by_b: Any) -> None:
        for row in range(BLOCK):
            result[row], by_a[row], by_b[row] = value_and_slopes(a[row], b[row])

    apply = {1: unary, 2: binary}[operator.arity]
    apply.__name__ = apply.__qualname__ = f"apply_{operator.name}"
    return by_address(apply, _SIGNATURE)


_LOOPS = {operator.token: _loop(operator) for operator in OPERATORS if operator.arity}


@cache
def addresses() -> dict[int, int]:
    """By token. It loads the loops, or compiles them."""
    return {token: address() for token, address in _LOOPS.items()}


@intrinsic
def run_loop(typing_context: Any, address: Any, value: Any, slope: Any, node: Any, second: Any) -> Any:
    """On the rows of a node and its operands in the arrays `value` and `slope`, both [node, row]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, slopes = (context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in (1, 2))
        own, last = arguments[3:]
        first = builder.add(own, own.type(1))
        places = (values, own), (values, first), (values, last), (slopes, first), (slopes, last)
        rows = [builder.gep(start, [builder.mul(place, place.type(BLOCK))]) for start, place in places]
        kind = ir.FunctionType(ir.VoidType(), [row.type for row in rows])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), rows)
        return context.get_dummy_value()

    return types.void(types.int64, value, slope, types.int64, types.int64), generate
