"""Ratios of polynomials. Multiplied out, y*Q = P is linear in every coefficient, so no starting values are needed."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.evaluate import BLOCK
from t4sr.expression.formula import Formula, apply, constant, monomial, number
from t4sr.expression.operators import ADD, COS, EXP, INV, MUL
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.search.context import Context
from t4sr.search.moves.sums import choose_atoms, exponent_table, library, raised, sparse_fits

_ROWS = 128
_NUMERATORS = np.array([[(0, 0), (0, 1)], [(0, 0), (1, 0)], [(1, 0), (1, 1)]])  # each term's exponents of x and E
_STEPS = np.linspace(-1, 1, 11)
_RATES = {  # across the rows
    EXP: np.concatenate([sign * np.r_[np.geomspace(0.5, 8, 10), 10:42:2] for sign in (1, -1)]),
    COS: np.concatenate([np.geomspace(0.5, 3, 7), np.arange(4.0, 40)]),
}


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
    context.spend(5e-3)
    return [
        _ratio([x], exponents[:top], exponents[1:bottom], _reweighted(terms[:top], terms[1:bottom], y, weight))
        for top, bottom in product(range(1, 6), range(2, 6))
        if 2 * (top + bottom) <= len(y) and np.isfinite(terms * y * weight).all()
    ]


def _written(along: Formula, curve: Formula, above: IntArray, coefficients: FloatArray) -> Formula:
    """With the curve only once, if that can be."""
    if above[:, 0].any():
        return _ratio([along, curve], above, np.array([(0, 1)]), coefficients)
    a, b, c = coefficients
    return apply(ADD, constant(b / c), _ratio([curve], np.array([[0]]), np.array([[1]]), np.array([a - b / c, c])))


def _scanned(
    token: int, along: Formula, x: FloatArray, above: IntArray, y: FloatArray, weight: FloatArray
) -> list[Formula]:
    """The best P/(1 + c*E), where E is the function of k*x. Only k is not linear, so that is narrowed down."""
    span = np.ptp(x) if token == EXP else np.abs(x).max()  # no coefficient can make up for a wrong phase
    rates, found = _RATES[token] / span, []
    for width in (0.3, 0.06, 0.012, 0.0):
        curves = (np.exp if token == EXP else np.cos)(rates[:, None] * x)
        design = np.stack([*(x**i * curves**j for i, j in above), -y * curves], axis=1) * weight
        sizes = np.abs(design).max(axis=2, keepdims=True)
        if not len(usable := np.flatnonzero(((sizes > 1e-140) & (sizes < 1e140)).all(axis=(1, 2)))):
            break
        design, sizes, rates = design[usable] / sizes[usable], sizes[usable], rates[usable]
        gram = design @ design.transpose(0, 2, 1) * (1 + 1e-13 * np.eye(3))  # columns may be copies of each other
        solutions = np.linalg.solve(gram, (design @ (y * weight))[..., None])
        below = 1 + (solutions / sizes)[:, -1] * curves[usable]
        misses = np.median(np.abs(((solutions * design).sum(axis=1) - y * weight) / below), axis=1)
        best = np.nan_to_num(misses, nan=np.inf).argmin()
        reach = min(abs(rates[best]), (6 if token == EXP else 3) / span)
        found, rates = [(rates[best], (solutions / sizes)[best, :, 0])], rates[best] + width * _STEPS * reach
    return [_written(along, apply(token, apply(MUL, constant(rate), along)), above, own) for rate, own in found]


def transcendental_ratios(context: Context, x: Formula, wanted: FloatArray, weight: FloatArray) -> list[Formula]:
    """(a + b*x)/(1 + c*E) and the like, where E is exp(k*x), exp(k/x) or cos(k*x)."""
    y, own, formulas = wanted[:BLOCK], weight[:BLOCK] / np.abs(wanted[:BLOCK]), []
    for along, token in ((x, EXP), (apply(INV, x), EXP), (x, COS)) if np.isfinite(y * own).all() else ():
        for above in _NUMERATORS if token == EXP and along is x else _NUMERATORS[:1]:
            formulas += _scanned(token, along, context.values(along)[: len(y)], above, y, own)
    context.spend(3e-3)
    return formulas


def ratios_for(
    context: Context, atoms: list[Formula], wanted: FloatArray, weight: FloatArray, power: int, size: int
) -> list[Formula]:
    """Formulas near `wanted`, of which a power is a ratio of sums. `weight` is that of a relative error."""
    y, exponents = wanted[:_ROWS] ** power, exponent_table(len(atoms), False, size)
    weight, degrees = np.nan_to_num(weight[:_ROWS] / np.abs(y), posinf=0.0), exponents.sum(axis=1)
    terms = library(np.array([context.values(atom)[: len(y)] for atom in atoms]), exponents)
    if not np.isfinite(terms * y * weight).all():
        return []
    formulas = polynomial_ratios(context, atoms[0], y, weight) if len(atoms) == 1 else []
    design = np.vstack([terms, -y * terms[1:]]) * weight
    for path, coefficients in sparse_fits(design, y * weight, np.r_[degrees, degrees[1:]]):
        order, picked = np.argsort(path), np.sort(path)
        above, below = picked[picked < len(terms)], picked[picked >= len(terms)] - len(terms) + 1
        if len(above) and len(below):
            formulas.append(_ratio(atoms, exponents[above], exponents[below], coefficients[order]))
    context.spend(5e-3)
    return [raised(formula, power) for formula in formulas]


def ratios(context: Context) -> Iterator[Batch]:
    atoms, y, weight = choose_atoms(context, 5), context.traced[1][0], context.traced[2][0]
    power = 2 if y.min() > 0 and context.turn % 2 else 1
    formulas = ratios_for(context, atoms, y, weight * np.abs(y), power, (40, 12, 150)[context.turn % 3])
    if len(variables := context.variables()) == 1:
        formulas += transcendental_ratios(context, variables[0], y, weight * np.abs(y))
    yield Batch.of(formulas)
