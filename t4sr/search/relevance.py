"""Which columns of a wide table y depends on, alone or through interactions."""

import numpy as np

from t4sr.inference.objective import Objective
from t4sr.noise.residuals import normal_scores
from t4sr.runtime.arrays import FloatArray

_WIDE, _ROWS = 8, 1500
_BY_CHANCE = 8.0  # a chi-squared on four degrees of freedom


def relevance(objective: Objective, columns: list[int], rng: np.random.Generator) -> FloatArray:
    """A positive weight for each of the columns, from randomised trees: they split on several columns in turn.

    Sizes are offered beside signed values, because a product of signed columns shows in neither column alone.
    """
    if len(columns) <= _WIDE:
        return np.ones(len(columns))
    from scipy.stats import rankdata
    from sklearn.ensemble import ExtraTreesRegressor

    data = objective.data.rows(objective.order[:_ROWS])
    inputs, y = data.inputs[:, columns], data.y
    forest = ExtraTreesRegressor(12, min_samples_leaf=max(2, len(y) // 200), random_state=rng.integers(2**31))
    sizes = np.abs(inputs - np.where(inputs.min(0) < 0, 0.0, np.median(inputs, 0)))
    forest.fit(
        rankdata(np.hstack([inputs, sizes]), axis=0), rankdata([y, np.abs(y), np.abs(y - np.median(y))], axis=1).T
    )
    importance = forest.feature_importances_.reshape(2, -1).sum(0)
    return np.maximum(importance - np.quantile(importance, 0.3), 0) + 0.01 / inputs.shape[1]


def with_what_is_left(of_y: FloatArray, inputs: FloatArray, residuals: FloatArray) -> FloatArray:
    """With as much weight again for the columns that the residuals, or their sizes, lean or bend along."""
    if len(of_y) <= _WIDE:
        return of_y
    columns, left = (
        np.array([normal_scores(row) for row in rows]) for rows in (inputs.T, [residuals, np.abs(residuals)])
    )
    shapes = np.stack([columns, (columns**2 - 1) / np.sqrt(2)])
    excess = np.maximum(((shapes @ left.T) ** 2).sum(axis=(0, 2)) / len(residuals) - _BY_CHANCE, 0.0)
    return of_y + of_y.sum() * excess / (excess.sum() + _BY_CHANCE)
