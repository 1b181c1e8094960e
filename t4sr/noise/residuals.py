"""Whether what a formula leaves unexplained looks like noise."""

import math
from statistics import NormalDist

import numpy as np

from t4sr.runtime.arrays import BoolArray, FloatArray
from t4sr.runtime.lazy import special

MOST_OUTLIERS = 0.3  # of the rows
_SMOOTH_SHAPES = 6
_ROWS_FOR_NEIGHBOURS = 512


def normal_scores(values: FloatArray) -> FloatArray:
    return special.ndtri((values.argsort().argsort() + 0.5) / len(values))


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
    trends = special.chdtrc(shapes.shape[1], 2 / count * ((along @ shapes) ** 2).sum(1))
    runs = special.ndtr(-(along[:, 1:] * along[:, :-1]).sum(1) / math.sqrt(count))
    return np.minimum(1.0, 2 * len(axes) * np.minimum(trends, runs))


def outlying(residuals: FloatArray, constants: int, floor: float = 0.0) -> BoolArray:
    """The rows that Gaussian noise of the others' size would hardly ever put so far out; none if that is too many."""
    count, sizes = len(residuals), np.abs(residuals)
    freedom = count - constants
    if freedom < 6:
        return np.zeros(count, bool)
    far = np.zeros(count, bool)
    for _ in range(2):  # many outliers inflate the first estimate of the spread
        spread = max(1.4826 * float(np.median(np.sort(sizes[~far])[constants:])), floor)
        far = sizes > (1 - NormalDist().inv_cdf(0.005 / count)) * (1 + 6 / freedom) * spread
        if far.mean() > MOST_OUTLIERS:
            return np.zeros(count, bool)
    return far


def lie_together(marked: BoolArray, axes: FloatArray) -> bool:
    """Whether the marked rows follow one another along some axis, more than chance would have them."""
    along = (marked - marked.mean())[axes.argsort(axis=1, kind="stable")] / marked.std()
    return bool(((along[:, 1:] * along[:, :-1]).sum(1) / math.sqrt(len(marked))).max() > 2.3)


def neighbour_correlation(residuals: FloatArray, inputs: FloatArray) -> float:
    """Between each row's residual and that of the nearest other point: near 0 for noise, and 1 for a smooth error."""
    if len(residuals) < 20:
        return 0.0
    ranks = np.column_stack([np.sort(column).searchsorted(column) for column in inputs.T]).astype(float)
    some = ranks[:_ROWS_FOR_NEIGHBOURS]
    distances = (ranks**2).sum(1) - 2 * some @ ranks.T + (some**2).sum(1, keepdims=True)
    scores = normal_scores(residuals)
    pair = scores[: len(some)], scores[np.where(distances > 0.5, distances, np.inf).argmin(1)]
    return float(np.nan_to_num(np.corrcoef(pair)[0, 1]))


def looks_like_noise(residuals: FloatArray, axes: FloatArray, constants: int, outlier_share: float = 0.0) -> bool:
    far = outlying(residuals, constants)
    if far.mean() > 0.06 + 1 / len(far) and outlier_share < MOST_OUTLIERS:
        return False
    kept = residuals[~far]
    heavy_tails = np.mean(kept**4) > (3.5 + 15 / math.sqrt(len(kept))) * np.mean(kept**2) ** 2
    return not heavy_tails and bool(chance_of_structure(kept, axes[:, ~far]).min() > 0.005)
