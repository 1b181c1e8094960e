"""The terms that a rate is summed from: products of states, alone or times one function of a state."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.evaluate import evaluate_columns
from t4sr.expression.formula import POWERS, Formula, apply, constant, number, variable
from t4sr.inference.subsets import best_subsets
from t4sr.ode.weak_form import Nodes, WeakForm, loss_of
from t4sr.prior.rates import cost_of_rate
from t4sr.runtime.arrays import BoolArray, FloatArray
from t4sr.search.moves.sums import exponent_table

_MOST_PRODUCTS = 130
_BEAM, _MOST_TERMS = 60, 8
_KEPT_OF_A_SIZE, _KEPT_BY_MERIT = 2, 8


def _power(x: Formula, exponent: int) -> Formula:
    if exponent not in POWERS:
        return apply(op.POW, x, number(exponent))
    return Formula.of([*((token, 0.0) for token in POWERS[exponent]), *x.nodes()])


def products(columns: Sequence[int], most: int = _MOST_PRODUCTS, degree: int = 5) -> list[Formula]:
    """Of low degree first. The first is 1."""
    table = exponent_table(len(columns), False, most)
    found = []
    for exponents in table[table.sum(axis=1) <= degree].tolist():
        pairs = [(variable(j), n) for j, n in zip(columns, exponents, strict=True) if n]
        powers = [_power(x, n) for x, n in pairs]
        found.append(apply(op.MUL, *powers) if powers else number(1.0))
    return found


def _waves(column: int, values: FloatArray) -> list[Formula]:
    is_angle = 0.3 < np.abs(values).max() < 100 and np.ptp(values) > 0.1
    return [apply(wave, variable(column)) for wave in (op.SIN, op.COS) if is_angle]


def _functions(column: int, values: FloatArray, rng: np.random.Generator) -> Iterator[Formula]:
    """Saturations and exponentials at a few scales, which a later fit moves."""
    x, size, is_positive = variable(column), float(np.median(np.abs(values))) or 1.0, values.min() > 0
    yield from (apply(op.LOG, x), apply(op.INV, x)) if is_positive else (apply(op.ABS, x),)
    for scale in size * np.geomspace(0.1, 3, 6) * 2 ** rng.uniform(-0.5, 0.5):
        yield apply(op.INV, apply(op.ADD, constant(scale**2), apply(op.SQ, x)))
        if values.min() > -0.5 * scale:
            yield apply(op.INV, apply(op.ADD, constant(scale), x))
    for steepness in np.array([-4, -1.5, 2]) * 2 ** rng.uniform(-0.5, 0.5) / np.ptp(values):
        if abs(steepness) * np.abs(values).max() < 30:
            yield apply(op.EXP, apply(op.MUL, constant(steepness), x))


def with_waves(nodes: Nodes, columns: Sequence[int]) -> list[Formula]:
    waves, plain = [wave for j in columns for wave in _waves(j, nodes.inputs[:, j])], products(columns, degree=1)
    pairs = [apply(op.MUL, *pair) for pair in combinations_with_replacement(waves, 2)]
    return [apply(op.MUL, wave, factor) for wave in waves for factor in plain] + pairs


def times_products(functions: list[Formula], columns: Sequence[int]) -> list[Formula]:
    factors = products(columns, degree=2)
    return [apply(op.MUL, function, factor) for function in functions for factor in factors]


def with_functions(nodes: Nodes, columns: Sequence[int], rng: np.random.Generator) -> list[Formula]:
    """Each is times the products of its own variable and one other."""
    terms: dict[tuple[bytes, bytes], Formula] = {}
    for j in columns:
        functions = list(_functions(j, nodes.inputs[:, j], rng))
        for pair in [[j, other] for other in columns if other != j] or [[j]]:
            terms |= {(term.tokens.tobytes(), term.values.tobytes()): term for term in times_products(functions, pair)}
    return list(terms.values())


def best_sums(weak: WeakForm, state: int, terms: list[Formula], allowed: BoolArray) -> list[Formula]:
    """The likeliest sums of a few of these terms, and the best of each length."""
    terms, nodes, rows = (
        [term for term in terms if allowed[term.tokens[term.tokens != op.POW]].all()],
        weak.nodes,
        len(weak.target),
    )
    values = np.array([evaluate_columns(term, nodes.columns)[: len(nodes.inputs)] for term in terms])
    values[~(np.abs(values) < 1e100).all(axis=1)] = 0.0
    costs = np.array([cost_of_rate(term, state, nodes.series.variables) for term in terms])
    costs += op.COST[[op.ADD, op.MUL, op.CONSTANT]].sum() + 2.0  # and about what a constant's digits cost
    found = best_subsets(values @ weak.operator.T, weak.target, costs, lambda s: loss_of(s, rows), _BEAM, _MOST_TERMS)
    by_size = [[entry for entry in found if len(entry[1]) == size][:_KEPT_OF_A_SIZE] for size in range(1, 6)]
    chosen = {id(entry): entry for entry in [*found[:_KEPT_BY_MERIT], *(entry for some in by_size for entry in some)]}
    return [
        apply(op.ADD, *(apply(op.MUL, constant(c), terms[i]) for i, c in zip(subset, coefficients, strict=True)))
        for _, subset, coefficients in chosen.values()
    ]
