"""The one table of operators: token id, arity, cost, SymPy form, value and derivative."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from t4sr.compiled import elementwise
from t4sr.expression import vector_math as vm

PAD, SOS, ADD, MUL, SIN, COS, LOG, EXP, NEG, INV, SQRT, SQ, CB, CONSTANT, VARIABLE = range(15)
NUMBER, POW, TAN, TANH, ASIN, ATAN, ABS, SINH, COSH = range(22, 31)
MAX_NETWORK_INPUTS = NUMBER - VARIABLE  # a network writes x1..x8 as the ids from VARIABLE on


def _sin(a: float) -> tuple[float, float]:
    return vm.sin_cos(a)


def _cos(a: float) -> tuple[float, float]:
    sin, cos = vm.sin_cos(a)
    return cos, -sin


def _tan(a: float) -> tuple[float, float]:
    sin, cos = vm.sin_cos(a)
    return sin / cos, 1.0 / (cos * cos)


def _exp(a: float) -> tuple[float, float]:
    value = vm.exp(a)
    return value, value


def _tanh(a: float) -> tuple[float, float]:
    value = vm.tanh(a)
    return value, 1.0 - value * value


def _cosh(a: float) -> tuple[float, float]:
    sinh, cosh = vm.sinh_cosh(a)
    return cosh, sinh


@elementwise
def power_and_slopes(a: float, b: float) -> tuple[float, float, float]:
    """a**b, with its derivatives by a and by b."""
    log = vm.log(abs(a))
    size = vm.exp(b * log) if b != 0.0 else 1.0
    sign = (1.0 if np.rint(0.5 * b) == 0.5 * b else -1.0) if np.rint(b) == b else np.nan
    value = size * sign if a < 0.0 else size
    return value, b * value / a, (value * log if a != 0.0 else 0.0)


class Operator(NamedTuple):
    token: int
    name: str
    arity: int
    cost: float  # in nats: minus the log of how often a law is expected to need it
    exponent: float | None = None  # for an operator that is a power of its argument
    function: str | None = None  # its name in SymPy, for a named function
    value_and_slope: Callable[[float], tuple[float, float]] | None = None  # for one argument


OPERATORS = (
    Operator(ADD, "add", 2, 1.3),
    Operator(MUL, "mul", 2, 0.6),
    Operator(POW, "pow", 2, 2.5),
    Operator(CONSTANT, "C", 0, 2.5),
    Operator(VARIABLE, "x", 0, 1.0),
    Operator(NUMBER, "one", 0, 0.8),
    Operator(NEG, "neg", 1, 0.7, value_and_slope=lambda a: (-a, -1.0)),
    Operator(INV, "inv", 1, 0.7, exponent=-1, value_and_slope=lambda a: (1.0 / a, -(1.0 / a) * (1.0 / a))),
    Operator(SQ, "sq", 1, 1.3, exponent=2, value_and_slope=lambda a: (a * a, 2.0 * a)),
    Operator(CB, "cb", 1, 2.3, exponent=3, value_and_slope=lambda a: (a * a * a, 3.0 * a * a)),
    Operator(SQRT, "sqrt", 1, 2.0, exponent=0.5, value_and_slope=lambda a: (math.sqrt(a), 0.5 / math.sqrt(a))),
    Operator(EXP, "exp", 1, 2.7, function="exp", value_and_slope=_exp),
    Operator(LOG, "log", 1, 3.0, function="log", value_and_slope=lambda a: (vm.log(a), 1.0 / a)),
    Operator(SIN, "sin", 1, 3.5, function="sin", value_and_slope=_sin),
    Operator(COS, "cos", 1, 3.5, function="cos", value_and_slope=_cos),
    Operator(TAN, "tan", 1, 5.5, function="tan", value_and_slope=_tan),
    Operator(TANH, "tanh", 1, 5.0, function="tanh", value_and_slope=_tanh),
    Operator(SINH, "sinh", 1, 6.0, function="sinh", value_and_slope=lambda a: vm.sinh_cosh(a)),
    Operator(COSH, "cosh", 1, 6.0, function="cosh", value_and_slope=_cosh),
    Operator(
        ASIN, "asin", 1, 5.5, function="asin", value_and_slope=lambda a: (math.asin(a), 1.0 / math.sqrt(1.0 - a * a))
    ),
    Operator(ATAN, "atan", 1, 5.5, function="atan", value_and_slope=lambda a: (math.atan(a), 1.0 / (1.0 + a * a))),
    Operator(ABS, "abs", 1, 5.0, function="Abs", value_and_slope=lambda a: (abs(a), math.copysign(1.0, a))),
)
BY_TOKEN = {operator.token: operator for operator in OPERATORS}
BY_NAME = {operator.name: operator for operator in OPERATORS}

ARITY = np.array([BY_TOKEN[token].arity if token in BY_TOKEN else 0 for token in range(COSH + 1)])
COST = np.array([BY_TOKEN[token].cost if token in BY_TOKEN else 0.0 for token in range(COSH + 1)])
IS_FUNCTION = np.array([token in BY_TOKEN and bool(BY_TOKEN[token].function) for token in range(COSH + 1)])

#: The words that a network writes, by id. The first twenty are the paper's vocabulary.
VOCABULARY = (
    "<pad>",
    "<sos>",
    *(BY_TOKEN[token].name for token in range(ADD, VARIABLE)),
    *(f"x{column + 1}" for column in range(MAX_NETWORK_INPUTS)),
    *(BY_TOKEN[token].name for token in range(NUMBER, ABS + 1)),
)
