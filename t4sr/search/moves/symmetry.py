"""Reads a law's structure off a close approximation, and asks for the smaller law that is left.

If y is a product of powers times a function of a few other products, its slopes in the logarithms vary in only as many
directions. Columns that enter only as a sum have slopes in one ratio.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.expression.batch import Batch
from t4sr.expression.evaluate import trace
from t4sr.expression.formula import Formula, apply, number, variable
from t4sr.expression.operators import ADD, MUL, SQ, VARIABLE
from t4sr.lazy import linalg
from t4sr.prior.prior import Prior
from t4sr.search.context import Context
from t4sr.search.moves.questions import answers_for
from t4sr.search.moves.ratios import polynomial_ratios
from t4sr.search.moves.sums import monomial, raised, sums_for

_ROWS = 192
_IN_ONE_RATIO = 0.1  # the spread of two slopes' ratio, as a share of it


def has_several_inputs(prior: Prior) -> bool:
    return len(prior.columns) > 1


def _slopes(context: Context, columns: list[int]) -> tuple[FloatArray, FloatArray]:
    """Of the parent's logarithm by each column, and the columns themselves: both [column, row]."""
    formula, inputs = context.parent.formula, context.objective.confirm_rows.columns
    values, adjoint = trace(formula, inputs)
    slopes = (
        np.array([adjoint[(formula.tokens == VARIABLE) & (formula.values == j)].sum(0) for j in columns]) / values[0]
    )
    rows = np.flatnonzero(np.isfinite(slopes).all(axis=0)[: context.objective.rows])[:_ROWS]
    return slopes[:, rows], inputs[columns][:, rows]


def _merged(atoms: list[Formula], slopes: FloatArray, inputs: FloatArray) -> tuple[list[Formula], FloatArray]:
    """With two columns as their sum or difference, if that is how they enter; and the slopes in the logarithms."""
    for i, j in combinations(range(len(atoms)), 2):
        low, ratio, high = np.quantile(np.nan_to_num(slopes[j] / slopes[i]), [0.2, 0.5, 0.8])
        if high - low < _IN_ONE_RATIO * abs(ratio) and 0.8 < abs(ratio) < 1.25:
            others, inputs = np.arange(len(atoms)) != j, inputs.copy()
            inputs[i] += np.sign(ratio) * inputs[j]
            atoms = [
                apply(ADD, own, apply(MUL, number(np.sign(ratio)), atoms[j])) if k == i else own
                for k, own in enumerate(atoms)
                if k != j
            ]
            return _merged(atoms, slopes[others], inputs[others])
    return atoms, slopes * inputs


def _products(slopes: FloatArray, tolerance: float) -> tuple[FloatArray, FloatArray]:
    """The exponents of the outer product, and those [product, atom] of the inner ones."""
    centre = np.median(slopes, axis=1)
    varying = slopes - centre[:, None]
    varying /= np.maximum(np.abs(varying).max(axis=0), np.quantile(np.abs(varying).max(axis=0), 0.7) + 1e-9)
    directions, sizes, _ = np.linalg.svd(varying, full_matrices=False)
    basis = directions[:, sizes > tolerance * sizes[0] + 1e-6].T
    if not len(basis):
        return np.rint(2 * centre) / 2, basis
    pivots = linalg.qr(basis, pivoting=True, mode="r")[1][: len(basis)]
    inner = np.linalg.solve(basis[:, pivots], basis)
    outer = centre - centre[pivots] @ inner
    return np.rint(2 * outer) / 2, np.rint(2 * inner) / 2


def reduce_by_symmetry(context: Context) -> Iterator[Batch]:
    rng, columns, rows = context.rng, context.parent.formula.columns, context.objective.rows
    slopes, inputs = _slopes(context, columns) if columns else (np.empty((0, 0)),) * 2
    if len(columns) < 2 or slopes.shape[1] < 2 * len(columns):
        return
    atoms, slopes = _merged([variable(j) for j in columns], slopes, inputs)
    outer, inner = _products(slopes, rng.choice([0.02, 0.08, 0.25]))
    inner = np.array([row * (2 if (row % 1).any() else 1) for row in inner]).reshape(-1, len(atoms))
    unseen = [variable(j) for j in context.columns(8) if j not in columns and rng.random() < 0.7]
    groups, scale = [monomial(atoms, row, 1.0).frozen() for row in inner] + unseen, monomial(atoms, outer, 1.0).frozen()
    left = (context.objective.confirm_rows.y / context.values(scale))[:rows]
    context.charge(2e-3)
    if not groups or not np.isfinite(left).all():
        return
    yield Batch.of([apply(MUL, scale, own) for own in answers_for(context, left, groups, 48)])
    weight, sign = context.traced[2][0] * np.abs(context.traced[1][0]), np.sign(np.median(left))
    for power in (1, 2) if len(groups) == 1 else rng.choice([1, 2, 2, -1, -2, 0], 2, replace=False):
        if len(groups) == 1:
            x = apply(SQ, groups[0]) if rng.random() < 0.3 else groups[0]
            found = [
                raised(own, power)
                for own in polynomial_ratios(context, x, (sign * left) ** power, weight / np.abs(left) ** power)
            ]
        else:
            found = sums_for(
                context,
                [apply(SQ, own) for own in groups] if rng.random() < 0.4 else groups,
                sign * left,
                weight,
                power,
                True,
            )
        yield Batch.of([apply(MUL, number(sign), scale, own) for own in found])
