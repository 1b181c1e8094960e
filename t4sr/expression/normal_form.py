"""From prefix formulas to the normal form and back, and the choice of which numbers are fitted."""

import math
from collections.abc import Callable, Iterator, Sequence

from t4sr.expression import algebra
from t4sr.expression.algebra import GROUP, Base, Free, Sum, Term, is_fixed_at, is_whole
from t4sr.expression.formula import POWERS, Formula, chain
from t4sr.expression.operators import (
    ADD,
    BY_TOKEN,
    CONSTANT,
    EXP,
    FUNCTIONS,
    INV,
    LOG,
    MUL,
    NEG,
    NUMBER,
    POW,
    VARIABLE,
    Scale,
)

Nodes = list[tuple[int, float]]


def _applied(token: int, *operands: Sum) -> Sum:
    if token == NEG:
        return algebra.scaled(operands[0], -1.0)
    exponent = algebra.as_number(operands[1]) if token == POW else BY_TOKEN[token].exponent
    if exponent is not None:
        return algebra.power(operands[0], exponent)
    if token == POW:
        return algebra.function(EXP, algebra.multiply(operands[1], algebra.function(LOG, operands[0])))
    if words := FUNCTIONS[token].same_as:
        return _folded(Formula.from_words(words.split()), operands.__getitem__)
    return algebra.function(token, *operands)


def _read(token: int, value: float, rest: Iterator[tuple[int, float]], column: Callable[[int], Sum]) -> Sum:
    """The subtree of this node, whose other nodes come next."""
    if token == VARIABLE:
        return column(int(value))
    if token != ADD and token != MUL:
        if not (arity := BY_TOKEN[token].arity):
            return algebra.scalar(Free(value) if token == CONSTANT else value)
        first = _read(*next(rest), rest, column)
        return _applied(token, first) if arity == 1 else _applied(token, first, _read(*next(rest), rest, column))
    operands, open_slots = [], 2  # a whole chain at once, which saves sorting at each link
    while open_slots:
        inner, value = next(rest)
        if inner == token:
            open_slots += 1
        else:
            operands.append(_read(inner, value, rest, column))
            open_slots -= 1
    return algebra.add(*operands) if token == ADD else algebra.multiply(*operands)


def _folded(formula: Formula, column: Callable[[int], Sum]) -> Sum:
    nodes = iter(formula.nodes())
    return _read(*next(nodes), nodes, column)


def to_normal_form(formula: Formula, positive: Sequence[bool]) -> Sum:
    """`positive[j]` says that column j is never negative, which lets roots of it be simplified."""
    return algebra.factored(_folded(formula, lambda j: algebra.column(j, positive[j])))


def _number(value: float) -> tuple[int, float]:
    return (CONSTANT if type(value) is Free else NUMBER, value)


def _factor_nodes(base: Base, exponent: float) -> Nodes:
    nodes: Nodes = [(VARIABLE, base.column)]
    if base.token == VARIABLE and is_fixed_at(exponent, 1):
        return nodes
    if base.token == GROUP:
        nodes = _sum_nodes(base.argument)
    elif base.token != VARIABLE:
        nodes = [(base.token, 0.0), *(node for terms in (base.argument, *base.others) for node in _sum_nodes(terms))]
    if type(exponent) is Free:
        return [(POW, 0.0), *nodes, _number(exponent)]
    if abs(exponent) in POWERS:
        nodes = [(token, 0.0) for token in POWERS[abs(exponent)]] + nodes
    else:
        nodes = [(POW, 0.0), *nodes, _number(abs(exponent))]
    return [(INV, 0.0), *nodes] if exponent < 0 else nodes


def _term_nodes(term: Term) -> Nodes:
    parts = [_factor_nodes(base, exponent) for base, exponent in term.factors]
    if not (parts and is_whole(term.coefficient) and abs(term.coefficient) == 1):
        return chain((MUL, 0.0), [[_number(term.coefficient)], *parts])
    nodes = chain((MUL, 0.0), parts)
    return [(NEG, 0.0), *nodes] if term.coefficient < 0 else nodes


def _sum_nodes(terms: Sum) -> Nodes:
    return chain((ADD, 0.0), [_term_nodes(term) for term in terms]) if terms else [(NUMBER, 0.0)]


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
    powers = tuple([pair for pair in term.factors if pair[0].token == VARIABLE])
    result: Sum = (Term(Free(term.coefficient), powers),) if term.coefficient else ()
    if len(powers) == len(term.factors):
        return result
    factors = []
    for base, exponent in term.factors[: len(term.factors) - len(powers)]:  # columns are sorted last
        argument = algebra.opened(loosened(base.argument, pivot))
        is_bare = len(argument) == 1 and len(base.argument) == 1 and is_fixed_at(base.argument[0].coefficient, 1)
        others = tuple(loosened(terms, pivot) for terms in base.others)
        rule = Scale.KEPT if base.token == GROUP else FUNCTIONS[base.token].scale
        if rule != Scale.NONLINEAR and argument:  # a scale inside would repeat the one outside, or do nothing
            scale, argument = _pivoted(argument, pivot, keep_sign=base.token != GROUP or not is_whole(exponent))
            others = tuple(algebra.scaled(terms, 1 / scale) for terms in others)
            result = algebra.scaled(result, math.pow(scale, exponent) if rule == Scale.KEPT else 1.0)
        elif base.token == LOG and is_bare:  # a scale here would only repeat a constant beside the logarithm
            argument = base.argument
        base = base._replace(others=others) if others else base
        factor = algebra.rebuilt(base, argument)
        factors.append(factor if is_fixed_at(exponent, 1) else algebra.power(factor, exponent))
    return algebra.multiply(result, *factors)


def loosened(terms: Sum, pivot: int | None = None) -> Sum:
    """The same formula with every coefficient fitted that can be, and none that only repeats another.

    In each bracket one term keeps a coefficient of 1: term number `pivot`, if given.
    """
    return algebra.add(*[_loosened_term(term, pivot) for term in algebra.opened(terms)])


def with_leading_coefficient(terms: Sum, pivot: int) -> Sum:
    """a*(x + b*y) for a*x + c*y, so that terms with one size of coefficient can come to share it."""
    scale, divided = _pivoted(terms, pivot, keep_sign=False)
    return algebra.scaled((algebra.bracketed(divided),), Free(scale))
