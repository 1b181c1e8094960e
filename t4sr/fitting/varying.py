"""Which constants vary between groups, by the evidence.

A varying constant's values are taken as drawn from a normal distribution, whose mean and spread are fitted too. The
values are integrated out by Laplace's method, so a group pays for a value of its own only as far as it shows one.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from t4sr.arrays import BoolArray, FloatArray
from t4sr.fitting.blocks import Solution, solve_blocks
from t4sr.fitting.group_objective import GroupObjective, GroupProblem, Point
from t4sr.fitting.group_starts import group_starts
from t4sr.fitting.model import Model
from t4sr.fitting.objective import occam_factor

VARYING_COST = 2.5  # in nats, of saying that a constant varies, and roughly how widely
_MOST_UNDECIDED = 6  # constants whose every combination is tried; any others vary most clearly, and do so in all
_CHOICES_FITTED, _CHOICE_MARGIN = 3, 5.0
_STEPS, _ENOUGH = 12, 0.03


class GroupFit(NamedTuple):
    model: Model  # with the values of the most typical group
    varies: BoolArray  # of its free constants
    point: Point
    spread: FloatArray  # between the groups, in units of `point.sizes`
    scale: float  # of the residuals
    precision: FloatArray  # of the shared constants and the means, in those units
    misfit: float  # minus the log of the marginal likelihood, with the costs of the noise and of varying


def _misfits(objective: GroupObjective, varies: BoolArray, pull: FloatArray, found: Solution) -> FloatArray:
    count = varies.shape[1]
    scale = objective.scale(found.squares, count)
    losses = objective.rows * np.log(math.sqrt(math.tau) * scale) + 0.5 * found.squares / scale**2
    narrowing = np.linalg.slogdet(found.own_covariance)[1] + np.log(np.where(varies[:, None], pull, 1.0)).sum(2)
    common = [occam_factor(precision) for precision in found.precision / scale[:, None, None] ** 2]
    total = losses - 0.5 * narrowing.sum(1) + common + VARYING_COST * varies.sum(1) + objective.cost
    return np.nan_to_num(total + 0.5 * math.log(max(objective.rows - count, 1)), nan=np.inf, neginf=np.inf)


def _settled(
    problem: GroupProblem, point: Point, varies: BoolArray, spread: FloatArray, scale: float
) -> tuple[FloatArray, FloatArray, Solution]:
    """For each choice, the likeliest spreads if the model were linear about the point, by MacKay's iteration.

    Also returns the pull that goes with them, and the solution under it.
    """
    objective, scales, offsets = problem.objective, np.full((len(varies), 1), scale), point.offsets
    sharpest = np.sqrt(point.gram.diagonal(axis1=1, axis2=2)[:, :-1].max(axis=0)) + 1e-30
    for _ in range(4):
        pull = (scales / spread)[:, None] ** 2
        found = solve_blocks(point.gram, offsets, varies, pull)
        scales = objective.scale(found.squares, problem.count)[:, None]
        informed = (1 - pull * found.offset_variances).sum(1).clip(1e-3)  # as a number of groups
        spread = np.fmax(np.sqrt((found.offsets**2).sum(1) / informed), np.minimum(0.02 * scales / sharpest, 0.1))
    pull = (scales / spread)[:, None] ** 2
    objective.evaluations += 4 + len(varies) // 2
    return spread, pull, solve_blocks(point.gram, offsets, varies, pull)


def _fitted(model: Model, problem: GroupProblem, point: Point, varies: BoolArray, spread: FloatArray) -> GroupFit:
    objective = problem.objective
    pull = (objective.scale(point.squares, problem.count) / spread) ** 2
    for _ in range(3):
        point = problem.descend(point, varies, pull, _STEPS, _ENOUGH)
        if np.abs(np.log(np.abs(point.values).max(axis=0) / point.sizes)).max(initial=0) > 0.7:
            sizes, point = point.sizes, problem.at(point.values)
            spread = spread * np.minimum(sizes / point.sizes, 1.0)
        scale = float(objective.scale(point.squares, problem.count))
        (spread,), ((pull,),), found = _settled(problem, point, varies[None], spread[None], scale)
        squares = point.squares + (pull * point.offsets**2).sum()
        if squares - found.squares[0] < 0.4 * scale**2:
            break
    misfit = _misfits(objective, varies[None], pull[None, None], found._replace(squares=np.array([squares])))[0]
    values, scale = model.values, float(objective.scale(squares, problem.count))
    values[model.free] = point.values[((point.offsets / spread) ** 2).sum(1).argmin()]
    misfit = float(misfit) if problem.is_defined(point) else math.inf
    return GroupFit(model.with_values(values), varies, point, spread, scale, found.precision[0] / scale**2, misfit)


def refitted(fit: GroupFit, objective: GroupObjective) -> GroupFit:
    """On the same groups, with other rows or another likelihood."""
    problem = GroupProblem(fit.model, objective)
    try:
        return _fitted(fit.model, problem, problem.at(fit.point.values, fit.point.sizes), fit.varies, fit.spread)
    except np.linalg.LinAlgError:
        return fit._replace(misfit=math.inf)


def _likely_choices(problem: GroupProblem, widest: GroupFit) -> list[GroupFit]:
    point, candidates = widest.point, np.flatnonzero(widest.varies)
    clarity = widest.spread**2 * point.gram.diagonal(axis1=1, axis2=2)[:, :-1].sum(0)
    undecided = candidates[np.argsort(clarity[candidates])[:_MOST_UNDECIDED]]
    choices = np.tile(widest.varies, (2 ** len(undecided), 1))
    choices[:, undecided] = list(product([True, False], repeat=len(undecided)))
    start = np.tile(np.maximum(2 * widest.spread, 0.03), (len(choices), 1))  # one may take over another's part
    spreads, pull, found = _settled(problem, point, choices, start, widest.scale)
    misfits, fits = _misfits(problem.objective, choices, pull, found), [widest]
    for i in np.argsort(misfits)[:_CHOICES_FITTED]:
        if i and misfits[i] < min(fit.misfit for fit in fits) + _CHOICE_MARGIN:
            there = problem.moved(point, found.steps[i], choices[i])
            fits.append(_fitted(widest.model, problem, there, choices[i], spreads[i]))
    return fits


def fit_groups(
    model: Model,
    objective: GroupObjective,
    rng: np.random.Generator,
    varies: BoolArray | None = None,
    limit: float = math.inf,
) -> list[GroupFit]:
    """With the likeliest choices of which free constants vary, best first; or with the one given.

    If no choice could bring the misfit under `limit`, all constants are left to vary.
    """
    problem, groups = GroupProblem(model, objective), len(objective.counts)
    common = problem.at(np.tile(problem.model.values, (groups, 1)))
    has_slope = common.gram.diagonal(axis1=1, axis2=2)[:, :-1].any(axis=0)  # the place of a jump has none
    widest = has_slope & (groups > 1) if varies is None else varies
    try:
        values = group_starts(problem.model, objective, rng) if widest.any() else common.values
        own = problem.at(np.where(widest, values, np.median(values, axis=0)))
        for start in sorted([common, own], key=lambda point: point.squares):
            if (fits := [_fitted(model, problem, start, widest, np.full(problem.count, 0.5))])[0].misfit < math.inf:
                break
        if varies is None and widest.any() and fits[0].misfit < limit + 2 * VARYING_COST * widest.sum():
            fits = _likely_choices(problem, fits[0])
    except np.linalg.LinAlgError:
        return []
    return sorted((fit for fit in fits if fit.misfit < math.inf), key=lambda fit: fit.misfit)
