"""The linear algebra of a fit with groups. Each group's constants meet only the shared ones, so the groups are
eliminated one by one (a Schur complement), and the cost grows in line with their number."""

from typing import NamedTuple

import numpy as np

from t4sr.runtime.arrays import BoolArray, FloatArray

_LEAST_DAMPING = 1e-14


class Solution(NamedTuple):
    """The first axis of each runs over the choices of which constants vary. Variances are in units of the noise's."""

    steps: FloatArray  # [choice, group, constant]
    offsets: FloatArray  # from the mean, after the steps
    squares: FloatArray  # the least sum of squares, with the prior's part
    own_covariance: FloatArray  # [choice, group, constant, constant], if the shared constants and the means are known
    follows: FloatArray  # how a group's constants change with those
    precision: FloatArray  # [choice, constant, constant] of those

    @property
    def offset_variances(self) -> FloatArray:
        lag = self.follows - np.eye(self.steps.shape[2])
        carried = (lag @ np.linalg.inv(self.precision)[:, None] * lag).sum(3)
        return carried + self.own_covariance.diagonal(axis1=2, axis2=3)


def _times(matrices: FloatArray, vectors: FloatArray) -> FloatArray:
    return (matrices @ vectors[..., None])[..., 0]


def solve_blocks(
    gram: FloatArray,
    offsets: FloatArray,
    varies: BoolArray,
    prior_precision: FloatArray,
    damping: float = 0.0,
    moves_mean: bool = True,
) -> Solution:
    """One Gauss-Newton step for each row of `varies` [choice, constant].

    `gram` [group, n, n] holds the products of each group's Jacobian, with its residuals as the last column. A varying
    constant adds `prior_precision` [choice, group, constant] times its squared offset from the mean to the squares.
    """
    normal, gradient, eye = gram[:, :-1, :-1], gram[:, :-1, -1], np.eye(gram.shape[1] - 1)
    own, shared = varies[:, None] * 1.0, ~varies[:, None] * 1.0
    normal = normal * (1 + max(damping, _LEAST_DAMPING) * eye) + 1e-100 * eye
    prior = np.broadcast_to(prior_precision * own, (len(varies), *offsets.shape))
    link_to_mean = prior * moves_mean

    joining = -offsets * shared  # the step that brings the groups together in the constants that they are to share
    change = _times(normal, joining)
    squares = gram[:, -1, -1].sum() + ((2 * gradient + change) * joining + prior * offsets**2).sum((1, 2))
    own_gradient = (gradient + change) * own + prior * offsets
    common_gradient = ((gradient + change) * shared - link_to_mean * offsets).sum(1)

    covariance = np.linalg.inv(normal * own[..., None] * own[:, :, None] + eye * (prior + shared)[..., None])
    links = normal * own[..., None] * shared[:, :, None] - eye * link_to_mean[..., None]
    follows = -covariance @ links
    common = normal * shared[..., None] * shared[:, :, None] + eye * (link_to_mean + own * (not moves_mean))[..., None]
    precision = (common + links.swapaxes(2, 3) @ follows).sum(1)

    reduced = common_gradient + _times(follows.swapaxes(2, 3), own_gradient).sum(1)
    common_step = -np.linalg.solve(precision, reduced[..., None])[:, None, :, 0]
    own_steps = _times(follows, common_step) - _times(covariance, own_gradient)
    squares = squares + (own_gradient * own_steps).sum((1, 2)) + (common_gradient * common_step[:, 0]).sum(1)
    steps, offsets = own_steps + joining + common_step * shared, (offsets + own_steps - common_step) * own
    return Solution(steps, offsets, np.maximum(squares, 0.0), covariance, follows, precision)
