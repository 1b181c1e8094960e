"""A sparse linear model in all the columns, beside what the parent has. Wide, noisy tables mostly hold little more."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, constant, number, variable
from t4sr.expression.operators import ADD, INV, LOG, MUL, SQ
from t4sr.inference.subsets import best_subsets
from t4sr.prior.prior import Prior
from t4sr.search.context import Context

_BEAM, _MOST_TERMS, _NODES_PER_TERM = 10, 14, 4
_TERM_COST, _CURVE_COST = 3.0, 3.0  # in nats, besides that of picking a column


def is_wide(prior: Prior) -> bool:
    return len(prior.columns) > 2


def _curved_terms(context: Context) -> list[Formula]:
    variables, parts = context.variables(8), context.parts
    positive = [x for x in variables if context.values(x).min() > 0]
    terms = [apply(SQ, x) for x in variables] + [apply(token, x) for x in positive for token in (LOG, INV)]
    return terms + [apply(MUL, *pair) for pair in combinations(variables, 2)] + parts.subtrees(parts.terms_of(0))


def add_linear_terms(context: Context) -> Iterator[Batch]:
    prior, rows = context.scorer.prior, context.objective.rows
    plain = [number(1.0), *map(variable, prior.columns)]
    terms = plain + (_curved_terms(context) if context.turn % 3 else [])
    y, weight = context.traced[1][0], context.traced[2][0]
    misses = np.abs(np.nan_to_num((y - context.traced[0][0]) * weight))
    weight = weight / np.sqrt(1 + (misses / (6 * np.median(misses) + 1e-300)) ** 2)  # outliers do not steer it
    design = np.array([context.values(term)[:rows] for term in terms]) * weight
    design[~(np.abs(design) < 1e100).all(axis=1)] = 0.0
    costs = _TERM_COST + math.log(len(terms)) / 2 + _CURVE_COST * (np.arange(len(terms)) >= len(plain))
    depth = min(_MOST_TERMS, prior.max_size // _NODES_PER_TERM, rows // 3)
    found = best_subsets(design, y * weight, costs, lambda squares: rows / 2 * np.log(squares + 1e-300), _BEAM, depth)
    context.spend(4e-3 + 2e-8 * design.size)
    best = {len(subset): (subset, values) for _, subset, values in reversed(found)}
    sums = [[apply(MUL, constant(c), terms[i]) for i, c in zip(*pair, strict=True)] for pair in best.values()]
    yield Batch.of([apply(ADD, *own) for own in sums])
