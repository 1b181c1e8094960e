"""Other spellings of a formula. Each is the same function, but may be shorter, or nearer to the next edit."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations, permutations

import numpy as np

from t4sr.expression import algebra
from t4sr.expression.algebra import GROUP, Base, Free, Sum, Term, add, is_fixed_at, is_whole, multiply, power, product
from t4sr.expression.operators import BY_TOKEN, COS, COSH, EXP, JUMPS, LOG, SIN, SINH, TANH, VARIABLE


def _spread(terms: Sum, factor: Sum) -> Sum:
    return add(*[multiply((term,), factor) for term in terms])


def _without(terms: Sum, *positions: int) -> Sum:
    return tuple(term for position, term in enumerate(terms) if position not in positions)


def _gathered(terms: Sum) -> Iterator[Sum]:
    """x*(a + b) + c for a*x + b*x + c."""
    for identity in dict.fromkeys(base.identity for term in terms for base, _ in term.factors):
        sharing = [i for i, term in enumerate(terms) if any(base.identity == identity for base, _ in term.factors)]
        if 1 < len(sharing) < len(terms):
            yield add(algebra.factored(tuple(terms[i] for i in sharing)), _without(terms, *sharing))


def _may_stay_zero(base: Base) -> bool:
    """Over a whole range of rows, as step(x) and max(x, 0) do."""
    return bool(base.others) or BY_TOKEN[base.token].has(JUMPS)


def _divided_through(terms: Sum) -> Iterator[Sum]:
    """x*(1 + y/x) for x + y, and (x + y)/x for 1 + y/x."""
    choices = [[pair] for term in terms for pair in term.factors] + [list(t.factors) for t in terms if t.factors[1:]]
    for factors in choices:
        if all(type(exponent) is not Free and not _may_stay_zero(base) for base, exponent in factors):
            divisor = product(1.0, factors)
            yield multiply(divisor, quotient := _spread(terms, power(divisor, -1.0)))
            if any(base.token == GROUP and exponent == -1 for base, exponent in factors):  # terms may then cancel
                yield multiply(divisor, expanded(quotient))


def _completed_squares(terms: Sum) -> Iterator[Sum]:
    """a*(u + k*v)**2 - a*k**2*v**2 for a*u**2 + b*u*v. The last part may cancel a third term."""
    for i, square in enumerate(terms):
        if square.factors and all(is_whole(exponent) and exponent % 2 == 0 for _, exponent in square.factors):
            u = product(1.0, [(base, exponent / 2) for base, exponent in square.factors])
            for j, mixed in enumerate(terms):
                v = multiply((mixed,), algebra.scaled(power(u, -1.0), 0.5 / square.coefficient))
                if j != i and len(v) == 1 and len(v[0].factors) < len(mixed.factors):
                    parts = [algebra.scaled(power(add(u, v), 2.0), square.coefficient)]
                    yield add(*parts, algebra.scaled(power(v, 2.0), -square.coefficient), _without(terms, i, j))


def _repeated_roots(terms: Sum) -> Iterator[Sum]:
    """(u - r)**3 for its expansion, and likewise for any repeated factor of a polynomial in one product u."""
    bases = list({base.identity: base for term in terms for base, _ in term.factors}.values())
    if not 2 < len(terms) < 8 or any(type(exponent) is Free for term in terms for _, exponent in term.factors):
        return
    powers = [{base.identity: exponent for base, exponent in term.factors} for term in terms]
    rows = sorted(([own.get(base.identity, 0.0) for base in bases], i) for i, own in enumerate(powers))
    offsets = np.array([row for row, _ in rows]) - rows[0][0]
    step = min(np.diff(offsets, axis=0), key=lambda gap: float(np.abs(gap).sum()))
    degrees = np.rint(offsets @ step / (step @ step + 1e-300)).astype(int)
    if not 2 < degrees[-1] < 8 or not np.array_equal(np.outer(degrees, step), offsets):
        return
    polynomial = np.zeros(degrees[-1] + 1)
    polynomial[degrees[-1] - degrees] = [terms[i].coefficient for _, i in rows]
    scale = abs(polynomial[-1] / polynomial[0]) ** (1 / degrees[-1])  # of u, so that the roots are near 1
    roots = np.roots(polynomial * scale ** np.arange(degrees[-1], -1.0, -1) / polynomial[-1])
    repeated = max((roots[np.abs(roots - root) < 0.01 * abs(root)] for root in roots), key=len)
    if len(repeated) > 1 and abs(repeated.mean().imag) < 1e-9:

        def in_u(coefficients: Iterable[float]) -> Sum:
            return add(
                *[product(Free(c), zip(bases, (n * step).tolist(), strict=True)) for n, c in enumerate(coefficients)]
            )

        root = float(scale * repeated.mean().real)
        rest = np.polydiv(polynomial, np.poly([root] * len(repeated)))[0]
        lowest = product(1.0, terms[rows[0][1]].factors)
        yield multiply(lowest, power(in_u([-root, 1.0]), float(len(repeated))), in_u(rest[::-1]))


def _joined_logarithms(terms: Sum) -> Iterator[Sum]:
    """a*log(x*y**k) for a*log(x) + b*log(y), where b/a is nearly the whole number k."""
    logs = [(i, t) for i, t in enumerate(terms) if [(b.token, e) for b, e in t.factors] == [(LOG, 1)]]
    for (i, first), (j, second) in combinations(logs, 2):
        ratio = second.coefficient / first.coefficient
        if 0.5 < abs(ratio) < 4.5 and abs(ratio - round(ratio)) < 0.05:
            inside = multiply(first.factors[0][0].argument, power(second.factors[0][0].argument, float(round(ratio))))
            yield add(algebra.scaled(algebra.function(LOG, inside), first.coefficient), _without(terms, i, j))


def _joined_angles(terms: Sum) -> Iterator[Sum]:
    """k*cos(a - b) for k*cos(a)*cos(b) + k*sin(a)*sin(b), and its three kin."""
    for (i, first), (j, second) in permutations(enumerate(terms), 2):
        waves = [pair for pair in first.factors if pair[0].token in (SIN, COS) and is_fixed_at(pair[1], 1)]
        ratio = second.coefficient / first.coefficient
        for (a, _), (b, _) in permutations(waves, 2) if 0.8 < abs(ratio) < 1.25 else ():
            rest = product(first.coefficient, [pair for pair in first.factors if pair[0] not in (a, b)])
            partner = multiply(*(algebra.function(SIN + COS - own.token, own.argument) for own in (a, b)))
            if b.token == COS and multiply(rest, partner)[0].factors == second.factors:
                sign = math.copysign(1.0, ratio if a.token == SIN else -ratio)
                joined = algebra.function(a.token, add(a.argument, algebra.scaled(b.argument, sign)))
                yield add(multiply(rest, joined), _without(terms, i, j))


def _as_tanh(divisor: Sum) -> Iterator[Sum]:
    """(1 - tanh(u/2))/2 for 1/(1 + exp(u))."""
    if len(divisor) == 2 and not divisor[0].factors and [(b.token, n) for b, n in divisor[1].factors] == [(EXP, 1)]:
        (level, _), (size, ((base, _),)) = divisor
        if level * size > 0:
            angle = algebra.scaled(add(base.argument, algebra.scalar(Free(math.log(size / level)))), 0.5)
            half = Free(0.5 / level)
            yield add(algebra.scalar(half), algebra.scaled(algebra.function(TANH, angle), Free(-half)))


def _respelled_factors(base: Base, exponent: float) -> Iterator[Sum]:
    """Other spellings of base**exponent by the identities of its function."""
    argument = base.argument
    if base.token == LOG:
        coefficient, factors = algebra.as_term(argument)
        if coefficient > 0 and not is_fixed_at(coefficient, 1):
            split = add(algebra.function(LOG, product(1.0, factors)), algebra.scalar(Free(math.log(coefficient))))
            yield power(split, exponent)
    elif base.token in (SIN, COS) and is_whole(exponent) and exponent % 2 == 0:
        sign = -1.0 if base.token == SIN else 1.0
        doubled = algebra.scaled(algebra.function(COS, algebra.scaled(argument, 2.0)), sign / 2)
        yield power(add(algebra.scalar(0.5), doubled), exponent / 2)
        other = power(algebra.function(SIN + COS - base.token, argument), 2.0)
        yield power(add(algebra.scalar(1.0), algebra.scaled(other, -1.0)), exponent / 2)
    elif base.token == COS:
        for token, sign in ((SIN, -1.0), (COS, 1.0)):
            half = power(algebra.function(token, algebra.scaled(argument, 0.5)), 2.0)
            yield power(add(algebra.scalar(-sign), algebra.scaled(half, 2 * sign)), exponent)
    elif base.token in (SINH, COSH):
        up, down = (algebra.function(EXP, algebra.scaled(argument, sign)) for sign in (1.0, -1.0))
        yield power(add(algebra.scaled(up, 0.5), algebra.scaled(down, 0.5 if base.token == COSH else -0.5)), exponent)
    elif base.token == GROUP and is_fixed_at(exponent, -1):
        yield from _as_tanh(argument)
    elif base.token == GROUP and is_fixed_at(exponent, 2) and len(argument) < 4:
        yield add(*[_spread(argument, (term,)) for term in argument])


def _respelled_terms(term: Term) -> Iterator[Sum]:
    for position, (base, exponent) in enumerate(term.factors):
        if base.token == VARIABLE:
            continue
        rest = (Term(term.coefficient, term.factors[:position] + term.factors[position + 1 :]),)
        if base.token == GROUP and is_fixed_at(exponent, 1):
            yield _spread(base.argument, rest)
        for factor in _respelled_factors(base, exponent):
            yield multiply(rest, factor)
        for argument in _respellings(base.argument):
            yield multiply(rest, power(algebra.rebuilt(base, argument), exponent))


def _respellings(terms: Sum) -> Iterator[Sum]:
    if len(terms) > 1:
        for rule in (
            _gathered,
            _divided_through,
            _completed_squares,
            _repeated_roots,
            _joined_logarithms,
            _joined_angles,
        ):
            yield from rule(terms)
        if len(terms) < len(spread := expanded(terms)) < 10:  # x*(x + 2) + 1 hides a square
            yield from _completed_squares(spread)
    for position, term in enumerate(terms):
        for spelling in _respelled_terms(term):
            yield add(spelling, _without(terms, position))


def respellings(terms: Sum) -> list[Sum]:
    """The formulas that one identity, applied anywhere, makes of this one; up to the first that overflows."""
    found = []
    try:
        for spelling in _respellings(terms):
            found.append(algebra.factored(spelling))
    except (ArithmeticError, ValueError):
        pass
    return found


def expanded(terms: Sum) -> Sum:
    """With the brackets that are plain factors of a term multiplied out."""
    found = []
    for term in terms:
        brackets = [pair for pair in term.factors if pair[0].token == GROUP and is_fixed_at(pair[1], 1)]
        if brackets:
            rest = Term(term.coefficient, tuple(pair for pair in term.factors if pair is not brackets[0]))
            found.append(expanded(_spread(brackets[0][0].argument, (rest,))))
        else:
            found.append((term,))
    return add(*found)
