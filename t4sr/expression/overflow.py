"""The parts of a formula that may overflow although its value does not, as in a steep sigmoid.

NumPy carries on with infinity, but a spreadsheet stops at an error, so there these parts get a ceiling.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

from t4sr.expression.layout import Call, Column, Limit, Node, Power, Product, Sum, Text
from t4sr.expression.operators import BY_TOKEN

_ROOM = 690.0  # the logarithm of 1e300
_STEEP = 8  # a lower power overflows only past 1e38
_GROWING, _LEVELLING = ("exp", "cosh", "sinh"), ("exp", "tanh", "atan", "erf")


def number_of(node: Node | Fraction) -> float:
    """NaN if it is more than arithmetic on numbers."""
    match node:
        case Fraction():
            return float(node)
        case Text(text):
            return float(text)
        case Sum(terms):
            return sum(map(number_of, terms))
        case Product(above, below, negative):
            return (-1) ** negative * math.prod(map(number_of, above)) / (math.prod(map(number_of, below)) or math.nan)
    return math.nan


def ceilings(node: Node, room: float = 0.0) -> Iterator[tuple[Node, float]]:
    """Each such part, with the largest logarithm that it may have. `room` is 0 where the value grows with the node."""
    match node:
        case Limit(part):
            yield from ceilings(part, room)
        case Sum(terms):
            for term in terms:
                yield from ceilings(term, room)
        case Product(above, below):
            for factors, shared in ((above, room), (below, room or _ROOM)):
                compound = [factor for factor in factors if not isinstance(factor, Text | Column)]
                for factor in compound:
                    yield from ceilings(factor, shared / len(compound))
        case Power(base, exponent):
            power = number_of(exponent)
            if room and (abs(power) > _STEEP or (math.isnan(power) and number_of(base) > 1)):
                yield node, room
            yield from ceilings(base, (room or _ROOM * (power < 0)) / (abs(power) if abs(power) > 1 else 1))
        case Call(token, operands):
            if room and BY_TOKEN[token].name in _GROWING:
                yield node, room
            for operand in operands:
                yield from ceilings(operand, _ROOM * (BY_TOKEN[token].name in _LEVELLING))
