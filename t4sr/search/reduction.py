"""Reads a law's structure off a close approximation, which leaves a smaller law to find.

If y is a product of powers times a function of a few other products, its slopes in the logarithms vary in only as many
directions. Columns that enter only as a sum have slopes in one ratio.
"""

from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import evaluate, trace
from t4sr.expression.formula import Formula, apply, monomial, number, variable
from t4sr.expression.operators import ADD, MUL, SQ, VARIABLE
from t4sr.inference.objective import CONFIRM_ROWS, Objective
from t4sr.runtime.arrays import FloatArray

_ROWS = 192
_IN_ONE_RATIO = 0.1  # the spread of two slopes' ratio, as a share of it


class Reduction(NamedTuple):
    """y is `scale` times a function of the `groups`."""

    scale: Formula
    arguments: list[Formula]

    def objective(self, whole: Objective, rng: np.random.Generator) -> Objective | None:
        """Of the smaller table; None if that has values out of range."""
        rows = whole.data.rows(whole.order[:CONFIRM_ROWS])
        inputs = np.column_stack([evaluate(group, rows.inputs) for group in self.arguments])
        table = Dataset.of(inputs, rows.y / (scale := evaluate(self.scale, rows.inputs)))
        if not (np.abs(np.column_stack([inputs, table.y])) < 1e150).all():
            return None
        if rows.has_stated_noise:
            weight = rows.weight * np.abs(scale)
            table = replace(table, weight=weight / np.median(weight))
        own = Objective(table, rng)
        own.rounding, own.floor = whole.rounding, 4 * whole.floor
        return own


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
    """With two columns, or their squares, as a sum or difference if they enter so; and the slopes in the logarithms."""
    for power, (i, j) in product((1, 2), combinations(range(len(atoms)), 2)):
        by_i, by_j = slopes[[i, j]] / (power * inputs[[i, j]] ** (power - 1))
        low, ratio, high = np.sort(np.nan_to_num(by_j / by_i))[np.array([2, 5, 8]) * len(by_i) // 10]
        if high - low < _IN_ONE_RATIO * abs(ratio) and 0.8 < abs(ratio) < 1.25:
            atoms, slopes, inputs, sign = list(atoms), slopes.copy(), inputs.copy(), np.sign(ratio)
            first, second = (atoms[k] if power == 1 else apply(SQ, atoms[k]) for k in (i, j))
            atoms[i] = apply(ADD, first, apply(MUL, number(sign), second))
            slopes[i], inputs[i] = by_i, inputs[i] ** power + sign * inputs[j] ** power
            return _merged(atoms[:j] + atoms[j + 1 :], np.delete(slopes, j, 0), np.delete(inputs, j, 0))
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
    if not formula.columns:
        return None
    slopes, inputs = _slopes(formula, objective)
    if slopes.shape[1] < 2 * len(slopes):
        return None
    return reduction_by([variable(j) for j in formula.columns], slopes, inputs, tolerance)


def reduction_by(atoms: list[Formula], slopes: FloatArray, inputs: FloatArray, tolerance: float) -> Reduction:
    """From the slopes of the logarithm by each atom, and the atoms' values: both [atom, row]."""
    atoms, slopes = _merged(atoms, slopes, inputs)
    outer, inner = _products(slopes, tolerance)
    groups = [monomial(atoms, row * (2 if (row % 1).any() else 1), 1.0).frozen() for row in inner]
    return Reduction(monomial(atoms, outer, 1.0).frozen(), groups)
