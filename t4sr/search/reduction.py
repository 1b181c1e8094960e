"""Reads a law's structure off a close approximation, which leaves a smaller law to find.

If y is a product of powers times a function of a few other products, its slopes in the logarithms vary in only as many
directions. Columns that enter only as a sum have slopes in one ratio.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.expression.evaluate import trace
from t4sr.expression.formula import Formula, apply, monomial, number, variable
from t4sr.expression.operators import ADD, MUL, VARIABLE
from t4sr.fitting.objective import Objective

_ROWS = 192
_IN_ONE_RATIO = 0.1  # the spread of two slopes' ratio, as a share of it


class Reduction(NamedTuple):
    """y is `scale` times a function of the `groups`."""

    scale: Formula
    groups: list[Formula]


def _slopes(formula: Formula, objective: Objective) -> tuple[FloatArray, FloatArray]:
    """Of its logarithm by each of its columns, and the columns themselves: both [column, row]."""
    columns, inputs = formula.columns, objective.confirm_rows.columns
    values, adjoint = trace(formula, inputs)
    slopes = (
        np.array([adjoint[(formula.tokens == VARIABLE) & (formula.values == j)].sum(0) for j in columns]) / values[0]
    )
    rows = np.flatnonzero(np.isfinite(slopes).all(axis=0)[: objective.rows])[:_ROWS]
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
    pivots, left = [], basis
    for _ in basis:  # the atoms along which the directions differ most
        pivots.append(int(np.linalg.norm(left, axis=0).argmax()))
        longest = left[:, pivots[-1]] / np.linalg.norm(left[:, pivots[-1]])
        left = left - np.outer(longest, longest @ left)
    inner = np.linalg.solve(basis[:, pivots], basis)
    outer = centre - centre[pivots] @ inner
    return np.rint(2 * outer) / 2, np.rint(2 * inner) / 2


def reduction_of(formula: Formula, objective: Objective, tolerance: float) -> Reduction | None:
    """A direction in which the slopes vary by less than `tolerance`, beside the first, is taken for error."""
    if len(formula.columns) < 2:
        return None
    slopes, inputs = _slopes(formula, objective)
    if slopes.shape[1] < 2 * len(slopes):
        return None
    atoms, slopes = _merged([variable(j) for j in formula.columns], slopes, inputs)
    outer, inner = _products(slopes, tolerance)
    groups = [monomial(atoms, row * (2 if (row % 1).any() else 1), 1.0).frozen() for row in inner]
    return Reduction(monomial(atoms, outer, 1.0).frozen(), groups)
