"""A system's rates as a short program over registers, each of which holds one value for every lane.

The integrator evaluates a few lanes many times, where the tape's bookkeeping would cost more than the arithmetic.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from t4sr.expression.formula import Formula, apply, number
from t4sr.expression.operators import ADD, BY_NAME, NEG, NUMBER, OPERATORS, POW, SQRT, VARIABLE, Operator
from t4sr.expression.own_functions import written_out
from t4sr.model.system import roots
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.compiled import elementwise


class Program(NamedTuple):
    """The registers are the columns, then the numbers, then the result of each instruction."""

    numbers: FloatArray
    instructions: IntArray  # [instruction, its token or an operand's register]
    rates: IntArray  # their registers


def _dispatcher(operators: Sequence[Operator]) -> Callable[..., None]:
    if not operators:
        return elementwise(lambda token, registers, result, a, b, lanes: None)
    first, others = operators[0], _dispatcher(operators[1:])
    own_token, value_and_slopes = first.token, elementwise(first.value_and_slopes)

    def unary(token: int, registers: FloatArray, result: Any, a: Any, b: Any, lanes: Any) -> None:
        if token != own_token:
            return others(token, registers, result, a, b, lanes)
        for lane in range(lanes):
            registers[result + lane] = value_and_slopes(registers[a + lane])[0]

    def binary(token: int, registers: FloatArray, result: Any, a: Any, b: Any, lanes: Any) -> None:
        if token != own_token:
            return others(token, registers, result, a, b, lanes)
        for lane in range(lanes):
            registers[result + lane] = value_and_slopes(registers[a + lane], registers[b + lane])[0]

    apply = {1: unary, 2: binary}[first.arity]
    apply.__qualname__ = f"execute_{first.name}"
    return elementwise(apply)


#: Its places and its number of lanes are unsigned, which spares the test for an index from the end.
execute = _dispatcher([operator for operator in OPERATORS if operator.arity])


def _is_whole(formula: Formula, node: int) -> bool:
    node += formula.tokens[node] == NEG
    return bool(formula.tokens[node] == NUMBER and formula.values[node] % 1 == 0)


def with_roots_floored(formula: Formula) -> Formula:
    """What falls under 0 beneath a root counts as 0, as when a tank runs empty."""
    for node in reversed(np.flatnonzero((formula.tokens == SQRT) | (formula.tokens == POW)).tolist()):
        if formula.tokens[node] == SQRT or not _is_whole(formula, formula.end_of(node + 1)):
            formula = formula.replaced(node + 1, apply(BY_NAME["max"].token, formula.subtree(node + 1), number(0.0)))
    return formula


@lru_cache(maxsize=64)
def _assembled(tokens: bytes, values: bytes, columns: int, count: int) -> Program:
    formula = Formula(np.frombuffer(tokens, np.int64), np.frombuffer(values))
    parts = [written_out(formula.subtree(root)) for root in roots(formula, count)]
    formula = apply(ADD, *parts)
    numbers = np.unique(formula.values[formula.tokens == NUMBER])
    known: dict[tuple[int, int, int], int] = {}  # so that a part which stands twice is worked out once

    def leaf(token: int, value: float) -> int:
        return int(value) if token == VARIABLE else columns + int(numbers.searchsorted(value))

    def branch(token: int, *operands: int) -> int:
        return known.setdefault((token, operands[0], operands[-1]), columns + len(numbers) + len(known))

    rates = [part.fold(leaf, branch) for part in parts]
    return Program(numbers, np.array(list(known), np.int64).reshape(-1, 3), np.array(rates, np.int64))


def assembled(formula: Formula, columns: int, count: int) -> Program:
    """For the sum of `count` rates, with columns in the place of its constants."""
    return _assembled(formula.tokens.tobytes(), formula.values.tobytes(), columns, count)
