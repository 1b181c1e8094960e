"""Exact rows may obey a polynomial identity, Q*y**k = P, which then shows as a linear dependence.

One QR factorisation of all monomials, lowest degrees first, finds it however many terms it has.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from t4sr.arrays import FloatArray, IntArray
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, monomial, number
from t4sr.expression.operators import ADD, INV, MUL, SQ, SQRT
from t4sr.search.context import Context
from t4sr.search.moves.sums import as_waves, clear_powers, exponent_table, library, raised, with_functions

_ROWS, _SPARE_ROWS, _MOST_MONOMIALS, _MOST_TERMS = 208, 12, 90, 14
_DEPENDENT, _DROP = 1e-6, 1e-3  # what a column of length 1 has left, and that as a share of the least before it
_SIGNIFICANT = 5.0  # standard errors


def _balanced(columns: FloatArray) -> tuple[FloatArray, FloatArray]:
    """[column, row] of length 1, in which all rows count about alike; and what each column was divided by."""
    sizes = np.abs(columns).mean(axis=1) + 1e-300
    columns = columns / sizes[:, None]
    columns /= np.abs(columns).max(axis=0) + 1e-300
    lengths = np.linalg.norm(columns, axis=1) + 1e-300
    return columns / lengths[:, None], sizes * lengths


def _left_over(columns: FloatArray) -> FloatArray:
    """Of each column, beside all before it."""
    return np.abs(np.linalg.qr(columns.T, "raw")[0].diagonal())


def _sparse(columns: FloatArray, floor: float) -> tuple[IntArray, FloatArray] | None:
    """The few columns that the last one depends on, and that one, with coefficients that make their sum zero."""
    kept, least = np.arange(len(columns)), np.inf
    while len(kept) > 1:
        upper = np.asarray(np.linalg.qr(columns[kept].T, "r"))
        left, inverse = max(abs(upper[-1, -1]), floor), np.linalg.inv(upper[:-1, :-1] + 1e-30 * np.eye(len(kept) - 1))
        if left > 100 * (least := min(least, left)):
            break
        coefficients, noise = inverse @ upper[:-1, -1], left / np.sqrt(columns.shape[1] - len(kept))
        idle = np.flatnonzero(np.abs(coefficients) < _SIGNIFICANT * noise * np.linalg.norm(inverse, axis=1))
        if not len(idle):
            return (kept, np.append(coefficients, -1.0)) if len(kept) <= _MOST_TERMS else None
        kept = np.delete(kept, idle[len(idle) // 2 :])  # not all at once: beside collinear ones, a real term looks idle
    return None


def _ratio(
    context: Context, atoms: list[Formula], exponents: IntArray, terms: FloatArray, y: FloatArray
) -> list[Formula]:
    both = np.stack([terms, y * terms], axis=1).reshape(-1, len(y))
    if not (np.abs(both) < 1e200).all():
        return []
    (columns, sizes), floor = _balanced(both), context.objective.floor
    left = _left_over(columns)
    drops = (left[1:] < _DEPENDENT + 30 * floor) & (left[1:] < _DROP * np.minimum.accumulate(left)[:-1])
    drops |= left[1:] < 3 * floor
    context.charge(2e-4 + 1e-10 * len(columns) * columns.size)
    if not drops.any() or not (found := _sparse(columns[: drops.argmax() + 2], floor / 10)):
        return []
    context.charge(2e-3)
    sides: tuple[list[Formula], list[Formula]] = ([], [])
    for i, coefficient in zip(*found, strict=True):
        sides[i % 2].append(monomial(atoms, exponents[i // 2], (-1) ** i * coefficient / sizes[i]))
    return [apply(MUL, apply(ADD, *sides[0]), apply(INV, apply(ADD, *sides[1])))] if all(sides) else []


def identities_for(
    context: Context, atoms: list[Formula], wanted: FloatArray, powers: tuple[int, ...]
) -> list[Formula]:
    """Formulas equal to `wanted`, of which the first of these powers that will do is a ratio of polynomials."""
    wanted = wanted[:_ROWS]
    most = min(_MOST_MONOMIALS, (len(wanted) - _SPARE_ROWS) // 2)
    if not 0 < len(atoms) < most or not np.isfinite(wanted).all():
        return []
    exponents = exponent_table(len(atoms), False, _MOST_MONOMIALS + 40)[: len(wanted) - _SPARE_ROWS]
    terms = library(np.array([context.values(atom)[: len(wanted)] for atom in atoms]), exponents)
    own = np.flatnonzero(_left_over(_balanced(terms.clip(-1e200, 1e200))[0]) > _DEPENDENT)[:most]  # as sin**2 is not
    sign = -1.0 if wanted.max() < 0 else 1.0
    context.charge(1e-3)
    for power in powers:
        if len(own) and (power == 1 or (sign * wanted).min() > 0):
            y = (sign * wanted) ** power if power else np.log(sign * wanted)
            if found := _ratio(context, atoms, exponents[own], terms[own], y):
                return [apply(MUL, number(sign), raised(formula, power)) for formula in found]
    return []


def _kinds_of_atoms(context: Context, variables: list[Formula]) -> list[list[Formula]]:
    """The plainest first."""
    kinds = [variables, as_waves(context, variables, 0.0), as_waves(context, variables, 0.0, relative=True)]
    kinds += [[apply(SQ, x) for x in variables], *(with_functions(context, x) for x in variables if not variables[1:])]
    kinds.append([apply(SQRT, x) if x.size == 1 and context.values(x).min() > 0 else x for x in kinds[1]])
    return list({tuple(tuple(atom.nodes()) for atom in atoms): atoms for atoms in kinds}.values())


def identities_in(context: Context, scale: Formula, inputs: list[Formula]) -> Iterator[Batch]:
    """For y over `scale`."""
    left = context.objective.confirmed.y / context.values(scale)[: context.objective.rows]
    for atoms in _kinds_of_atoms(context, inputs):
        if found := identities_for(context, atoms, left, (1, 2, 0) if len(inputs) < 3 else (1, 2)):
            yield Batch.of([apply(MUL, scale, formula) for formula in found])
            return


def find_identity(context: Context) -> Iterator[Batch]:
    """Beside the powers that show clearly: first without their columns, and then with them."""
    variables = context.variables(8)
    powers = clear_powers(context, variables)
    if context.turn > 1:
        powers[context.rng.random(len(powers)) < 0.3] = 0.0
    inputs = variables if context.turn % 2 else list(compress(variables, powers == 0)) or variables
    yield from identities_in(context, monomial(variables, powers, 1.0).frozen(), inputs)
