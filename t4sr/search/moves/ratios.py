"""Ratios of polynomials. Multiplied out, y*Q = P is linear in every coefficient, so no starting values are needed."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from t4sr.arrays import FloatArray, IntArray
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, monomial, number
from t4sr.expression.operators import ADD, INV, MUL
from t4sr.search.context import Context
from t4sr.search.moves.sums import choose_atoms, exponent_table, library, sparse_fits

_ROWS = 256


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


def polynomial_ratios(context: Context, x: Formula, y: FloatArray, weight: FloatArray) -> list[Formula]:
    """In one variable, of each low degree above and below."""
    y, weight, exponents = y[:_ROWS], weight[:_ROWS], np.arange(5)[:, None]
    terms = library(context.values(x)[None, : len(y)], exponents)
    context.charge(5e-3)
    return [
        _ratio([x], exponents[:top], exponents[1:bottom], _reweighted(terms[:top], terms[1:bottom], y, weight))
        for top, bottom in product(range(1, 6), range(2, 6))
        if 2 * (top + bottom) <= len(y) and np.isfinite(terms * y * weight).all()
    ]


def ratios(context: Context) -> Iterator[Batch]:
    atoms, y, weight = choose_atoms(context, 5), context.traced[1][0, :_ROWS], context.traced[2][0, :_ROWS]
    exponents = exponent_table(len(atoms), False, (40, 12, 150)[context.turn % 3])
    terms, degrees = (
        library(np.array([context.values(atom)[: len(y)] for atom in atoms]), exponents),
        exponents.sum(axis=1),
    )
    if not np.isfinite(terms * y * weight).all():
        return
    formulas = polynomial_ratios(context, atoms[0], y, weight) if len(atoms) == 1 else []
    for path, coefficients in sparse_fits(
        np.vstack([terms, -y * terms[1:]]) * weight, y * weight, np.r_[degrees, degrees[1:]]
    ):
        order, picked = np.argsort(path), np.sort(path)
        above, below = picked[picked < len(terms)], picked[picked >= len(terms)] - len(terms) + 1
        if len(above) and len(below):
            formulas.append(_ratio(atoms, exponents[above], exponents[below], coefficients[order]))
    context.charge(5e-3)
    yield Batch.of(formulas)
