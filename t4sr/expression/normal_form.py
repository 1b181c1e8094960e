"""From prefix formulas to the normal form and back, and the choice of which numbers are fitted."""

import math
from collections.abc import Sequence

from t4sr.expression import algebra
from t4sr.expression.algebra import GROUP, Base, Free, Sum, Term, is_fixed_at, is_whole
from t4sr.expression.formula import Formula
from t4sr.expression.operators import (
    ABS,
    ADD,
    BY_TOKEN,
    CB,
    CONSTANT,
    EXP,
    INV,
    LOG,
    MUL,
    NEG,
    NUMBER,
    POW,
    SQ,
    SQRT,
    VARIABLE,
)

Nodes = list[tuple[int, float]]
_POWER_TOKENS: dict[float, tuple[int, ...]] = {
    1: (),
    2: (SQ,),
    3: (CB,),
    4: (SQ, SQ),
    6: (SQ, CB),
    0.5: (SQRT,),
    1.5: (CB, SQRT),
}


def to_normal_form(formula: Formula, positive: Sequence[bool]) -> Sum:
    """`positive[j]` says that column j is never negative, which lets roots of it be simplified."""

    def leaf(token: int, value: float) -> Sum:
        if token == VARIABLE:
            return algebra.column(int(value), positive[int(value)])
        return algebra.scalar(Free(value) if token == CONSTANT else value)

    def branch(token: int, a: Sum, b: Sum = ()) -> Sum:
        if token == MUL:
            return algebra.multiply(a, b)
        if token == ADD:
            return algebra.add(a, b)
        if token == NEG:
            return algebra.scaled(a, -1.0)
        exponent = algebra.as_number(b) if token == POW else BY_TOKEN[token].exponent
        if exponent is not None:
            return algebra.power(a, exponent)
        if token == POW:
            return algebra.function(EXP, algebra.multiply(b, algebra.function(LOG, a)))
        return algebra.function(token, a)

    return algebra.factored(formula.fold(leaf, branch))


def _chain(token: int, parts: list[Nodes]) -> Nodes:
    return [node for part in parts[:-1] for node in [(token, 0.0), *part]] + parts[-1]


def _number(value: float) -> tuple[int, float]:
    return (CONSTANT if type(value) is Free else NUMBER, value)


def _factor_nodes(base: Base, exponent: float) -> Nodes:
    nodes: Nodes = [(VARIABLE, base.column)]
    if base.token != VARIABLE:
        nodes = [(base.token, 0.0)] * (base.token != GROUP) + _sum_nodes(base.argument)
    if type(exponent) is Free:
        return [(POW, 0.0), *nodes, _number(exponent)]
    if abs(exponent) in _POWER_TOKENS:
        nodes = [(token, 0.0) for token in _POWER_TOKENS[abs(exponent)]] + nodes
    else:
        nodes = [(POW, 0.0), *nodes, _number(abs(exponent))]
    return [(INV, 0.0)] * (exponent < 0) + nodes


def _term_nodes(term: Term) -> Nodes:
    parts = [_factor_nodes(base, exponent) for base, exponent in term.factors]
    if parts and is_whole(term.coefficient) and abs(term.coefficient) == 1:
        return [(NEG, 0.0)] * (term.coefficient < 0) + _chain(MUL, parts)
    return _chain(MUL, [[_number(term.coefficient)], *parts])


def _sum_nodes(terms: Sum) -> Nodes:
    return _chain(ADD, [_term_nodes(term) for term in terms]) if terms else [(NUMBER, 0.0)]


def to_formula(terms: Sum) -> Formula:
    return Formula.of(_sum_nodes(terms))


def _pivoted(terms: Sum, pivot: int | None, keep_sign: bool) -> tuple[float, Sum]:
    """A scale, and the sum divided by it, in which one term has a fixed coefficient of size 1."""
    if pivot is None:  # x - c is better conditioned than 1 - x/c; in any other sum the constant, or first term, leads
        lone = terms[-1].factors
        pivot = int(len(terms) == 2 and not terms[0].factors and len(lone) == 1 and lone[0][0].token == VARIABLE)
    pivot %= len(terms)
    scale = abs(terms[pivot].coefficient) if keep_sign else float(terms[pivot].coefficient)
    divided = [Term(Free(term.coefficient / scale), term.factors) for term in terms]
    divided[pivot] = Term(math.copysign(1.0, divided[pivot].coefficient), terms[pivot].factors)
    return scale, tuple(divided)


def _loosened_term(term: Term, pivot: int | None) -> Sum:
    result = algebra.scalar(Free(term.coefficient))
    for base, exponent in term.factors:
        if base.token == VARIABLE:
            result = algebra.multiply(result, (Term(1.0, ((base, exponent),)),))
            continue
        argument = algebra.opened(loosened(base.argument, pivot))
        is_bare = len(argument) == 1 and len(base.argument) == 1 and is_fixed_at(base.argument[0].coefficient, 1)
        if base.token in (GROUP, ABS):
            scale, argument = _pivoted(argument, pivot, keep_sign=base.token == ABS or not is_whole(exponent))
            result = algebra.scaled(result, math.pow(scale, exponent))
        elif base.token == LOG and is_bare:  # a scale here would only repeat a constant beside the logarithm
            argument = base.argument
        result = algebra.multiply(result, algebra.power(algebra.rebuilt(base, argument), exponent))
    return result


def loosened(terms: Sum, pivot: int | None = None) -> Sum:
    """The same formula with every coefficient fitted that can be, and none that only repeats another.

    In each bracket one term keeps a coefficient of 1: term number `pivot`, if given.
    """
    return algebra.add(*[_loosened_term(term, pivot) for term in algebra.opened(terms)])


def with_leading_coefficient(terms: Sum, pivot: int) -> Sum:
    """a*(x + b*y) for a*x + c*y, so that terms with one size of coefficient can come to share it."""
    scale, divided = _pivoted(terms, pivot, keep_sign=False)
    return algebra.scaled((algebra.bracketed(divided),), Free(scale))
