"""The final values of a model's constants, and their errors.

These are plain least squares, as if all groups were fitted in one go. Only a group whose rows say too little is
shrunk towards the others.
"""

from dataclasses import replace

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.inference import fitter
from t4sr.inference.covariance import covariance, squared_up
from t4sr.inference.fit import fit_model
from t4sr.inference.posterior import KNOWN, ByGroup, Posterior
from t4sr.inference.problem import Point
from t4sr.inference.rows import Rows, RowsProblem
from t4sr.inference.varying import GroupFit
from t4sr.model.model import Model
from t4sr.noise.noise import Noise
from t4sr.runtime.arrays import BoolArray, FloatArray

_CONVERGED = 1e-10  # in nats
_RESTARTS = 6  # of the kernel, whose damping a long curved valley can wear out
_VAGUE = 3.0  # an error of this many times the standard deviation between groups


def summarised(
    model: Model,
    varies: BoolArray,
    values: FloatArray,
    factors: tuple[FloatArray, FloatArray],
    undetermined: BoolArray,
    noise: Noise,
    freedom: int,
    shrunk: BoolArray,
    least_sd: FloatArray | float = 0.0,
) -> Posterior:
    """From each group's free constants, with their own and carried `factors`. `least_sd` is between the groups."""
    own, carried = factors
    counted = values if shrunk.sum() > len(shrunk) - 2 else values[~shrunk]
    mean = np.where(varies, counted.mean(axis=0), counted[0])
    between = (counted - mean).T / max(len(counted) - 1, 1) ** 0.5
    between = np.hstack([between, np.diag(np.sqrt((least_sd**2 - (between**2).sum(1)).clip(0)) * varies)])
    widening = np.sqrt(1 + 1 / len(counted))  # the mean is itself in doubt
    of_a_new_group = squared_up(carried.mean(axis=0), widening * between)

    in_full = np.eye(len(model.free))[:, model.free]  # puts the constants that are held fixed back in
    all_values = np.tile(model.values, (len(values) + 1, 1))
    all_values[:, model.free] = np.vstack([values, mean])
    model, factor = model.with_values(all_values[-1]), in_full @ of_a_new_group @ in_full.T
    posterior = Posterior(model, factor, in_full @ undetermined > 0, noise, freedom)
    if not varies.any():
        return posterior
    by_group, between_sd = in_full @ squared_up(carried, own) @ in_full.T, in_full @ np.hypot.reduce(between, axis=1)
    return posterior._replace(by_group=ByGroup(in_full @ varies > 0, all_values[:-1], by_group, between_sd, shrunk))


def _noise_size(residuals: FloatArray, freedom: int, unit: float, rows: Rows) -> tuple[float, int]:
    """As a residual, with its degrees of freedom: from the scatter, unless the data or the family state it."""
    scatter, data = float(np.hypot.reduce(residuals, initial=0.0) / np.sqrt(freedom)), rows.data
    lowest, highest = (data.sigma, data.sigma) if data.absolute_sigma and data.sigma else rows.noise.scale_limits
    if not lowest < scatter * unit < highest and lowest:
        return min(max(scatter * unit, lowest), highest) / unit, KNOWN
    return scatter, freedom


def _with_errors(
    model: Model, rows: Rows, point: Point, prior: FloatArray, shrunk: BoolArray, grouped: GroupFit | None = None
) -> Posterior:
    varies = grouped.varies if grouped else np.zeros(len(point.sizes), bool)
    noise, data = rows.noise.for_errors(point.mean, rows.data)
    problem, unit = RowsProblem(model, rows if noise is rows.noise else Rows(data, noise)), noise.unit(data.y)
    ratio = rows.noise.unit(data.y) / unit
    point, prior = point if noise is rows.noise else problem.at(point.values, point.sizes), prior * ratio**2
    found = covariance(problem, point, varies, prior)
    fitted = problem.count + (len(shrunk) - 1) * varies.sum() - (prior * (found.own**2).sum(axis=2)).sum()
    scatter, freedom = _noise_size(point.residuals, max(round(rows.count - fitted), 1), unit, rows)
    own_scatter = np.where(shrunk, max(scatter, ratio * grouped.scale if grouped else 0.0), scatter)[:, None, None]
    factors = point.sizes[:, None] * own_scatter * found.own, point.sizes[:, None] * scatter * found.carried
    noise, least_sd = replace(rows.noise, scale=scatter * unit), grouped.between_sd * shrunk.any() if grouped else 0.0
    undetermined = found.undetermined(scatter)
    return summarised(
        model, varies, point.values, factors, undetermined, noise, freedom, shrunk, point.sizes * least_sd
    )


def posterior_of_rows(model: Model, data: Dataset, noise: Noise, steps: int) -> Posterior:
    """In at most about this many steps; with none, only the errors are worked out. The kernel takes most of them."""
    rows, sample = Rows(data, noise), noise.gaussian().sample(data)
    fit = fit_model(model, sample, steps, _CONVERGED / 100)
    for _ in range(_RESTARTS):
        if steps - fit.steps <= 0 or fit.steps < 4:
            break
        fit = fit_model(fit.model, sample, steps := steps - fit.steps, _CONVERGED / 100)
    problem = RowsProblem(fit.model, rows)
    point = problem.resized(fitter.fit(problem, problem.at(problem.model.values[None]), min(steps, 30), _CONVERGED))
    of_jumps = (fit.jacobian[:, len(sample.y) :] ** 2).sum(axis=1)  # the gap between two rows places a jump
    return _with_errors(fit.model, rows, point, of_jumps, np.zeros(1, bool))


def _too_vague(fit: GroupFit, problem: RowsProblem, point: Point) -> BoolArray:
    """The groups whose own rows do not fix their constants."""
    alone = covariance(problem, point, fit.varies, 1e-6 * (fit.scale / fit.between_sd) ** 2 * fit.varies).own
    is_vague = ~(fit.scale * np.linalg.norm(alone, axis=2) < _VAGUE * fit.between_sd)
    return (problem.rows.counts <= fit.varies.sum()) | (is_vague & fit.varies).any(axis=1)


def posterior_of_groups(fit: GroupFit, rows: Rows, steps: int) -> Posterior:
    problem, centre = RowsProblem(fit.model, rows), fit.point.values.mean(axis=0)
    vague = _too_vague(fit, problem, fit.point)
    for _ in range(3):  # a group may seem to stand alone until it is let go
        shrunk, prior = vague, (fit.scale / fit.between_sd) ** 2 * vague[:, None] * fit.varies
        point = fitter.fit(problem, fit.point, steps, _CONVERGED, fit.varies, prior, centre)
        if np.array_equal(vague := shrunk | _too_vague(fit, problem, point), shrunk):
            break
    return _with_errors(fit.model, rows, point, prior, shrunk, fit)
