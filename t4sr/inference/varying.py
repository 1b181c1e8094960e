"""Which constants vary between groups, by the evidence.

A varying constant's values are taken as drawn from a normal distribution, or a log-normal one if it is positive,
whose mean and spread are fitted too. The values are integrated out by Laplace's method, so a group
pays for a value of its own only as far as it shows one.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from t4sr.inference import fitter
from t4sr.inference.blocks import Solution, solve_blocks
from t4sr.inference.evidence import occam_of_constants
from t4sr.inference.group_starts import group_starts
from t4sr.inference.problem import Point
from t4sr.inference.rows import Rows, RowsProblem
from t4sr.model.model import Model
from t4sr.runtime.arrays import BoolArray, FloatArray

VARYING_COST = 2.5  # in nats, of saying that a constant varies, and roughly how widely
_MOST_UNDECIDED = 6  # constants whose every combination is tried at once
_CHOICES_FITTED, _CHOICE_MARGIN = 3, 5.0
_STEPS, _ENOUGH = 12, 0.03
_FACTORS_APART = 10.0  # values that span so much are taken for positive, although no bound says so


class GroupFit(NamedTuple):
    model: Model  # with the values of the most typical group
    varies: BoolArray  # of its free constants
    point: Point
    between_sd: FloatArray  # the standard deviation over the groups, in units of `point.sizes` or of logarithms
    scale: float  # of the residuals
    precision: FloatArray  # of the shared constants and the means, in those units
    misfit: float  # minus the log of the marginal likelihood, with the costs of the noise and of varying


def _misfits(rows: Rows, point: Point, varies: BoolArray, prior: FloatArray, found: Solution) -> FloatArray:
    count = varies.shape[1]
    scale = rows.scale(found.squares, count)
    losses = (
        rows.measured * np.log(math.sqrt(math.tau) * scale) + 0.5 * found.squares / scale**2 + point.log_determinant
    )
    narrowing = np.linalg.slogdet(found.own_covariance)[1] + np.log(np.where(varies[:, None], prior, 1.0)).sum(2)
    effects, signal = point.gram.diagonal(axis1=1, axis2=2)[:, :-1].sum(axis=0), rows.count * rows.signal**2
    pairs = zip(found.precision, scale**2, strict=True)
    common = [occam_of_constants(precision / own, signal / own, effects / own) for precision, own in pairs]
    total = losses - 0.5 * narrowing.sum(1) + common + VARYING_COST * varies.sum(1) + rows.cost
    return np.nan_to_num(total + 0.5 * math.log(max(rows.count - count, 1)), nan=np.inf, neginf=np.inf)


def _settled(
    problem: RowsProblem, point: Point, varies: BoolArray, between_sd: FloatArray, scale: float
) -> tuple[FloatArray, FloatArray, Solution]:
    """For each choice, the likeliest spreads if the model were linear about the point, by MacKay's iteration.

    Also returns the prior precision that goes with them, and the solution under it.
    """
    rows, scales, offsets = problem.rows, np.full((len(varies), 1), scale), point.offsets
    sharpest = np.sqrt(point.gram.diagonal(axis1=1, axis2=2)[:, :-1].max(axis=0)) + 1e-30
    for _ in range(4):
        prior = (scales / between_sd)[:, None] ** 2
        found = solve_blocks(point.gram, offsets, varies, prior)
        scales = rows.scale(found.squares, problem.count)[:, None]
        informed = (1 - prior * found.offset_variances).sum(1).clip(1e-3)  # as a number of groups
        between_sd = np.fmax(np.sqrt((found.offsets**2).sum(1) / informed), np.minimum(0.02 * scales / sharpest, 0.1))
    prior = (scales / between_sd)[:, None] ** 2
    rows.evaluations += 4 + len(varies) // 2
    return between_sd, prior, solve_blocks(point.gram, offsets, varies, prior)


def _fitted(model: Model, problem: RowsProblem, point: Point, varies: BoolArray, between_sd: FloatArray) -> GroupFit:
    rows = problem.rows
    prior = (rows.scale(point.loss, problem.count) / between_sd) ** 2
    for _ in range(3):
        point = fitter.fit(problem, point, _STEPS, _ENOUGH, varies, prior)
        if np.abs(np.log(np.abs(point.values).max(axis=0) / point.sizes)).max(initial=0) > 0.7:
            sizes, point = point.sizes, problem.at(point.values)
            between_sd = between_sd * np.where(point.is_log, 1.0, np.minimum(sizes / point.sizes, 1.0))
        scale = float(rows.scale(point.loss, problem.count))
        (between_sd,), ((prior,),), found = _settled(problem, point, varies[None], between_sd[None], scale)
        squares = point.loss + (prior * point.offsets**2).sum()
        if squares - found.squares[0] < 0.4 * scale**2:
            break
    misfit = _misfits(rows, point, varies[None], prior[None, None], found._replace(squares=np.array([squares])))[0]
    values, scale = model.values, float(rows.scale(squares, problem.count))
    values[model.free] = point.values[((point.offsets / between_sd) ** 2).sum(1).argmin()]
    misfit = float(misfit) if problem.is_defined(point) else math.inf
    return GroupFit(model.with_values(values), varies, point, between_sd, scale, found.precision[0] / scale**2, misfit)


def refitted(fit: GroupFit, rows: Rows) -> GroupFit:
    """On the same groups, with other rows or another noise."""
    problem = RowsProblem(fit.model, rows, fit.point.is_log)
    try:
        return _fitted(fit.model, problem, problem.at(fit.point.values, fit.point.sizes), fit.varies, fit.between_sd)
    except np.linalg.LinAlgError:
        return fit._replace(misfit=math.inf)


def _likely_choices(problem: RowsProblem, widest: GroupFit) -> list[GroupFit]:
    """Of many constants, the least clear are decided first, and then the next."""
    point, candidates, likeliest = widest.point, np.flatnonzero(widest.varies), widest.varies
    clarity = widest.between_sd**2 * point.gram.diagonal(axis1=1, axis2=2)[:, :-1].sum(0)
    for first in range(0, len(candidates), _MOST_UNDECIDED):
        undecided = candidates[np.argsort(clarity[candidates])[first : first + _MOST_UNDECIDED]]
        choices = np.tile(likeliest, (2 ** len(undecided), 1))
        choices[:, undecided] = list(product([True, False], repeat=len(undecided)))
        start = np.tile(np.maximum(2 * widest.between_sd, 0.03), (len(choices), 1))  # one may take over another's part
        between_sds, prior, found = _settled(problem, point, choices, start, widest.scale)
        misfits = _misfits(problem.rows, point, choices, prior, found)
        if (likeliest := choices[misfits.argmin()])[undecided].all():
            break
    fits = [widest]
    for i in np.argsort(misfits)[:_CHOICES_FITTED]:
        if (
            not np.array_equal(choices[i], widest.varies)
            and misfits[i] < min(fit.misfit for fit in fits) + _CHOICE_MARGIN
        ):
            there = problem.moved(point, found.steps[i], choices[i])
            fits.append(_fitted(widest.model, problem, there, choices[i], between_sds[i]))
    return fits


def fit_groups(
    model: Model,
    rows: Rows,
    rng: np.random.Generator,
    varies: BoolArray | None = None,
    limit: float = math.inf,
) -> list[GroupFit]:
    """With the likeliest choices of which free constants vary, best first; or with the one given.

    If no choice could bring the misfit under `limit`, all constants are left to vary.
    """
    problem, groups = RowsProblem(model, rows), len(rows.counts)
    common = problem.at(np.tile(problem.model.values, (groups, 1)))
    has_slope = common.gram.diagonal(axis1=1, axis2=2)[:, :-1].any(axis=0)  # the place of a jump has none
    widest = has_slope & (groups > 1) if varies is None else varies
    try:
        values = group_starts(problem.model, rows, rng) if widest.any() else common.values
        lowest = np.minimum(values, common.values).min(axis=0)
        is_positive = (problem.bounds[:, 0] >= 0) | (values.max(axis=0) > _FACTORS_APART * lowest)
        if (is_log := widest & is_positive & (lowest > 0)).any():
            common = (problem := RowsProblem(model, rows, is_log)).at(common.values)
        own = problem.at(np.where(widest, values, np.median(values, axis=0)))
        for start in sorted([common, own], key=lambda point: point.loss):
            if (fits := [_fitted(model, problem, start, widest, np.full(problem.count, 0.5))])[0].misfit < math.inf:
                break
        if varies is None and widest.any() and fits[0].misfit < limit + 2 * VARYING_COST * widest.sum():
            fits = _likely_choices(problem, fits[0])
    except np.linalg.LinAlgError:
        return []
    return sorted((fit for fit in fits if fit.misfit < math.inf), key=lambda fit: fit.misfit)
