"""The final values of a model's constants, and their errors.

These are plain least squares, as if all groups were fitted in one go. Only a group whose rows say too little is
shrunk towards the others. The errors allow for any structure that the residuals show.
"""

import math
from dataclasses import replace

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.inference import fitter
from t4sr.inference.covariance import covariance, sandwich
from t4sr.inference.fit import fit_model, relative_errors
from t4sr.inference.noise_fit import fitted_with_noise, scale_at
from t4sr.inference.population import Population, Shrinkage, summarised
from t4sr.inference.posterior import Posterior
from t4sr.inference.problem import Point
from t4sr.inference.rows import Rows, RowsProblem
from t4sr.inference.structure_search import for_errors
from t4sr.inference.varying import GroupFit
from t4sr.model.model import Model
from t4sr.noise.noise import KNOWN, Noise
from t4sr.noise.structure import Curve
from t4sr.runtime.arrays import BoolArray, FloatArray

_CONVERGED = 1e-10  # in nats
_RESTARTS = 6  # of the kernel, whose damping a long curved valley can wear out
_ROUNDS = 60  # of fitting the constants and the noise in turn
#: A group cannot stand alone if an error is over these multiples of the spread, the others' errors and the value.
_VAGUE = 3.0, 5.0, 0.5


def _beside_the_scale(problem: RowsProblem, curve: Curve, point: Point) -> Point:
    """Less the information that goes into the size of the noise, if the two are not independent."""
    rows, slopes = problem.rows, point.slopes
    for structure in rows.noise.fitted if rows.noise.needs_scale else ():
        if nuisance := structure.nuisance(curve, -rows.noise.residuals(curve.mean, rows.data) / rows.unit):
            column, precision = nuisance
            own = problem.products(column[None])[:, 0, 0] + 1e-300
            share = (1 - np.sqrt(1 - own / (own.sum() + precision))) / own
            overlaps = share * np.add.reduceat(slopes[:-1] * column, rows.firsts, axis=1)
            slopes = np.vstack([slopes[:-1] - overlaps[:, rows.groups] * column, slopes[-1]])
    return point if slopes is point.slopes else point._replace(slopes=slopes, gram=problem.products(slopes))


def _with_errors(
    model: Model,
    problem: RowsProblem,
    point: Point,
    prior: FloatArray,
    grouped: tuple[GroupFit, Population, Shrinkage] | None = None,
) -> Posterior:
    rows, (curve, informed) = problem.rows, problem.information(point)
    varies, informed = (
        grouped[0].varies if grouped else np.zeros(problem.count, bool),
        _beside_the_scale(problem, curve, informed),
    )
    found = plain = covariance(problem, informed, varies, prior)
    fitted = problem.count + (len(point.values) - 1) * varies.sum() - (prior * (found.own**2).sum(axis=2)).sum()
    scale, freedom = scale_at(
        problem, point if rows.noise.is_continuous else informed, max(round(rows.count - fitted), 1)
    )

    def excess(vectors: FloatArray) -> FloatArray:
        sized = correlated = vectors * math.prod(own.sizes(curve.mean, rows.data.groups) for own in further.structures)
        for own in further.structures:
            correlated = own.correlate(rows.data, correlated)
        return problem.products(sized, correlated) - problem.products(vectors)

    if (further := for_errors(problem, curve, informed, varies)).structures:
        found, scale = sandwich(plain, informed.slopes, rows.firsts, excess), further.scatter
    noise = replace(rows.noise, scale=scale * rows.unit).with_structures(*rows.noise.structures, *further.structures)
    if freedom != KNOWN:
        freedom = max(min([freedom, *(own.freedom(rows.data, freedom) for own in noise.structures)]), 1)
    own_scale = (
        np.where(np.any(prior > 0, axis=-1), max(scale, grouped[0].scale), scale)[:, None, None] if grouped else scale
    )
    factors = point.sizes[:, None] * own_scale * found.own, point.sizes[:, None] * scale * found.carried
    undetermined = plain.undetermined(scale)
    return summarised(model, varies, point.values, factors, undetermined, noise, freedom, *(grouped or ())[1:])


def posterior_of_rows(model: Model, data: Dataset, noise: Noise, steps: int) -> Posterior:
    """In at most about this many steps; with none, only the errors are worked out. The kernel takes most of them."""
    data = data if data.groups is None else replace(data, groups=None, labels=[])
    rows, sample = (
        Rows(data, noise),
        noise.gaussian().sample(data if data.censored is None else data.rows(data.is_measured)),
    )
    fit, left = fit_model(model, sample, steps, _CONVERGED / 100), steps
    for _ in range(_RESTARTS):
        if left - fit.steps <= 0 or fit.steps < 4:
            break
        fit = fit_model(fit.model, sample, left := left - fit.steps, _CONVERGED / 100)

    def descend(problem: RowsProblem, point: Point) -> Point:
        return fitter.fit(
            problem, point, min(left if rows.noise.is_smooth and not rows.noise.structures else steps, 30), _CONVERGED
        )

    problem, shared = RowsProblem(fit.model, rows), np.zeros(len(fit.precision), bool)
    start, rounds = problem.at(problem.model.values[None]), min(max(steps, 1), _ROUNDS)
    problem, point = fitted_with_noise(problem, start, shared, descend, rounds)
    of_jumps = (fit.jacobian[:, len(sample.y) :] ** 2).sum(axis=1)  # the gap between two rows places a jump
    return _with_errors(fit.model, problem, problem.resized(point), of_jumps)


def _population(fit: GroupFit) -> Population:
    point = fit.point
    mean = np.where(point.is_log, np.exp(np.log(np.abs(point.values)).mean(axis=0)), point.values.mean(axis=0))
    units = np.where(point.is_log, mean, point.sizes)
    return Population(mean, units * relative_errors(fit.precision), units * fit.between_sd, point.is_log)


def _too_vague(
    fit: GroupFit, problem: RowsProblem, point: Point, population: Population
) -> tuple[BoolArray, FloatArray]:
    """The groups whose own rows do not fix their constants, and the error that a typical group has."""
    units = np.where(population.is_log, np.abs(point.values / population.mean).clip(1e-6), 1.0) / point.sizes
    alone = covariance(problem, point, fit.varies, 1e-8 * fit.scale**2 * fit.varies / (units * point.sizes) ** 2).own
    errors = np.nan_to_num(fit.scale * np.linalg.norm(alone, axis=2) / units, nan=np.inf)  # as they are near the mean
    typical = np.quantile(errors, 0.5, axis=0, method="lower")
    sizes = np.where(population.is_log, population.mean, point.sizes)
    limit = np.max(
        [_VAGUE[0] * population.between_sd, np.minimum(_VAGUE[1] * typical, 1e2 * sizes), _VAGUE[2] * sizes], axis=0
    )
    is_vague = (problem.rows.counts <= fit.varies.sum()) | ((errors > limit) & fit.varies).any(axis=1)
    return is_vague, np.where(typical < sizes, typical, 0.0)


def _shrinkage(values: FloatArray, where: BoolArray, population: Population, least_sd: FloatArray) -> Shrinkage:
    """On the scale of logarithms it holds near these values."""
    mean, sd = population.mean, np.maximum(np.hypot(population.between_sd, population.mean_error), least_sd)
    is_log = population.is_log & (values > 0)
    sd = np.where(where, np.where(is_log, sd / mean * values, sd), np.inf)
    return Shrinkage(sd, np.where(is_log & where, values * (1 + np.log(mean / values)), mean))


def posterior_of_groups(fit: GroupFit, rows: Rows, steps: int) -> Posterior:
    problem, population = RowsProblem(fit.model, rows), _population(fit)
    start = problem.at(fit.point.values, fit.point.sizes)
    vague, typical = _too_vague(fit, problem, start, population)

    def descend(problem: RowsProblem, point: Point) -> Point:
        return fitter.fit(problem, point, steps, _CONVERGED, fit.varies, prior, shrinkage.mean)

    for _ in range(3):  # a group may seem to stand alone until it is let go
        shrunk, shrinkage = vague, _shrinkage(start.values, vague[:, None] & fit.varies, population, typical)
        prior: FloatArray = np.square(fit.scale * start.sizes / shrinkage.sd)
        fitted, point = fitted_with_noise(problem, start, fit.varies, descend, min(steps, _ROUNDS))
        if np.array_equal(vague := shrunk | _too_vague(fit, fitted, point, population)[0], shrunk):
            break
    return _with_errors(fit.model, fitted, point, prior, (fit, population, shrinkage))
