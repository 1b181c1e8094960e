"""Ratios of polynomials. Multiplied out, y*Q = P is linear in every coefficient, so no starting values are needed."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from t4sr.arrays import FloatArray, IntArray
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, number
from t4sr.expression.operators import ADD, INV, MUL
from t4sr.search.context import Context
from t4sr.search.moves.sums import choose_atoms, exponent_table, library, monomial, sparse_fits


def _ratio(atoms: list[Formula], above: IntArray, below: IntArray, coefficients: FloatArray) -> Formula:
    terms = [monomial(atoms, row, value) for row, value in zip([*above, *below], coefficients, strict=True)]
    return apply(MUL, apply(ADD, *terms[: len(above)]), apply(INV, apply(ADD, number(1.0), *terms[len(above) :])))


def _reweighted(above: FloatArray, below: FloatArray, y: FloatArray, weight: FloatArray) -> FloatArray:
    """Coefficients of P and of Q - 1. Dividing by the last Q undoes the bias of multiplying out."""
    design, denominator = np.vstack([above, -y * below]), np.ones_like(y)
    sizes = np.abs(design * weight).max(axis=1) + 1e-300
    for _ in range(4):
        scale = weight / np.maximum(np.abs(denominator), 0.05 * np.median(np.abs(denominator)) + 1e-9)
        columns, goal = (np.nan_to_num(a, posinf=0.0, neginf=0.0) for a in ((design * scale).T / sizes, y * scale))
        solution = np.linalg.lstsq(columns, goal, rcond=None)[0] / sizes
        denominator = 1 + solution[len(above) :] @ below
    return solution


def ratios(context: Context) -> Iterator[Batch]:
    atoms = choose_atoms(context, 5)
    rows = min(256, context.objective.rows)
    values = np.array([context.values(atom)[:rows] for atom in atoms])
    y, weight = context.traced[1][0, :rows], context.traced[2][0, :rows]
    exponents = exponent_table(len(atoms), False, (12, 40, 150)[context.turn % 3])
    terms, formulas = library(values, exponents), []
    if not np.isfinite(terms * y * weight).all():
        return
    if len(atoms) == 1:
        for top, bottom in product(range(1, 6), range(2, 6)):
            if 2 * (top + bottom) <= rows:
                solution = _reweighted(terms[:top], terms[1:bottom], y, weight)
                formulas.append(_ratio(atoms, exponents[:top], exponents[1:bottom], solution))
    for path, coefficients in sparse_fits(np.vstack([terms, -y * terms[1:]]) * weight, y * weight):
        order, picked = np.argsort(path), np.sort(path)
        above, below = picked[picked < len(terms)], picked[picked >= len(terms)] - len(terms) + 1
        if len(above) and len(below):
            formulas.append(_ratio(atoms, exponents[above], exponents[below], coefficients[order]))
    context.charge(5e-3)
    yield Batch.of(formulas)
