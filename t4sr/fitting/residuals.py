"""Whether what a formula leaves unexplained looks like noise."""

import math

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from t4sr.arrays import BoolArray, FloatArray

_SMOOTH_SHAPES = 6


def normal_scores(values: FloatArray) -> FloatArray:
    return ndtri((values.argsort().argsort() + 0.5) / len(values))


def chance_of_structure(residuals: FloatArray, axes: FloatArray) -> FloatArray:
    """For each row of `axes`, the chance that noise would follow it as closely as the residuals do.

    Along each axis it tests for slow trends and for neighbours that are alike.
    """
    count = len(residuals)
    if count < 12:
        return np.ones(len(axes))
    shapes = np.cos(np.pi * np.outer(np.arange(count) + 0.5, np.arange(1, min(_SMOOTH_SHAPES, count // 4) + 1)) / count)
    scores = normal_scores(residuals)
    along = scores[axes.argsort(axis=1, kind="stable")] / scores.std()
    trends = chdtrc(shapes.shape[1], 2 / count * ((along @ shapes) ** 2).sum(1))
    runs = ndtr(-(along[:, 1:] * along[:, :-1]).sum(1) / math.sqrt(count))
    return np.minimum(1.0, 2 * len(axes) * np.minimum(trends, runs))


def outlying(residuals: FloatArray, constants: int, floor: float = 0.0) -> BoolArray:
    """The rows, at most a fifth, that Gaussian noise of the others' size would hardly ever put so far out."""
    count, sizes = len(residuals), np.abs(residuals)
    freedom = count - constants
    if freedom < 6:
        return np.zeros(count, bool)
    spread = max(1.4826 * float(np.median(np.sort(sizes)[constants:])), floor)
    limit = (1 - ndtri(0.005 / count)) * (1 + 6 / freedom) * spread
    return sizes > max(limit, float(np.quantile(sizes, 0.8)))


def looks_like_noise(residuals: FloatArray, axes: FloatArray, constants: int) -> bool:
    far = outlying(residuals, constants)
    if far.mean() > 0.06 + 1 / len(far):
        return False
    kept = residuals[~far]
    heavy_tails = np.mean(kept**4) > (3.5 + 15 / math.sqrt(len(kept))) * np.mean(kept**2) ** 2
    return not heavy_tails and bool(chance_of_structure(kept, axes[:, ~far]).min() > 0.005)
