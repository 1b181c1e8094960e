"""A form's evidence where rows are not plain. The search sees only measured values with independent errors."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from t4sr.inference import fitter
from t4sr.inference.evidence import Evidence, cost_of_outliers, occam_of_constants
from t4sr.inference.noise_fit import fitted_with_noise
from t4sr.inference.objective import Objective
from t4sr.inference.rows import Rows, RowsProblem
from t4sr.inference.structure_search import for_weighing, steering
from t4sr.noise import choice
from t4sr.noise.structure import Structure

Kinds = Sequence[type[Structure]]
_ROUNDS, _STEPS, _ENOUGH = 6, 8, 0.01


def _problem(found: Evidence, objective: Objective) -> RowsProblem:
    places = objective.order[: objective.rows][slice(None) if found.far is None else ~found.far]
    data = objective.data.rows(np.concatenate([places, objective.limits]))
    return RowsProblem(found.fit.model, Rows(replace(data, groups=None, labels=[]), found.noise))


def structures_to_weigh(best: Evidence, objective: Objective) -> Kinds | None:
    """None if the rows are plain. A drift counts only if the closest fit leaves one: any misfit would pass for it."""
    data, problem = objective.confirmed, _problem(best, objective)
    point, shared = problem.at(problem.model.values[None]), np.zeros(problem.count, bool)
    correlations = [kind for kind in choice.structures().values() if kind.is_correlation]
    shown = [type(own) for own in for_weighing(problem, point, shared, correlations).structures]
    usual = steering() if data.replicated_in(best.fit.formula.columns) and choice.is_left_open(data) else []
    return [*usual, *shown] if shown or usual or problem.rows.noise.needs_scale else None


def structured(found: Evidence, objective: Objective, kinds: Kinds) -> Evidence:
    if found.misfit == math.inf:
        return found
    problem = _problem(found, objective)
    point, shared = problem.at(problem.model.values[None]), np.zeros(problem.count, bool)
    if not problem.rows.noise.needs_scale:
        return found._replace(misfit=found.misfit - for_weighing(problem, point, shared, dict.fromkeys(kinds)).gain)
    problem, point = fitted_with_noise(
        problem, point, shared, lambda own, start: fitter.fit(own, start, _STEPS, _ENOUGH), _ROUNDS, 0.01
    )
    rows, point, scale = problem.rows, problem.resized(point), problem.rows.noise.scale / problem.rows.unit
    likelihood, values = rows.noise.log_likelihood(rows.data, point.mean, point.loss)[0], found.fit.model.values
    misfit = (
        point.log_determinant
        - likelihood
        + occam_of_constants(point.gram[0, :-1, :-1] / scale**2, rows.count * (rows.signal / scale) ** 2)
    )
    misfit += 0.0 if found.far is None else cost_of_outliers(found.far, objective.confirmed, found.noise)
    values[found.fit.model.free] = point.values[0]
    fit = found.fit._replace(model=found.fit.model.with_values(values))
    return found._replace(fit=fit, misfit=misfit if problem.is_defined(point) and misfit < math.inf else math.inf)
