"""Asks the network, and sparse regression, for the smaller law that the parent's symmetries leave."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula, apply, number, variable
from t4sr.expression.operators import MUL, SQ
from t4sr.prior.prior import Prior
from t4sr.runtime.arrays import FloatArray
from t4sr.search.context import Context
from t4sr.search.moves.questions import answers_for
from t4sr.search.moves.ratios import ratios_for, transcendental_ratios
from t4sr.search.moves.relations import identities_in
from t4sr.search.moves.sums import as_roots, as_waves, clear_powers, product_of_powers, sums_for, sums_in_one
from t4sr.search.reduction import Reduction, reduction_by, reduction_of
from t4sr.search.surface import surface_through

_SURFACE_ROWS, _SURFACE_COLUMNS = 400, 5


def has_several_inputs(prior: Prior) -> bool:
    return len(prior.columns) > 1


def _regressions(context: Context, groups: list[Formula], wanted: FloatArray) -> Iterator[list[Formula]]:
    rng, weight = context.rng, context.traced[2][0] * np.abs(context.traced[1][0])
    if len(groups) == 1:
        yield transcendental_ratios(context, groups[0], wanted, weight)
        if rng.random() < 0.3:
            yield sums_in_one(context, groups[0], wanted, weight)
            return
        atoms, power = [apply(SQ, groups[0])] if rng.random() < 0.4 else groups, int(rng.choice([1, 1, 2, 2, 4]))
        yield ratios_for(context, atoms, wanted, weight, power, 7)
        yield sums_for(context, atoms, wanted, weight, power, True)
        return
    for power in rng.choice([1, 1, 2, 2, -1, -2, 0], 2, replace=False).tolist():
        atoms = [apply(SQ, own) for own in groups] if rng.random() < 0.4 else groups
        atoms = as_waves(context, groups, 0.0, rng.random() < 0.3) if rng.random() < 0.5 else atoms
        atoms = as_roots(context, atoms) if power == 1 and rng.random() < 0.4 else atoms
        if power < 0 and rng.random() < 0.5:
            yield ratios_for(context, atoms, wanted, weight, -power, 60)
        else:
            yield sums_for(context, atoms, wanted, weight, power, True, 400)


def smaller_laws(context: Context, reduction: Reduction) -> Iterator[Batch]:
    scale, groups = reduction
    left = (context.objective.confirm_rows.y / context.values(scale))[: context.objective.rows]
    if not groups or not np.isfinite(left).all():
        return
    if not context.objective.is_widened:
        yield from identities_in(context, scale, groups)
    sign = np.sign(np.median(left))
    for found in _regressions(context, groups, sign * left):
        yield Batch.of([apply(MUL, number(sign), scale, own) for own in found])
    yield Batch.of([apply(MUL, scale, own) for own in answers_for(context, left, groups, 32)])


def _only_through_a_bracket(context: Context) -> Reduction | None:
    """A sum that holds every mention of several columns may be right, although what is made of it is not."""
    formula = context.parent.formula
    for node in context.some([node for node in context.parts.sums if node], 4):
        inside, outside = formula.subtree(node), formula.replaced(node, number(1.0))
        if len(inside.columns) > 1 and not outside.columns:
            return Reduction(number(1.0), [inside])
    return None


def _by_a_surface(context: Context) -> Reduction | None:
    """If one through the rows is closer than the parent."""
    objective, variables = context.objective, context.variables(8)
    if not objective.has_many_rows or objective.is_widened:
        return None
    powers = clear_powers(context, variables)
    scale, others = product_of_powers(context, variables, powers), list(compress(variables, powers == 0))
    if not 1 < len(others) <= _SURFACE_COLUMNS:
        return None
    rows = objective.data.rows(context.rng.permutation(objective.order[: 4 * _SURFACE_ROWS])[:_SURFACE_ROWS])
    inputs, left = rows.inputs[:, [x.columns[0] for x in others]], rows.y / evaluate(scale, rows.inputs)
    if not (np.isfinite(left).all() and left.all() and np.ptp(inputs, axis=0).all()):
        return None
    surface = surface_through(inputs, left)
    context.spend(8e-3)
    if not (surface.error < min(context.parent.fit.scale, 0.02) and np.isfinite(surface.slopes).all()):
        return None
    found = reduction_by(others, surface.slopes, surface.inputs, context.rng.choice([0.03, 0.1]))
    return Reduction(apply(MUL, scale, found.scale), found.arguments) if len(found.arguments) < len(others) else None


def reduce_by_symmetry(context: Context) -> Iterator[Batch]:
    if context.turn % 4 == 1 and (found := _by_a_surface(context)):
        yield from smaller_laws(context, found)
        return
    rng, formula = context.rng, context.scorer.prior.holding_steady(context.parent.formula)
    reduction = _only_through_a_bracket(context) if rng.random() < 0.5 else None
    if not (reduction := reduction or reduction_of(formula, context.objective, rng.choice([0.02, 0.08, 0.25]))):
        return
    unseen = [variable(j) for j in context.columns(8) if j not in formula.columns and rng.random() < 0.7]
    context.spend(2e-3)
    yield from smaller_laws(context, reduction._replace(arguments=reduction.arguments + unseen))
