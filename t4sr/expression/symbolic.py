"""Formulas as SymPy expressions."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import sympy

from t4sr.expression.formula import Formula
from t4sr.expression.numbers import recognised
from t4sr.expression.operators import ADD, BY_TOKEN, CONSTANT, EXP, MUL, NEG, POW, VARIABLE
from t4sr.expression.own_functions import OWN

_UNITS = {"pi": sympy.pi, "sqrt": sympy.sqrt}


def full_precision(value: float) -> sympy.Expr:
    return sympy.Float(repr(float(value)), 17)


def exact_number(value: float) -> sympy.Expr:
    if value % 1 == 0 and abs(value) < 1e6:
        return sympy.Integer(int(value))
    if simple := recognised(value):
        return sympy.Rational(simple.numerator, simple.denominator) * sympy.sympify(simple.unit, _UNITS)  # our own text
    return full_precision(value)


def _exp(argument: sympy.Expr) -> sympy.Expr:
    """b**g for exp(g*log(b)), which is how the normal form holds a variable exponent."""
    powers, rest = [], []
    for term in sympy.Add.make_args(argument):
        logs = [factor for factor in sympy.Mul.make_args(term) if isinstance(factor, sympy.log)]
        if len(logs) == 1:
            powers.append(logs[0].args[0] ** (term / logs[0]))
        else:
            rest.append(term)
    return sympy.Mul(*powers) * sympy.exp(sympy.Add(*rest), evaluate=not any(term.is_Float for term in rest))


def _branch(simplify: bool, token: int, *operands: sympy.Expr) -> sympy.Expr:
    operator = BY_TOKEN[token]
    if token == EXP:
        return _exp(*operands)
    if token in OWN:
        return to_sympy(OWN[token].body, operands, simplify=simplify)
    if operator.function and "{0}" in operator.function.forms.sympy:
        places = [sympy.Dummy(real=True) for _ in operands]
        with sympy.evaluate(False):  # our own text
            form = sympy.parse_expr(
                operator.function.forms.sympy.format("a", "b"), dict(zip("ab", places, strict=False))
            )
            return form.xreplace(dict(zip(places, operands, strict=True)))
    if operator.function:
        name, *numbers = re.findall(r"\w+", operator.function.forms.sympy)
        # On nested functions of symbols that may be complex, SymPy takes seconds and brings in re() and im().
        is_plain = not any(operand.has(sympy.Function, sympy.Pow) for operand in operands)
        return getattr(sympy, name)(*operands, *map(int, numbers), evaluate=simplify or is_plain or bool(numbers))
    if operator.exponent:
        return operands[0] ** sympy.Rational(operator.exponent)
    return {ADD: sympy.Add, MUL: sympy.Mul, POW: sympy.Pow, NEG: lambda a: -a}[token](*operands)


def to_sympy(
    formula: Formula,
    columns: Sequence[sympy.Expr | str],
    fitted: Callable[[float], sympy.Expr] = full_precision,
    simplify: bool = False,
) -> sympy.Expr:
    """`fitted` writes the fitted constants; it is called from the last one to the first."""
    symbols = [sympy.Symbol(column) if isinstance(column, str) else column for column in columns]

    def leaf(token: int, value: float) -> sympy.Expr:
        return symbols[int(value)] if token == VARIABLE else fitted(value) if token == CONSTANT else exact_number(value)

    return formula.fold(leaf, partial(_branch, simplify))
