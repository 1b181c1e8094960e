"""Picks a few terms out of thousands by sparse regression, for the whole formula or for one sum inside it."""

from collections.abc import Iterator
from functools import cache
from math import comb

import numpy as np

from t4sr.arrays import FloatArray, IntArray
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, constant, number
from t4sr.expression.operators import ADD, COS, EXP, LOG, MUL, POW, SIN, SQRT
from t4sr.search.context import Context

_LIBRARY, _ROWS, _MOST_TRIED, _MOST_KEPT = 1200, 128, 14, 10


@cache
def exponent_table(atoms: int, negative: bool, size: int = _LIBRARY) -> IntArray:
    """Exponents [monomial, atom] of all monomials up to the highest degree, at most 6, that keeps them under `size`."""
    steps = np.vstack([np.eye(atoms, dtype=int), -np.eye(atoms, dtype=int)][: 1 + negative])
    table = np.zeros((1, atoms), int)
    for degree in range(1, 7):
        if degree > 1 and comb(atoms + degree, degree) > size:
            break
        grown = np.unique(np.vstack([table, (table[:, None] + steps).reshape(-1, atoms)]), axis=0)
        if degree > 1 and len(grown) > size:
            break
        table = grown
    return table[np.abs(table).sum(1).argsort(kind="stable")]


def library(values: FloatArray, exponents: IntArray) -> FloatArray:
    """The monomials [monomial, row] of the atoms' values; zero for any that is not finite on all rows."""
    powers = values[:, None] ** np.arange(-6.0, 7.0)[:, None]
    terms = np.ones((len(exponents), values.shape[1]))
    for atom, own in enumerate(exponents.T):
        terms *= powers[atom, own + 6]
    return np.where(np.isfinite(terms).all(axis=1, keepdims=True), terms, 0.0)


def monomial(atoms: list[Formula], exponents: IntArray, coefficient: float) -> Formula:
    powers = [atom if n == 1 else apply(POW, atom, number(n)) for atom, n in zip(atoms, exponents, strict=True) if n]
    return apply(MUL, constant(coefficient), *powers)


def sparse_fits(terms: FloatArray, target: FloatArray) -> Iterator[tuple[list[int], FloatArray]]:
    """Choices of rows of `terms` with their coefficients: adding the most useful, then dropping the least."""
    sizes = np.abs(terms).max(axis=1) + 1e-300
    terms = terms / sizes[:, None]
    rest, left = terms.copy(), target.copy()
    chosen: list[int] = []
    paths = []
    while len(chosen) < min(_MOST_TRIED, len(target) // 2) and left @ left > 1e-26 * (target @ target):
        lengths = np.einsum("ij,ij->i", rest, rest)
        gains = np.where(lengths > 1e-20, (rest @ left) ** 2 / lengths, 0.0)
        if not gains.max() > 0:
            break
        chosen.append(int(np.argmax(gains >= 0.999 * gains.max())))  # the simplest among equals
        direction = rest[chosen[-1]] / np.sqrt(lengths[chosen[-1]])
        left -= (left @ direction) * direction
        rest -= np.outer(rest @ direction, direction)
        paths.append(chosen.copy())
    while len(chosen) > 1:
        inverse = np.linalg.pinv(terms[chosen])
        del chosen[np.argmin((target @ inverse) ** 2 / (inverse**2).sum(0))]
        paths.append(chosen.copy())
    for path in paths:
        if len(path) <= _MOST_KEPT:
            yield path, np.linalg.lstsq(terms[path].T, target, rcond=None)[0] / sizes[path]


def choose_atoms(context: Context, most: int) -> list[Formula]:
    """The variables; on later turns also some functions of them, and some parts of the parent."""
    rng, parts, atoms, values = context.rng, context.parts, context.variables(most), context.values
    if not context.turn:
        return atoms
    angles = [atom for atom in atoms if 0.3 < np.abs(values(atom)).max() < 7]
    if angles and rng.random() < 0.35:
        turned = [angle for angle in angles if np.abs(values(angle)).max() > 1.1 or rng.random() < 0.5]
        plain = [atom for atom in atoms if not any(atom is angle for angle in turned)]
        return plain + [apply(wave, angle) for angle in turned for wave in (SIN, COS)]
    atoms += context.some(parts.subtrees(parts.brackets + parts.functions), rng.integers(3))
    for atom in context.some(atoms, rng.integers(3)):
        fitting = [SIN, COS, EXP] * int(0.5 < np.abs(values(atom)).max() < 20) + [LOG, SQRT] * int(
            values(atom).min() > 0
        )
        atoms += [apply(rng.choice(fitting), atom)] if fitting else []
    return atoms


def _power(base: Formula, exponent: float) -> Formula:
    return apply(EXP, base) if exponent == 0 else apply(POW, base, number(1 / exponent))


def sparse_sums(context: Context) -> Iterator[Batch]:
    """Looks for a sum that equals a power of what some node should be, or of the factor that it lacks."""
    rng, formula, parts = context.rng, context.parent.formula, context.parts
    present, wanted, slopes = (a[:, :_ROWS] for a in context.traced)
    atoms = choose_atoms(context, 8)
    values = np.array([context.values(atom)[: wanted.shape[1]] for atom in atoms])
    exponents = exponent_table(len(atoms), bool(context.turn % 2))
    terms, formulas = library(values, exponents), []
    for question in range(4):
        lacking = question % 2 == 1
        node = 0 if question < 2 else rng.choice(parts.products if lacking else parts.sums)
        power = rng.choice([1, 1, -1, -1, 2, -2, 0]) if context.turn or question else 1  # 0 is the logarithm
        base = wanted[node] / present[node] if lacking else wanted[node]
        sign = -1.0 if power % 2 == 0 and (base < 0).mean() > 0.5 else 1.0
        target = base**power if power else np.log(sign * base)
        weight = slopes[node] * np.abs(wanted[node] / (target if power else 1.0))
        usable = np.isfinite(target * weight)
        weight = np.where(usable, weight, 0.0) / (np.abs(weight[usable]).max(initial=0.0) + 1e-300)
        for path, coefficients in sparse_fits(terms * weight, np.where(usable, target * weight, 0.0)):
            total = apply(ADD, *(monomial(atoms, exponents[i], c) for i, c in zip(path, coefficients, strict=True)))
            factors = [number(sign), total if power == 1 else _power(total, power), *[formula.subtree(node)] * lacking]
            formulas.append(formula.replaced(node, apply(MUL, *factors)))
        context.charge(3e-3 + 3e-8 * terms.size)
    yield Batch.of(formulas)
