"""Picks a few terms out of thousands by sparse regression, for the whole formula or for one sum inside it."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, compress
from math import comb

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, constant, monomial, number
from t4sr.expression.operators import ADD, COS, EXP, LOG, MUL, NEG, POW, SIN, SQ, SQRT
from t4sr.inference.subsets import best_subsets
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.search.context import Context

_LIBRARY, _ROWS, _BEAM, _MOST_TERMS = 1200, 96, 12, 10
_ROWS_FOR_POWERS = 2048
_WORTH_OF_FIT, _TERM_COST = 15.0, 4.0  # in nats: for each factor of e in the sum of squares, and of a term


@cache
def exponent_table(atoms: int, negative: bool, size: int = _LIBRARY) -> IntArray:
    """Exponents [monomial, atom] of all monomials up to the highest degree, at most 6, that keeps them under `size`."""

    def count(degree: int) -> int:
        return sum((1 + negative) ** used * comb(atoms, used) * comb(degree, used) for used in range(degree + 1))

    degree = max(degree for degree in range(1, 7) if degree == 1 or count(degree) <= size)
    choices, table = np.arange(-degree * negative, degree + 1), np.zeros((1, 0), int)
    for _ in range(atoms):
        rows, picks = np.nonzero(np.abs(table).sum(axis=1)[:, None] + np.abs(choices) <= degree)
        table = np.column_stack([table[rows], choices[picks]])
    return table[np.abs(table).sum(1).argsort(kind="stable")]


def library(values: FloatArray, exponents: IntArray) -> FloatArray:
    """The monomials [monomial, row] of the atoms' values; zero for any that is not finite on all rows."""
    powers = values[:, None] ** np.arange(-6.0, 7.0)[:, None]
    terms = np.ones((len(exponents), values.shape[1]))
    for atom, own in enumerate(exponents.T):
        terms *= powers[atom, own + 6]
    return np.where(np.isfinite(terms).all(axis=1, keepdims=True), terms, 0.0)


def sparse_fits(terms: FloatArray, target: FloatArray, degrees: FloatArray) -> list[tuple[IntArray, FloatArray]]:
    """The best choice of each size among the rows of `terms`, with its coefficients. Lower degrees are preferred."""
    terms, size = np.where((np.abs(terms) < 1e140).all(axis=1, keepdims=True), terms, 0.0), np.abs(target).max()
    if not 0 < size < 1e140:
        return []

    def loss(squares: FloatArray) -> FloatArray:
        return _WORTH_OF_FIT * np.log(squares + 1e-26)

    found = best_subsets(terms, target / size, _TERM_COST + degrees, loss, _BEAM, min(_MOST_TERMS, len(target) // 2))
    best = {len(subset): (merit, subset, size * values) for merit, subset, values in reversed(found)}
    return [(subset, values) for count, (_, subset, values) in best.items() if count <= max(len(found[0][1]), 3)]


def as_waves(context: Context, atoms: list[Formula], share: float, relative: bool = False) -> list[Formula]:
    """With the sine and cosine of each column that may be an angle; of small ones, only this share.

    If `relative`, with those of the differences of angles instead, where there are two or three.
    """
    sizes = [np.abs(context.values(atom)).max() for atom in atoms]
    formula = context.parent.formula
    turning = [formula.subtree(node).columns for node in context.parts.functions if formula.tokens[node] in (SIN, COS)]
    turns = [
        0.3 < size < (30 if atom.columns in turning else 7) and (size > 1.1 or context.rng.random() < share)
        for atom, size in zip(atoms, sizes, strict=True)
    ]
    angles = list(compress(atoms, turns))
    if relative and len(angles) in (2, 3):
        angles = [apply(ADD, a, apply(NEG, b)) for a, b in combinations(angles, 2)]
    waves = [apply(wave, angle) for angle in angles for wave in (SIN, COS)]
    return [atom for atom, turned in zip(atoms, turns, strict=True) if not turned] + waves


def as_roots(context: Context, atoms: list[Formula]) -> list[Formula]:
    """With the square root of each that is positive, other than waves."""
    return [apply(SQRT, x) if x.tokens[0] not in (SIN, COS) and context.values(x).min() > 0 else x for x in atoms]


def _has_waves(atoms: list[Formula]) -> bool:
    return atoms[-1].tokens[0] == COS


def with_functions(context: Context, x: Formula) -> list[Formula]:
    values = context.values(x)
    return [x, *[apply(EXP, x)] * int(0.5 < np.abs(values).max() < 40), *[apply(LOG, x)] * int(values.min() > 0)]


def choose_atoms(context: Context, most: int) -> list[Formula]:
    """The variables; on later turns also some functions of them, and some parts of the parent."""
    rng, parts, atoms, values = context.rng, context.parts, context.variables(most), context.values
    if not context.turn:
        return atoms
    is_periodic = np.isin(context.parent.formula.tokens, (SIN, COS)).any()  # its harmonics are then likely
    if rng.random() < (0.55 if is_periodic else 0.3) and _has_waves(
        waves := as_waves(context, atoms, 0.5, rng.random() < 0.4)
    ):
        return waves
    atoms += context.some(parts.subtrees(parts.brackets + parts.functions), rng.integers(3))
    for atom in context.some(atoms, rng.integers(3)):
        fitting = [SIN, COS, EXP] * int(0.5 < np.abs(values(atom)).max() < 20) + [LOG, SQRT] * int(
            values(atom).min() > 0
        )
        atoms += [apply(rng.choice(fitting), atom)] if fitting else []
    return atoms


def raised(total: Formula, power: float) -> Formula:
    """What has `total` for this power of it. A power of 0 is the logarithm."""
    return total if power == 1 else apply(POW, total, number(1 / power)) if power else apply(EXP, total)


def sums_for(
    context: Context,
    atoms: list[Formula],
    wanted: FloatArray,
    weight: FloatArray,
    power: float,
    negative: bool,
    size: int = _LIBRARY,
) -> list[Formula]:
    """Formulas near `wanted`, of which a power is a sum of monomials. `weight` is that of a relative error."""
    wanted, weight, exponents = wanted[:_ROWS], weight[:_ROWS], exponent_table(len(atoms), negative, size)
    values = np.array([context.values(atom)[: len(wanted)] for atom in atoms])
    terms, degrees = library(values, exponents), np.abs(exponents).sum(axis=1)
    logs = [] if power else [j for j in range(len(atoms)) if values[j].min() > 0]  # these stand for a factor outside
    terms, degrees = np.vstack([terms, np.log(values[logs])]), np.append(degrees, np.ones(len(logs)))
    target = wanted**power if power else np.log(wanted)
    weight = weight / np.abs(target if power else 1.0)
    usable = np.isfinite(target * weight)
    weight = np.where(usable, weight, 0.0) / (np.abs(weight[usable]).max(initial=0.0) + 1e-300)
    context.spend(3e-3 + 5e-8 * terms.size)

    def term(i: int, coefficient: float) -> Formula:
        if i < len(exponents):
            return monomial(atoms, exponents[i], coefficient)
        return apply(MUL, constant(coefficient), apply(LOG, atoms[logs[i - len(exponents)]]))

    fits = sparse_fits(terms * weight, np.where(usable, target * weight, 0.0), degrees)
    return [raised(apply(ADD, *map(term, *fit)), power) for fit in fits]


def _whole_table(context: Context) -> tuple[FloatArray, FloatArray, list[Formula]]:
    """y, the weight of its relative error on each row, and the variables."""
    _, wanted, slopes = context.traced
    return wanted[0], slopes[0] * np.abs(wanted[0]), context.variables(8)


def sums_in_one(context: Context, x: Formula, wanted: FloatArray, weight: FloatArray) -> list[Formula]:
    """Small libraries in x, its exponential and its logarithm, for the plainest powers of what is wanted."""
    atoms = with_functions(context, x)
    return [own for power in (1, -1, 0, 2, -0.5) for own in sums_for(context, atoms, wanted, weight, power, True, 30)]


def _survey(context: Context) -> list[Formula]:
    """Small libraries of each kind, for y and its plainest powers."""
    y, weight, variables = _whole_table(context)
    sign, waves = -1.0 if (y < 0).mean() > 0.5 else 1.0, as_waves(context, variables, 1.0)
    found, squares = [], [apply(SQ, x) for x in variables]
    if len(variables) == 1:
        found = sums_in_one(context, variables[0], sign * y, weight)
        asked = [(squares, power, True, 30) for power in (1, 2, -2, 4)]
    else:
        asked = [(squares, power, True, 160) for power in (2, -2, 0)]
    asked += [(waves, power, False, 170) for power in (1, -1) if 0 < len(waves) - len(variables) <= 4]
    for atoms, power, negative, size in asked:
        found += sums_for(context, atoms, sign * y, weight, power, negative, size)
    return [apply(MUL, number(sign), own) for own in found]


def clear_powers(context: Context, variables: list[Formula]) -> FloatArray:
    """The whole or half exponents along which the logarithms lie straight; 0 for the other variables."""
    data, rows = context.objective.data, context.objective.order[:_ROWS_FOR_POWERS]
    inputs = data.inputs[rows].T[[x.columns[0] for x in variables]]
    logs = np.log(np.abs([*inputs, data.y[rows]]))
    logs = logs[:, np.isfinite(logs).all(axis=0)]
    if len(variables) < 2 or logs.shape[1] < 3 * len(variables):
        return np.zeros(len(variables))
    logs -= logs.mean(axis=1, keepdims=True)
    powers = np.linalg.lstsq(logs[:-1].T, logs[-1], rcond=None)[0]
    left, squares = logs[-1] - powers @ logs[:-1], logs[:-1] ** 2 - np.mean(logs[:-1] ** 2, axis=1, keepdims=True)
    errors = np.std(left) / (np.linalg.norm(logs[:-1], axis=1) + 1e-300)
    bends = np.abs(squares @ left) > 6 * max(np.std(left), 1e-9) * np.linalg.norm(squares, axis=1)
    nearest = np.where(
        (errors < 0.02) & (np.ptp(np.sign(inputs), axis=1) == 0), np.rint(2 * powers) / 2, np.rint(powers)
    )
    return np.where((np.abs(powers - nearest) > 0.02 + 2.5 * errors) | (errors > 0.25) | bends, 0.0, nearest)


def product_of_powers(context: Context, variables: list[Formula], exponents: FloatArray) -> Formula:
    """A root of a negative column is taken of its size."""
    bases = [
        apply(NEG, x) if n % 1 and context.values(x)[0] < 0 else x for x, n in zip(variables, exponents, strict=True)
    ]
    return monomial(bases, exponents, 1.0).frozen()


def _survey_of_the_rest(context: Context) -> list[Formula]:
    """The same for what is left of y beside the clear powers."""
    y, weight, variables = _whole_table(context)
    if len(variables) < 2:
        return []
    whole = clear_powers(context, variables)
    scale, others = product_of_powers(context, variables, whole), list(compress(variables, whole == 0)) or variables
    left = y / context.values(scale)[: len(y)]
    sign, waves = np.sign(np.median(left)), as_waves(context, others, 0.0, relative=True)
    atoms = waves if _has_waves(waves) else others
    found = [
        own for power in (1, -1, 2, -2) for own in sums_for(context, atoms, sign * left, weight, power, False, 220)
    ]
    return [apply(MUL, number(sign), scale, own) for own in found]


def sparse_sums(context: Context) -> Iterator[Batch]:
    """Looks for a sum that equals a power of what some node should be, or of the factor that it lacks."""
    rng, formula, parts, (present, wanted, slopes) = context.rng, context.parent.formula, context.parts, context.traced
    if context.turn in (1, 2):
        yield Batch.of((_survey_of_the_rest if context.turn == 1 else _survey)(context))
        return
    atoms, formulas = choose_atoms(context, 8), []
    for question in range(3 if context.turn else 2):
        lacking = question == 1 or (question == 2 and rng.random() < 0.5)
        node = 0 if question < 2 else rng.choice(parts.products if lacking else parts.sums)
        power = rng.choice([1, 1, -1, -1, 2, -2, 0, 0]) if context.turn or question else 1
        base = wanted[node] / present[node] if lacking else wanted[node]
        sign = -1.0 if power % 2 == 0 and (base < 0).mean() > 0.5 else 1.0
        for own in sums_for(
            context, atoms, sign * base, slopes[node] * np.abs(wanted[node]), power, bool(context.turn % 2)
        ):
            formulas.append(formula.replaced(node, apply(MUL, number(sign), own, *[formula.subtree(node)] * lacking)))
    yield Batch.of(formulas)
