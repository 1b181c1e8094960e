"""The one table of operators. A row holds every fact about its operator, so a new function needs nothing else."""

import math
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from t4sr.expression import special_functions as sf
from t4sr.expression import vector_math as vm
from t4sr.runtime.lazy import special

PAD, SOS, ADD, MUL, SIN, COS, LOG, EXP, NEG, INV, SQRT, SQ, CB, CONSTANT, VARIABLE = range(15)
NUMBER, POW, TAN, TANH, ASIN, ATAN, ABS, SINH, COSH = range(22, 31)
MAX_NETWORK_INPUTS = NUMBER - VARIABLE  # a network writes x1..x8 as the ids from VARIABLE on

Parity = Enum("Parity", "ODD EVEN NEITHER")
#: What a positive factor on the operands does to the value. In units: KEPT has its operands' unit, LOST takes any
#: unit and gives a pure number, and NONLINEAR needs a pure number.
Scale = Enum("Scale", "KEPT LOST NONLINEAR")
Trait = Enum("Trait", "NEVER_NEGATIVE JUMPS ON_REQUEST")  # the search uses ON_REQUEST only if `operators` names it


class Forms(NamedTuple):
    """How a function is written. The operands go in the place of {}, with commas between them, or of {0} and {1}."""

    sympy: str
    numpy: str
    spreadsheet: str  # empty if there is none
    latex: str


class Function(NamedTuple):
    """What the normal form and the printers need to know of a named function."""

    on_scalars: Callable[..., float]
    parity: Parity
    scale: Scale
    traits: tuple[Trait, ...]
    forms: Forms
    same_as: str | None  # prefix words that the normal form puts in its place


class Operator(NamedTuple):
    token: int
    name: str
    arity: int
    cost: float  # in nats: minus the log of how often a law is expected to need it
    value_and_slopes: Any  # of its operands, on numbers; it is compiled
    inverse: Any  # (wanted value, *present operands) -> for each operand, the nearest value that would give it
    kind: Function | float | None  # a named function, the exponent of a power, or arithmetic

    @property
    def function(self) -> Function | None:
        return self.kind if isinstance(self.kind, Function) else None

    @property
    def exponent(self) -> float | None:
        return None if isinstance(self.kind, Function) else self.kind

    def has(self, trait: Trait) -> bool:
        return self.function is not None and trait in self.function.traits


def _usual(name: str) -> Forms:
    return Forms(name, f"numpy.{name}({{}})", f"{name.upper()}({{}})", rf"\{name}")


def _arc(name: str) -> Forms:
    return Forms(f"a{name}", f"numpy.arc{name}({{}})", f"A{name.upper()}({{}})", rf"\operatorname{{a{name}}}")


def _of_scipy(name: str, sympy: str, spreadsheet: str, latex: str) -> Forms:
    return Forms(sympy, f"scipy.special.{name}({{}})", spreadsheet, latex)


def by_newton(function: Callable[..., Any]) -> Callable[..., Any]:
    """An inverse for a function that has none in closed form: one step from the present operands."""

    def inverse(wanted: Any, *operands: Any) -> Any:
        value, found = function(*operands), []
        for place, operand in enumerate(operands):
            nudge = 1e-6 * (np.abs(operand) + 1e-3)
            slope = (function(*operands[:place], operand + nudge, *operands[place + 1 :]) - value) / nudge
            found.append(operand + (wanted - value) / slope)
        return found

    return inverse


def _voigt(u: Any, a: Any) -> Any:
    return np.where(a >= 0, special.wofz(u + 1j * a).real, np.nan)


def _real_lambertw(x: float) -> float:
    return float(special.lambertw(x).real) + 0 * math.sqrt(math.e * x + 1)  # the root raises outside the domain


def _halley(start: str, steps: int) -> str:
    """Lambert's W in a spreadsheet, which has no such function."""
    step = "W_{1},W_{0}-(W_{0}-Z_*EXP(-W_{0}))/(W_{0}+1-(W_{0}+2)*(W_{0}-Z_*EXP(-W_{0}))/(2*W_{0}+2))"
    return f"LET(Z_,{{}},W_0,{start},{','.join(step.format(k, k + 1) for k in range(steps))},W_{steps})"


ODD, EVEN, NEITHER = Parity
KEPT, LOST, NONLINEAR = Scale
NEVER_NEGATIVE, JUMPS, ON_REQUEST = Trait
_PI, _LOG10_E = math.pi, 1 / math.log(10)

# fmt: off
OPERATORS = (
    Operator(CONSTANT, "C", 0, 2.5, None, None, None),
    Operator(VARIABLE, "x", 0, 1.0, None, None, None),
    Operator(NUMBER, "one", 0, 0.8, None, None, None),
    Operator(ADD, "add", 2, 1.3, lambda a, b: (a + b, 1.0, 1.0), lambda v, a, b: (v - b, v - a), None),
    Operator(MUL, "mul", 2, 0.6, lambda a, b: (a * b, b, a), lambda v, a, b: (v / b, v / a), None),
    Operator(POW, "pow", 2, 2.5, lambda a, b: vm.power_and_slopes(a, b),
             lambda v, a, b: (np.copysign(np.abs(v) ** (1 / b), a), np.log(v) / np.log(a)), None),
    Operator(NEG, "neg", 1, 0.7, lambda a: (-a, -1.0), lambda v, a: -v, None),
    Operator(INV, "inv", 1, 0.7, lambda a: (1.0 / a, -(1.0 / a) * (1.0 / a)), lambda v, a: 1 / v, -1),
    Operator(SQ, "sq", 1, 1.3, lambda a: (a * a, 2.0 * a), lambda v, a: np.copysign(np.sqrt(v), a), 2),
    Operator(CB, "cb", 1, 2.3, lambda a: (a * a * a, 3.0 * a * a), lambda v, a: np.cbrt(v), 3),
    Operator(SQRT, "sqrt", 1, 2.0, lambda a: (math.sqrt(a), 0.5 / math.sqrt(a)), lambda v, a: v * v, 0.5),
    Operator(EXP, "exp", 1, 2.7, lambda a: (vm.exp(a), vm.exp(a)), lambda v, a: np.log(v),
             Function(math.exp, NEITHER, NONLINEAR, (NEVER_NEGATIVE,), _usual("exp"), None)),
    Operator(LOG, "log", 1, 3.0, lambda a: (vm.log(a), 1.0 / a), lambda v, a: np.exp(v),
             Function(math.log, NEITHER, NONLINEAR, (), _usual("log")._replace(spreadsheet="LN({})"), None)),
    Operator(SIN, "sin", 1, 3.5, lambda a: vm.sin_cos(a),
             lambda v, a: _PI * np.rint(a / _PI) + np.arcsin(v) * np.sign(np.cos(a)),
             Function(math.sin, ODD, NONLINEAR, (), _usual("sin"), None)),
    Operator(COS, "cos", 1, 3.5, lambda a: vm.cos_and_slope(a),
             lambda v, a: _PI * (np.floor(a / _PI) + 0.5) - np.arcsin(v) * np.sign(np.sin(a)),
             Function(math.cos, EVEN, NONLINEAR, (), _usual("cos"), None)),
    Operator(TAN, "tan", 1, 5.5, lambda a: vm.tan_and_slope(a), lambda v, a: _PI * np.rint(a / _PI) + np.arctan(v),
             Function(math.tan, ODD, NONLINEAR, (), _usual("tan"), None)),
    Operator(TANH, "tanh", 1, 5.0, lambda a: vm.tanh_and_slope(a), lambda v, a: np.arctanh(v),
             Function(math.tanh, ODD, NONLINEAR, (), _usual("tanh"), None)),
    Operator(SINH, "sinh", 1, 6.0, lambda a: vm.sinh_cosh(a), lambda v, a: np.arcsinh(v),
             Function(math.sinh, ODD, NONLINEAR, (), _usual("sinh"), None)),
    Operator(COSH, "cosh", 1, 6.0, lambda a: vm.sinh_cosh(a)[::-1], lambda v, a: np.copysign(np.arccosh(v), a),
             Function(math.cosh, EVEN, NONLINEAR, (NEVER_NEGATIVE,), _usual("cosh"), None)),
    Operator(ASIN, "asin", 1, 5.5, lambda a: (math.asin(a), 1.0 / math.sqrt(1.0 - a * a)), lambda v, a: np.sin(v),
             Function(math.asin, ODD, NONLINEAR, (), _arc("sin"), None)),
    Operator(ATAN, "atan", 1, 5.5, lambda a: (math.atan(a), 1.0 / (1.0 + a * a)), lambda v, a: np.tan(v),
             Function(math.atan, ODD, NONLINEAR, (), _arc("tan"), None)),
    Operator(ABS, "abs", 1, 5.0, lambda a: (abs(a), math.copysign(1.0, a)), lambda v, a: np.copysign(v, a),
             Function(abs, EVEN, KEPT, (NEVER_NEGATIVE,),
                      Forms("Abs", "numpy.abs({})", "ABS({})", r"\operatorname{abs}"), None)),
    Operator(31, "erf", 1, 4.0, lambda a: (math.erf(a), 2.0 / math.sqrt(_PI) * vm.exp(-a * a)),
             lambda v, a: special.erfinv(v),
             Function(math.erf, ODD, NONLINEAR, (ON_REQUEST,),
                      Forms("erf", "numpy.vectorize(math.erf)({})", "ERF({})", r"\operatorname{erf}"), None)),
    Operator(32, "acos", 1, 5.5, lambda a: (math.acos(a), -1.0 / math.sqrt(1.0 - a * a)), lambda v, a: np.cos(v),
             Function(math.acos, NEITHER, NONLINEAR, (NEVER_NEGATIVE, ON_REQUEST), _arc("cos"), None)),
    Operator(33, "log10", 1, 3.0, lambda a: (_LOG10_E * vm.log(a), _LOG10_E / a), lambda v, a: 10.0**v,
             Function(math.log10, NEITHER, NONLINEAR, (ON_REQUEST,),
                      _usual("log10")._replace(sympy="log({}, 10)", latex=r"\log_{10}"), f"mul {_LOG10_E!r} log x1")),
    Operator(34, "min", 2, 3.5, lambda a, b: (np.minimum(a, b), 1.0 * (a <= b), 1.0 * (a > b)),
             lambda v, a, b: (np.where(v <= b, v, np.nan), np.where(v <= a, v, np.nan)),
             Function(min, NEITHER, KEPT, (ON_REQUEST,), Forms("Min", "numpy.minimum({})", "MIN({})", r"\min"), None)),
    Operator(35, "max", 2, 3.5, lambda a, b: (np.maximum(a, b), 1.0 * (a >= b), 1.0 * (a < b)),
             lambda v, a, b: (np.where(v >= b, v, np.nan), np.where(v >= a, v, np.nan)),
             Function(max, NEITHER, KEPT, (ON_REQUEST,), Forms("Max", "numpy.maximum({})", "MAX({})", r"\max"), None)),
    Operator(36, "step", 1, 4.0, lambda a: (1.0 * (a >= 0.0) if a == a else a, 0.0), lambda v, a: np.nan * v,
             Function(lambda a: float(a >= 0), NEITHER, LOST, (NEVER_NEGATIVE, JUMPS, ON_REQUEST),
                      Forms("Heaviside({}, 1)", "numpy.heaviside({}, 1)", "IF({}>=0,1,0)", r"\operatorname{step}"),
                      None)),
    Operator(37, "sign", 1, 4.0, lambda a: (np.sign(a), 0.0), lambda v, a: np.nan * v,
             Function(lambda a: float(np.sign(a)), ODD, LOST, (JUMPS, ON_REQUEST),
                      _usual("sign")._replace(latex=r"\operatorname{sign}"), None)),
    Operator(38, "erfc", 1, 4.0, lambda a: (math.erfc(a), -2.0 / math.sqrt(_PI) * vm.exp(-a * a)),
             lambda v, a: special.erfcinv(v),
             Function(math.erfc, NEITHER, NONLINEAR, (NEVER_NEGATIVE, ON_REQUEST),
                      Forms("erfc", "numpy.vectorize(math.erfc)({})", "ERFC({})", r"\operatorname{erfc}"), None)),
    Operator(39, "j0", 1, 3.5, lambda a: sf.j0(a), by_newton(lambda a: special.j0(a)),
             Function(lambda a: float(special.j0(a)), EVEN, NONLINEAR, (ON_REQUEST,),
                      _of_scipy("j0", "besselj(0, {0})", "BESSELJ({},0)", "J_0"), None)),
    Operator(40, "j1", 1, 3.5, lambda a: sf.j1(a), by_newton(lambda a: special.j1(a)),
             Function(lambda a: float(special.j1(a)), ODD, NONLINEAR, (ON_REQUEST,),
                      _of_scipy("j1", "besselj(1, {0})", "BESSELJ({},1)", "J_1"), None)),
    Operator(41, "gamma", 1, 3.5, lambda a: sf.gamma(a), by_newton(lambda a: special.gamma(a)),
             Function(math.gamma, NEITHER, NONLINEAR, (ON_REQUEST,),
                      _of_scipy("gamma", "gamma", "GAMMA({})", r"\Gamma"), None)),
    Operator(42, "lambertw", 1, 3.5, lambda a: sf.lambertw(a), lambda v, a: v * np.exp(v),
             Function(_real_lambertw, NEITHER, NONLINEAR, (ON_REQUEST,),
                      Forms("LambertW", "scipy.special.lambertw({}).real",
                            _halley("IF(Z_>=3,LN(Z_/LN(Z_)),IF(Z_>=0,LN(1+Z_),SQRT(1+EXP(1)*Z_)-1))", 4), "W"), None)),
    Operator(43, "voigt", 2, 4.0, lambda a, b: sf.voigt(a, b), by_newton(_voigt),
             Function(lambda a, b: float(_voigt(a, b)), NEITHER, NONLINEAR, (NEVER_NEGATIVE, ON_REQUEST),
                      Forms("re(exp(({1} - I*{0})**2)*erfc({1} - I*{0}))", "scipy.special.wofz({0} + 1j*{1}).real", "",
                            r"\operatorname{voigt}"), None)),
)
# fmt: on
#: The tokens that are kept for users' own functions, by their number of operands. `own_functions.py` hands them out.
FIRST_OWN = OPERATORS[-1].token + 1
OWN_TOKENS = {1: range(FIRST_OWN, FIRST_OWN + 300), 2: range(FIRST_OWN + 300, FIRST_OWN + 400)}
BY_TOKEN = {operator.token: operator for operator in OPERATORS}
BY_NAME = {operator.name: operator for operator in OPERATORS}
FUNCTIONS = {operator.token: function for operator in OPERATORS if (function := operator.function)}


def own_operator(token: int, name: str, function: Callable[..., Any]) -> Operator:
    """Nothing is known of it but its values. It costs as little as the commonest function."""

    def on_scalars(*numbers: float) -> float:
        if not math.isfinite(value := float(function(*np.array(numbers)[:, None])[0])):
            raise ValueError(f"{name} has no value there")
        return value

    facts = Function(on_scalars, NEITHER, NONLINEAR, (ON_REQUEST,), Forms("", "", "", ""), None)
    return Operator(token, name, 1 + (token in OWN_TOKENS[2]), BY_TOKEN[EXP].cost, None, by_newton(function), facts)


_ROWS = [BY_TOKEN.get(token, BY_TOKEN[VARIABLE]) for token in range(FIRST_OWN)]
_ROWS += [own_operator(token, "", np.negative) for token in range(FIRST_OWN, OWN_TOKENS[2].stop)]


def by_token(fact: Callable[[Operator], Any]) -> Any:
    """One column of the table as an array, which compiled code can read. Ids without a row are like a variable's."""
    return np.array([fact(row) for row in _ROWS])


ARITY = by_token(lambda operator: operator.arity)
COST = by_token(lambda operator: operator.cost)
IS_FUNCTION = by_token(lambda operator: operator.function is not None)

#: The words that a network writes, by id. The first twenty are the paper's vocabulary.
VOCABULARY = (
    "<pad>",
    "<sos>",
    *(BY_TOKEN[token].name for token in range(ADD, VARIABLE)),
    *(f"x{column + 1}" for column in range(MAX_NETWORK_INPUTS)),
    *(BY_TOKEN[token].name for token in range(NUMBER, ABS + 1)),
)
