"""The final values of each group's constants, and their errors.

These are plain least squares, as if all were fitted in one go. Only a group whose rows say too little is pulled
towards the others.
"""

import numpy as np

from t4sr.arrays import BoolArray, FloatArray
from t4sr.fitting.blocks import solve_blocks
from t4sr.fitting.estimate import ByGroup, Estimate, noise_size
from t4sr.fitting.group_objective import GroupObjective, GroupProblem, Point
from t4sr.fitting.varying import GroupFit

_VAGUE = 3.0  # an error of this many times the spread between groups
_CONVERGED = 1e-10  # in nats
_FLAT = 1e-12  # an eigenvalue of a matrix of correlations


def _root(covariance: FloatArray) -> FloatArray:
    """Matrices whose products with their transposes are these."""
    sizes = np.sqrt(np.abs(covariance.diagonal(axis1=-2, axis2=-1))) + 1e-150
    values, vectors = np.linalg.eigh(np.nan_to_num(covariance / sizes[..., None] / sizes[..., None, :]))
    return sizes[..., None] * vectors * np.sqrt(values.clip(0))[..., None, :]


def _squared_up(*factors: FloatArray) -> FloatArray:
    """One square factor for the sum of the covariances that these are factors of."""
    joined = np.concatenate(factors, axis=-1)
    return np.asarray(np.linalg.qr(joined.swapaxes(-1, -2), mode="r")).swapaxes(-1, -2) if joined.size else factors[0]


def _common_errors(precision: FloatArray) -> tuple[FloatArray, BoolArray]:
    """A factor of its inverse, and the constants that it leaves undetermined."""
    sizes = np.sqrt(np.abs(precision.diagonal())) + 1e-150
    values, vectors = np.linalg.eigh(precision / np.outer(sizes, sizes))
    is_flat = ((values < _FLAT) & (np.abs(vectors) > 1e-3)).any(axis=1) | (sizes < 1e-40)
    return vectors / sizes[:, None] / np.sqrt(values.clip(1e-16)), is_flat


def _borrowers(fit: GroupFit, point: Point, objective: GroupObjective) -> BoolArray:
    faint = 1e-6 * (fit.scale / fit.spread) ** 2
    alone = solve_blocks(point.gram, point.offsets, fit.varies[None], faint).own_covariance[0]
    is_vague = ~(fit.scale**2 * np.abs(alone.diagonal(axis1=1, axis2=2)) < (_VAGUE * fit.spread) ** 2)
    return (objective.counts <= fit.varies.sum()) | (is_vague & fit.varies).any(axis=1)


def estimate_groups(fit: GroupFit, objective: GroupObjective, steps: int) -> Estimate:
    problem, varies, centre = GroupProblem(fit.model, objective), fit.varies, fit.point.values.mean(axis=0)
    borrowers = _borrowers(fit, fit.point, objective)
    for _ in range(3):  # a group may seem to stand alone until it is let go
        borrowed, pull = borrowers, (fit.scale / fit.spread) ** 2 * borrowers[:, None] * varies
        point = problem.descend(fit.point, varies, pull, steps, _CONVERGED, centre)
        if np.array_equal(borrowers := borrowed | _borrowers(fit, point, objective), borrowed):
            break
    found = solve_blocks(point.gram, 0 * point.values, varies[None], pull, moves_mean=False)
    own, follows = found.own_covariance[0] * np.outer(varies, varies), found.follows[0] + np.diag(~varies)

    fitted = problem.count + (len(borrowed) - 1) * varies.sum() - (pull * own.diagonal(axis1=1, axis2=2)).sum()
    data, likelihood = objective.data, objective.likelihood
    unit = likelihood.unit(data.y)
    scatter, freedom = noise_size(point.residuals, max(round(objective.rows - fitted), 1), unit, data, likelihood)
    common, undetermined = _common_errors(found.precision[0])
    carried = scatter * follows @ common
    spreads = _squared_up(carried, np.where(borrowed, max(scatter, fit.scale), scatter)[:, None, None] * _root(own))

    counted = point.values if borrowed.sum() > len(borrowed) - 2 else point.values[~borrowed]
    mean = np.where(varies, counted.mean(axis=0), counted[0])
    between = ((counted - mean) / point.sizes).T / max(len(counted) - 1, 1) ** 0.5
    lacking = np.diag(np.sqrt((fit.spread**2 - (between**2).sum(1)).clip(0)) * varies * borrowed.any())
    widening = np.sqrt(1 + 1 / len(counted))  # the mean is itself in doubt
    of_a_new_group = _squared_up(carried.mean(axis=0), widening * between, widening * lacking)

    free = fit.model.free
    in_full = np.eye(len(free))[:, free]  # puts the constants that are held fixed back in
    values = np.tile(fit.model.values, (len(borrowed) + 1, 1))
    values[:, free] = np.vstack([point.values, mean])
    spreads = in_full @ (point.sizes[:, None] * np.concatenate([spreads, of_a_new_group[None]])) @ in_full.T
    deviation = in_full @ (point.sizes * np.sqrt((between**2).sum(1) + (lacking**2).sum(1)))
    by_group = ByGroup(in_full @ varies > 0, values[:-1], spreads[:-1], deviation, borrowed)
    model = fit.model.with_values(values[-1])
    return Estimate(model, spreads[-1], in_full @ undetermined > 0, likelihood, scatter * unit, freedom, by_group)
