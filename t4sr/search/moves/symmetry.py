"""Asks the network, and sparse regression, for the smaller law that the parent's symmetries leave."""

from collections.abc import Iterator

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.formula import apply, number, variable
from t4sr.expression.operators import MUL, SQ
from t4sr.prior.prior import Prior
from t4sr.search.context import Context
from t4sr.search.moves.questions import answers_for
from t4sr.search.moves.ratios import polynomial_ratios
from t4sr.search.moves.sums import as_waves, raised, sums_for
from t4sr.search.reduction import reduction_of


def has_several_inputs(prior: Prior) -> bool:
    return len(prior.columns) > 1


def reduce_by_symmetry(context: Context) -> Iterator[Batch]:
    rng, formula, rows = context.rng, context.parent.formula, context.objective.rows
    if not (reduction := reduction_of(formula, context.objective, rng.choice([0.02, 0.08, 0.25]))):
        return
    unseen = [variable(j) for j in context.columns(8) if j not in formula.columns and rng.random() < 0.7]
    scale, groups = reduction.scale, reduction.groups + unseen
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
            found += sums_for(context, [x], sign * left, weight, power, True)
        else:
            atoms = [apply(SQ, own) for own in groups] if rng.random() < 0.4 else groups
            atoms = as_waves(context, groups, 0.0) if rng.random() < 0.4 else atoms
            found = sums_for(context, atoms, sign * left, weight, power, True, 400)
        yield Batch.of([apply(MUL, number(sign), scale, own) for own in found])
