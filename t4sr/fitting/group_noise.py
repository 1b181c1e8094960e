"""The kinds of noise that several runs may have, each as an objective whose evidence compares with the others'."""

from dataclasses import replace

import numpy as np

from t4sr.arrays import BoolArray
from t4sr.fitting.dataset import Dataset
from t4sr.fitting.group_objective import LEAST_SCALE, GroupObjective, GroupProblem
from t4sr.fitting.likelihood import Likelihood, discrete_likelihood
from t4sr.fitting.objective import likelihoods_with_costs
from t4sr.fitting.residuals import outlying
from t4sr.fitting.varying import GroupFit

_REWEIGHTINGS = 5


def far_rows(fit: GroupFit, data: Dataset, likelihood: Likelihood) -> BoolArray:
    """The outliers, after reweighting has freed their groups from them. No group loses half of its rows."""
    objective = GroupObjective(data, likelihood)
    plain, far = GroupProblem(fit.model, objective), np.zeros(objective.rows, bool)
    point = plain.at(fit.point.values, fit.point.sizes)
    constants = min(int(fit.varies.sum()) * (len(objective.counts) - 1) + plain.count, objective.rows // 2)
    for _ in range(_REWEIGHTINGS * likelihood.has_outliers):
        scale = max(1.4826 * float(np.median(np.sort(np.abs(point.residuals))[constants // 2 :])), LEAST_SCALE)
        if np.abs(point.residuals).max() < 3 * scale:
            return far
        weight = data.weight / np.hypot(1, point.residuals / (2 * scale))
        robust = GroupProblem(fit.model, GroupObjective(replace(data, weight=weight), likelihood))
        start = robust.at(point.values, point.sizes)
        point = plain.at(robust.descend(start, fit.varies, (scale / fit.spread) ** 2, 3, 0.1).values, point.sizes)
    if likelihood.has_outliers:
        far = outlying(point.residuals, constants, LEAST_SCALE)
    return far & (2 * np.bincount(objective.groups, far) < objective.counts)[objective.groups]


def plausible_objectives(data: Dataset) -> list[GroupObjective]:
    """Additive noise comes last."""
    if not data.has_stated_noise and (discrete := discrete_likelihood(data.y)):
        return [GroupObjective(data, discrete)]
    return [GroupObjective(data, likelihood, cost) for likelihood, cost in likelihoods_with_costs(data).items()]
