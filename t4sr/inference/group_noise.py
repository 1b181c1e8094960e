"""The noises and the outliers that several runs may have, as rows whose evidences compare with one another."""

from dataclasses import replace

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.inference import fitter
from t4sr.inference.noise_fit import fitted_with_noise
from t4sr.inference.rows import LEAST_SCALE, Rows, RowsProblem
from t4sr.inference.structure_search import for_weighing, steering
from t4sr.inference.varying import GroupFit
from t4sr.noise import choice
from t4sr.noise.noise import Noise
from t4sr.runtime.arrays import BoolArray

_REWEIGHTINGS = 5


def far_rows(fit: GroupFit, data: Dataset, noise: Noise) -> BoolArray:
    """The outliers, after reweighting has freed their groups from them. No group loses half of its rows."""
    rows = Rows(data, noise.with_structures(*(own for own in noise.structures if not own.is_correlation)))
    noise, plain = rows.noise, RowsProblem(fit.model, rows, fit.point.is_log)
    point = plain.at(fit.point.values, fit.point.sizes)
    constants = min(int(fit.varies.sum()) * (len(rows.counts) - 1) + plain.count, rows.measured // 2)
    for _ in range(_REWEIGHTINGS if noise.outlier_share else 0):
        scale = max(
            1.4826 * float(np.median(np.sort(np.abs(point.residuals[data.is_measured]))[constants // 2 :])), LEAST_SCALE
        )
        if np.abs(point.residuals).max() < 3 * scale:
            return np.zeros(rows.count, bool)
        weight = data.weight * 2 * scale * noise.influence(point.residuals, scale)
        robust = RowsProblem(fit.model, Rows(replace(data, weight=weight), noise), fit.point.is_log)
        start, prior = robust.at(point.values, point.sizes), (scale / fit.between_sd) ** 2
        point = plain.at(fitter.fit(robust, start, 3, 0.1, fit.varies, prior).values, point.sizes)
    far = noise.outliers_among(data, point.residuals, constants, LEAST_SCALE)
    return far & (2 * np.bincount(rows.groups, far) < rows.counts)[rows.groups]


def with_its_structure(fit: GroupFit, rows: Rows) -> Rows:
    """The same rows, under the structure and the size of noise that the fit's residuals show."""
    problem = RowsProblem(fit.model, rows, fit.point.is_log)
    point = problem.at(fit.point.values, fit.point.sizes)
    if rows.noise.needs_scale:
        problem, point = fitted_with_noise(problem, point, fit.varies, lambda _, start: start, 1)
    found, noise = for_weighing(problem, point, fit.varies, steering()), problem.rows.noise
    return (
        rows.under(noise.with_structures(*noise.structures, *found.structures), found.cost)
        if found.structures
        else problem.rows
    )


def under_plausible_noises(data: Dataset) -> list[Rows]:
    """Additive noise comes last."""
    if demanded := choice.demanded_by(data):
        return [Rows(data, demanded)]
    return [Rows(data, noise, cost) for noise, cost in choice.for_weighing(data).items()]
