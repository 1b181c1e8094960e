"""The covariance of any problem's unknowns at a fit. It is kept as factors, whose products would lose digits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from t4sr.inference.problem import Point, Problem
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray

_SINGULAR, _NEARLY_SINGULAR = 1e-12, 1e-6  # singular values of the Jacobian, with columns of length 1
_HOPELESS = 1e3  # a relative error


class Covariance(NamedTuple):
    """Factors [block, unknown, direction], for residuals of size 1 and in units of the point's sizes."""

    own: FloatArray  # if the shared unknowns were known
    carried: FloatArray  # what their errors add; its directions are the same in all blocks
    singular: FloatArray  # by direction
    involved: BoolArray  # [unknown, direction]

    def undetermined(self, scale: float) -> BoolArray:
        """The shared unknowns that residuals of this size cannot tell apart, or say nothing of."""
        is_hopeless = (self.singular < _NEARLY_SINGULAR) & (scale * np.abs(self.carried[0]) > _HOPELESS)
        return (((self.singular < _SINGULAR) | is_hopeless) & self.involved).any(axis=1)


def squared_up(*factors: FloatArray) -> FloatArray:
    """One square factor for the sum of the covariances that these are factors of."""
    joined = np.concatenate(factors, axis=-1)
    if not joined.size:
        return np.zeros((*joined.shape[:-1], joined.shape[-2]))
    return np.asarray(np.linalg.qr(joined.swapaxes(-1, -2), mode="r")).swapaxes(-1, -2)


def _root_of_inverse(normal: FloatArray) -> FloatArray:
    lengths = np.sqrt(normal.diagonal(axis1=1, axis2=2))[..., None] + 1e-50
    values, vectors = np.linalg.eigh(np.nan_to_num(normal / lengths / lengths.swapaxes(1, 2)))
    return vectors / lengths / np.sqrt(values.clip(1e-14))[:, None]


def covariance(problem: Problem, point: Point, varies: BoolArray, prior_precision: FloatArray) -> Covariance:
    """Each block's own unknowns are eliminated, and what is left of the shared ones' slopes is decomposed.

    `prior_precision` [block, unknown] counts like further rows.
    """
    (blocks, count), shared = point.values.shape, ~varies
    prior_rows = np.sqrt(np.broadcast_to(prior_precision, (blocks, count)))[..., None] * np.eye(count)
    normal = (point.gram[:, :-1, :-1] + prior_rows**2)[:, varies]
    root, own = _root_of_inverse(normal[..., varies]), np.zeros((blocks, count, count))
    own[:, varies, : varies.sum()] = root
    follows = np.tile(np.eye(count)[:, shared], (blocks, 1, 1))  # [block, unknown, shared unknown]
    follows[:, varies] = -root @ (root.swapaxes(1, 2) @ normal[..., shared])

    slopes = point.slopes[:-1]
    left, rows = slopes[shared].T.copy(), np.diff(problem.firsts, append=slopes.shape[1])
    lengths = np.hypot(np.linalg.norm(left, axis=0), np.linalg.norm(prior_rows, axis=(0, 1))[shared]) + 1e-100
    for j in np.flatnonzero(varies):
        left += slopes[j, :, None] * follows[:, j].repeat(rows, axis=0)
    _, singular, directions = np.linalg.svd(np.vstack([left, *(prior_rows @ follows)]) / lengths, full_matrices=False)

    spare = (0, varies.sum())
    carried = follows @ (directions.T / lengths[:, None] / np.maximum(singular, _SINGULAR))
    involved = np.eye(count)[:, shared] @ (np.abs(directions.T) > 1e-3) > 0
    carried, involved = np.pad(carried, ((0, 0), (0, 0), spare)), np.pad(involved, ((0, 0), spare))
    return Covariance(own, carried, np.pad(singular, spare, constant_values=1.0), involved)


def _root(matrices: FloatArray) -> FloatArray:
    values, vectors = np.linalg.eigh(matrices)
    return vectors * np.sqrt(values.clip(1e-12))[..., None, :]


def sandwich(
    found: Covariance, slopes: FloatArray, firsts: IntArray, excess: Callable[[FloatArray], FloatArray]
) -> Covariance:
    """That of the same fit, if its residuals are not white.

    `excess` maps vectors [n, row] to each block's products of them under that covariance, less the plain ones.
    """
    count, rows = found.own.shape[1], np.diff(firsts, append=slopes.shape[1])
    factors, directions = np.concatenate([found.own, found.carried], axis=2), np.zeros((2 * count, slopes.shape[1]))
    for j in range(count):
        directions += slopes[j] * factors[:, j].T.repeat(rows, axis=1)
    change = excess(directions)
    common = _root(np.eye(count) + change[:, count:, count:].sum(axis=0))
    link = change[:, :count, count:] @ np.linalg.inv(common).T
    own = _root(np.eye(count) + change[:, :count, :count] - link @ link.swapaxes(1, 2))
    return found._replace(own=found.own @ own, carried=found.carried @ common + found.own @ link)
