"""Formulas in a normal form, a sum of products of powers, with the arithmetic that keeps them in it.

SymPy takes milliseconds for this and the search has microseconds. Numbers that cannot be combined, such as the
square root of a negative one, raise ArithmeticError or ValueError.
"""

import math
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from t4sr.expression.operators import (
    ABS,
    ADD,
    BY_TOKEN,
    COS,
    EXP,
    FIRST_OWN,
    FUNCTIONS,
    LOG,
    SIN,
    VARIABLE,
    Parity,
    Trait,
)

GROUP = ADD  # the token of a sum in brackets
_CANCELLED = 1e-14  # of a coefficient: what rounding leaves of a difference
_NEVER_NEGATIVE = {token for token, function in FUNCTIONS.items() if Trait.NEVER_NEGATIVE in function.traits}


class Free(float):
    """A number that is fitted. A plain float is fixed."""


class Base(NamedTuple):
    """A column, a sum in brackets or a function of one or two sums."""

    order: tuple[int, str]  # sorts bases, and holds the text of this one with C for every fitted number
    identity: int  # a hash of all of it, with the numbers to ten digits
    token: int
    argument: "Sum"
    column: int
    positive: bool  # never negative
    others: tuple["Sum", ...] = ()  # a function's arguments after the first


class Term(NamedTuple):
    coefficient: float
    factors: tuple[tuple[Base, float], ...]  # bases with their exponents, sorted


Sum = tuple[Term, ...]


def times(a: float, b: float) -> float:
    return Free(a * b) if type(a) is Free or type(b) is Free else a * b


def plus(a: float, b: float) -> float:
    return Free(a + b) if type(a) is Free or type(b) is Free else a + b


def _like(value: float, *sources: float) -> float:
    return Free(value) if Free in map(type, sources) else value


def is_whole(number: float) -> bool:
    return type(number) is not Free and number % 1 == 0


def is_fixed_at(number: float, value: float) -> bool:
    return type(number) is not Free and number == value


@lru_cache(1024, typed=True)
def _sketch(number: float) -> str:
    return "C" if type(number) is Free else f"{number:g}"


def _term_skeleton(term: Term) -> str:
    return "".join([f"{base.order[1]}^{_sketch(exponent)} " for base, exponent in term.factors])


def skeleton(terms: Sum) -> str:
    """Text that two formulas share if only their fitted numbers differ."""
    return "+".join([f"{_sketch(term.coefficient)} {_term_skeleton(term)}" for term in terms])


def _rounded(number: float) -> float:
    """To 33 bits, by Veltkamp's split; and scaled, because Python gives -1 and -2 one hash."""
    spread = number * (2**20 + 1)
    return (spread - (spread - number)) * math.pi


def _term_identity(term: Term) -> int:
    return hash(tuple([(base.identity, _rounded(exponent)) for base, exponent in term.factors]))


def _identity(terms: Sum) -> int:
    return hash(tuple([(_rounded(term.coefficient), _term_identity(term)) for term in terms]))


def _base(token: int, argument: Sum, *others: Sum) -> Base:
    sketch, identity = skeleton(argument), hash((token, _identity(argument)))
    for terms in others:
        sketch, identity = f"{sketch},{skeleton(terms)}", hash((identity, _identity(terms)))
    positive = token in _NEVER_NEGATIVE or (token == GROUP and is_positive(argument))
    return Base(
        (0, f"{token if token < FIRST_OWN else BY_TOKEN[token].name}({sketch})"),
        identity,
        token,
        argument,
        -1,
        positive,
        others,
    )


def is_positive(terms: Sum) -> bool:
    return all(
        term.coefficient > 0 and all(base.positive or exponent % 2 != 1 for base, exponent in term.factors)
        for term in terms
    )


def scalar(value: float) -> Sum:
    return (Term(value, ()),) if value else ()


@cache
def column(index: int, positive: bool) -> Sum:
    return (Term(1.0, ((Base((1, f"x{index:03}"), index, VARIABLE, (), index, positive), 1.0),)),)


def as_number(terms: Sum) -> float | None:
    if not terms:
        return 0.0
    return terms[0].coefficient if len(terms) == 1 and not terms[0].factors else None


def scaled(terms: Sum, factor: float) -> Sum:
    return tuple([Term(times(term.coefficient, factor), term.factors) for term in terms])


def opened(terms: Sum) -> Sum:
    """a*x + a*y for a*(x + y)."""
    if len(terms) == 1 and len(terms[0].factors) == 1:
        base, exponent = terms[0].factors[0]
        if base.token == GROUP and is_fixed_at(exponent, 1):
            return scaled(base.argument, terms[0].coefficient)
    return terms


def add(*sums: Sum) -> Sum:
    if len(sums) == 1 and len(only := opened(sums[0])) == 1:
        return only if only[0].coefficient else ()
    merged: dict[int, Term] = {}
    for terms in sums:
        for term in opened(terms):
            if (key := _term_identity(term)) in merged:
                total = plus(merged[key].coefficient, term.coefficient)
                term = Term(0.0 if abs(total) < _CANCELLED * abs(term.coefficient) else total, term.factors)
            merged[key] = term
    return tuple(sorted([term for term in merged.values() if term.coefficient], key=_term_skeleton))


def _common_factors(terms: Sum) -> list[tuple[Base, float]]:
    common = [(base, exponent) for base, exponent in terms[0].factors if type(exponent) is not Free]
    for term in terms[1:]:
        if not common:
            break
        here = {base.identity: exponent for base, exponent in term.factors if type(exponent) is not Free}
        common = [
            (base, min(exponent, here[base.identity], key=abs))
            for base, exponent in common
            if here.get(base.identity, 0) * exponent > 0
        ]
    return common


def bracketed(terms: Sum) -> Term:
    return terms[0] if len(terms) == 1 else Term(1.0, ((_base(GROUP, terms), 1.0),))


def as_term(terms: Sum) -> Term:
    """One product: what all terms share, times the rest in brackets."""
    if len(terms) == 1:
        return terms[0]
    if not (common := _common_factors(terms)):
        return bracketed(terms)
    divisor = [(base, -exponent) for base, exponent in common]
    rest = add(*[product(term.coefficient, [*term.factors, *divisor]) for term in terms])
    if not rest:
        raise ZeroDivisionError("the terms cancel")
    inside = bracketed(rest)
    return bracketed(product(inside.coefficient, [*inside.factors, *common]))


def factored(terms: Sum) -> Sum:
    """x*(a + b) for a*x + b*x."""
    return (as_term(terms),) if len(terms) > 1 and _common_factors(terms) else terms


def product(coefficient: float, factors: Iterable[tuple[Base, float]]) -> Sum:
    merged: dict[int, tuple[Base, float]] = {}
    for base, exponent in factors:
        known = merged.get(base.identity)
        merged[base.identity] = (base, plus(known[1], exponent) if known else exponent)
    kept = [pair for pair in merged.values() if pair[1] != 0]
    if {base.token for base, _ in kept} <= {VARIABLE}:
        return (Term(coefficient, tuple(sorted(kept))),)
    exponentials = [pair for pair in kept if pair[0].token == EXP]
    if len(exponentials) > 1 or (exponentials and not is_fixed_at(exponentials[0][1], 1)):
        joined = function(EXP, add(*[scaled(base.argument, exponent) for base, exponent in exponentials]))
        return multiply(product(coefficient, [pair for pair in kept if pair[0].token != EXP]), joined)
    for position, (base, exponent) in enumerate(kept):
        needless_brackets = base.token == GROUP and len(base.argument) == 1 and is_whole(exponent)
        if needless_brackets or (base.token == ABS and is_whole(exponent / 2) and is_whole(exponent)):
            return multiply(
                product(coefficient, kept[:position] + kept[position + 1 :]), power(base.argument, exponent)
            )
    result = (Term(coefficient, tuple(sorted(kept))),)
    return opened(result) if is_fixed_at(coefficient, 1) else result


def multiply(*sums: Sum) -> Sum:
    if not all(sums):
        return ()
    coefficient, parts = 1.0, []
    for terms in sums:
        own, factors = terms[0] if len(terms) == 1 else as_term(terms)
        coefficient = times(coefficient, own)
        if factors:
            parts.append(factors)
    if len(parts) > 1:
        return product(coefficient, [pair for factors in parts for pair in factors])
    result = (Term(coefficient, parts[0] if parts else ()),)  # a number times what is in the normal form already
    return opened(result) if is_fixed_at(coefficient, 1) else result


def power(terms: Sum, exponent: float) -> Sum:
    if not terms:
        return scalar(0.0**exponent)
    coefficient, factors = as_term(terms)
    if is_whole(exponent):
        raised = _like(math.pow(coefficient, exponent), coefficient)
        if exponent and len(factors) == 1 and factors[0][0].token == VARIABLE:
            return (Term(raised, ((factors[0][0], times(factors[0][1], exponent)),)),)
        return product(raised, [(base, times(own, exponent)) for base, own in factors])
    size = 1.0 if is_whole(coefficient) and abs(coefficient) == 1 else None
    outside, signed = [], []
    for base, own in factors:
        if base.positive or not is_whole(own):
            outside.append((base, times(own, exponent)))
        elif own % 2 == 0:
            outside.append((_base(ABS, product(1.0, [(base, 1.0)])), times(own, exponent)))
        else:
            signed.append((base, own))
    if len(signed) == 1 and (coefficient > 0 or signed[0][0].token == GROUP):
        base, own = signed[0]
        outside.append((base if coefficient > 0 else _base(GROUP, scaled(base.argument, -1.0)), times(own, exponent)))
    elif signed:
        outside.append((_base(GROUP, (Term(math.copysign(1.0, coefficient), tuple(signed)),)), exponent))
    elif coefficient < 0:
        raise ValueError("a fractional power of a negative number")
    return product(size or _like(math.pow(abs(coefficient), exponent), coefficient, exponent), outside)


def _lone_base(term: Term, token: int) -> Base | None:
    is_lone = len(term.factors) == 1 and term.factors[0][0].token == token and is_fixed_at(term.factors[0][1], 1)
    return term.factors[0][0] if is_lone else None


def _plain(token: int, *arguments: Sum) -> Sum:
    return (Term(1.0, ((_base(token, *map(factored, arguments)), 1.0),)),)


def _exp(argument: Sum) -> Sum:
    result, inside = scalar(1.0), []
    for term in opened(argument):
        if not term.factors and abs(term.coefficient) < 200:
            result = multiply(result, scalar(_like(math.exp(term.coefficient), term.coefficient)))
        elif logarithm := _lone_base(term, LOG):
            result = multiply(result, power(logarithm.argument, term.coefficient))
        else:
            inside.append(term)
    return multiply(result, _plain(EXP, tuple(inside))) if inside else result


def _log(argument: Sum) -> Sum:
    if len(argument) == 1 and argument[0].coefficient > 0:
        coefficient, factors = argument[0]
        for base, _ in factors:
            if base.token == EXP:
                rest = product(coefficient, [pair for pair in factors if pair[0] is not base])
                return add(base.argument, function(LOG, rest))
        base, exponent = factors[0]
        if len(factors) == 1 and not is_fixed_at(exponent, 1) and (base.positive or exponent % 2 != 0):
            root = power(scalar(coefficient), _like(1 / exponent, exponent))
            return scaled(_plain(LOG, multiply(root, product(1.0, [(base, 1.0)]))), exponent)
    return _plain(LOG, argument)


def _wave(token: int, argument: Sum) -> Sum:
    """A sine or cosine, without whole turns in its phase, or a fixed number of quarter turns."""
    phase, factors = argument[0]
    quarters = phase / (math.pi / 2)
    if factors:
        return _plain(token, argument)
    if type(phase) is Free or abs(quarters - round(quarters)) > 1e-12:
        return _plain(token, (Term(_like(math.remainder(phase, math.tau), phase), ()), *argument[1:]))
    turned = (round(quarters) + (token == COS)) % 4
    return scaled(_plain(COS if turned % 2 else SIN, argument[1:]), -1.0 if turned > 1 else 1.0)


def function(token: int, argument: Sum, *others: Sum) -> Sum:
    facts, numbers = FUNCTIONS[token], [n for n in map(as_number, (argument, *others)) if n is not None]
    if len(numbers) > len(others):
        return scalar(_like(facts.on_scalars(*numbers), *numbers))
    if others:
        return _plain(token, argument, *others)
    if token == EXP:
        return _exp(argument)
    if token == LOG:
        return _log(argument)
    if token == ABS:
        coefficient, factors = as_term(argument)
        signed = [pair for pair in factors if not is_positive((Term(1.0, (pair,)),))]
        sizes = [(_base(ABS, product(1.0, [(base, 1.0)])), exponent) for base, exponent in signed]
        return product(_like(abs(coefficient), coefficient), [pair for pair in factors if pair not in signed] + sizes)
    if facts.parity != Parity.NEITHER and next(term for term in argument if term.factors).coefficient < 0:
        return scaled(function(token, scaled(argument, -1.0)), -1.0 if facts.parity == Parity.ODD else 1.0)
    return _wave(token, argument) if token in (SIN, COS) else _plain(token, argument)


def rebuilt(base: Base, argument: Sum) -> Sum:
    """The base with another first argument."""
    return argument if base.token == GROUP else function(base.token, argument, *base.others)
