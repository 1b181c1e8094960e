"""Exact rows may obey a polynomial identity, such as Q*y**k = P, which then shows as a linear dependence.

One QR factorisation of all monomials, lowest degrees first, finds it however many terms it has.
"""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, monomial, number, variable
from t4sr.expression.operators import ADD, INV, LOG, MUL, SQ, SQRT
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.search.context import Context
from t4sr.search.moves.sums import (
    as_roots,
    as_waves,
    clear_powers,
    exponent_table,
    library,
    product_of_powers,
    raised,
    with_functions,
)

_ROWS, _SPARE_ROWS, _MOST_MONOMIALS = 208, 12, 90
_MOST_TERMS, _FEW_TERMS = 14, 6  # of a dependence that comes suddenly, and of one that may be only an approximation
_GAP, _DROP = 1e-6, 1e-4  # what a column of length 1 has left, and that as a share of the least before it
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
            return kept, np.append(coefficients, -1.0)
        kept = np.delete(kept, idle[len(idle) // 2 :])  # not all at once: beside collinear ones, a real term looks idle
    return None


class _Monomials(NamedTuple):
    atoms: list[Formula]
    exponents: IntArray  # [monomial, atom], lowest degrees first
    values: FloatArray  # [monomial, row]

    def dependence(self, context: Context, y: FloatArray, degree: int) -> FloatArray | None:
        """Coefficients [power of y, monomial] of the simplest one of this degree in y that is zero on all rows."""
        count, floor = min(len(self.values), (len(y) - _SPARE_ROWS) // (degree + 1)), context.objective.floor
        columns = (self.values[:count, None] * y ** np.arange(degree + 1.0)[:, None]).reshape(-1, len(y))
        if not (count and (np.abs(columns) < 1e200).all()):
            return None
        columns, sizes = _balanced(columns)
        left = _left_over(columns)
        at_rounding, is_sudden = left[1:] < 10 * floor, left[1:] < _DROP * np.minimum.accumulate(left)[:-1]
        gaps = (left[1:] < _GAP + 30 * floor) & is_sudden
        context.spend(2e-4 + 1e-10 * len(columns) * columns.size)
        for last in dict.fromkeys(int(drops.argmax()) for drops in (at_rounding, gaps) if drops.any()):
            context.spend(2e-3)
            found = _sparse(columns[: last + 2], floor / 10)
            if found and len(found[0]) <= (_MOST_TERMS if is_sudden[last] else _FEW_TERMS):
                coefficients = np.zeros(len(columns))
                coefficients[found[0]] = found[1]
                return (coefficients / sizes).reshape(count, -1).T
        return None

    def polynomial(self, coefficients: FloatArray) -> Formula:
        return apply(
            ADD, *(monomial(self.atoms, self.exponents[i], coefficients[i]) for i in np.flatnonzero(coefficients))
        )

    def ratio(self, context: Context, y: FloatArray) -> Formula | None:
        if (found := self.dependence(context, y, 1)) is None or not found.any(axis=1).all():
            return None
        return apply(MUL, self.polynomial(-found[0]), apply(INV, self.polynomial(found[1])))

    def root(self, context: Context, y: FloatArray) -> Formula | None:
        """Of a quadratic: one ratio, and the root of another."""
        if (found := self.dependence(context, y, 2)) is None or not found.any(axis=1).all():
            return None
        _, linear, leading = found @ self.values[: found.shape[1]]
        middle = -linear / (2 * leading)
        first, second = self.ratio(context, middle), self.ratio(context, (y - middle) ** 2)
        sign = number(np.sign(np.median(y - middle)))
        return first and second and apply(ADD, first, apply(MUL, sign, apply(SQRT, second)))


def _identity(context: Context, atoms: list[Formula], wanted: FloatArray) -> Formula | None:
    if not 0 < 2 * len(atoms) < len(wanted) - _SPARE_ROWS or not np.isfinite(wanted).all():
        return None
    exponents = exponent_table(len(atoms), False, _MOST_MONOMIALS + 40)[: len(wanted) - _SPARE_ROWS]
    values = library(np.array([context.values(atom)[: len(wanted)] for atom in atoms]), exponents).clip(-1e200, 1e200)
    is_new = _left_over(_balanced(values)[0]) > min(1e5 * context.objective.floor, 1e-5)  # as sin**2 is not
    own, sign = np.flatnonzero(is_new)[:_MOST_MONOMIALS], -1.0 if wanted.max() < 0 else 1.0
    monomials, is_few = _Monomials(atoms, exponents[own], values[own]), len(atoms) < 3
    context.spend(1e-3)
    for power in (1, 2, *(0, 4) * is_few) if (sign * wanted).min() > 0 else (1,):
        if found := monomials.ratio(context, (sign * wanted) ** power if power else np.log(sign * wanted)):
            return apply(MUL, number(sign), raised(found, power))
    return monomials.root(context, wanted) if is_few or context.turn > 1 else None


def _kinds_of_atoms(context: Context, variables: list[Formula]) -> list[list[Formula]]:
    """The plainest first."""
    kinds = [variables, as_waves(context, variables, 0.0), as_waves(context, variables, 0.0, relative=True)]
    kinds.append([apply(SQ, x) for x in variables])
    if len(variables) == 1:
        kinds.append(with_functions(context, variables[0]))
    elif len(variables) < 4:
        kinds.append(variables + [apply(LOG, x) for x in variables if context.values(x).min() > 0])
    if context.turn > 1:  # not all that might be angles are
        first, *others = (variables[i] for i in context.rng.permutation(len(variables)))
        kinds.append(others + as_waves(context, [first], 1.0))
    kinds.append(as_roots(context, kinds[1]))
    return list({tuple(tuple(atom.nodes()) for atom in atoms): atoms for atoms in kinds}.values())


def identities_in(context: Context, scale: Formula, inputs: list[Formula]) -> Iterator[Batch]:
    """For y over `scale`."""
    prior, held = context.scorer.prior, {column for own in inputs for column in own.columns}
    inputs = inputs + [variable(j) for j in prior.columns if j in prior.steady and j not in held]  # or nothing is exact
    left = context.objective.confirmed.y / context.values(scale)[: context.objective.rows]
    for atoms in _kinds_of_atoms(context, inputs):
        if found := _identity(context, atoms, left[:_ROWS]):
            yield Batch.of([apply(MUL, scale, found)])


def find_identity(context: Context) -> Iterator[Batch]:
    """Beside the powers that show clearly: first without their columns, and then with them."""
    variables = context.variables(8)
    powers = clear_powers(context, variables)
    if context.turn > 1:
        powers[context.rng.random(len(powers)) < 0.3] = 0.0
    inputs = variables if context.turn % 2 else list(compress(variables, powers == 0)) or variables
    yield from identities_in(context, product_of_powers(context, variables, powers), inputs)
